# @package _global_
# What every verb shares. fsreg makes the run's folder and prints its own notes, so Hydra does neither.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

out: ???

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: ${hydra.runtime.cwd}
  callbacks:
    sweep:
      _target_: fsreg.cli.sweep.Start
  help:
    app_name: fsreg
