# @package _global_
# A Slurm job array with one task for each run. `out` and the data must be on a shared disk. Needs fsreg[submitit].
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: fsreg
    cpus_per_task: 1
    mem_gb: 4
    timeout_min: 240
    # A run that reaches the time limit is queued again, and goes on from its finished fits.
    max_num_timeout: 3
  job:
    env_set:
      OMP_NUM_THREADS: ${hydra.launcher.cpus_per_task}
