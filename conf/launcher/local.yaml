# @package _global_
# submitit on this machine, for rehearsing launcher=slurm. Needs fsreg[submitit].
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    timeout_min: 10080
  job:
    env_set:
      # One run is started for each core.
      OMP_NUM_THREADS: "1"
