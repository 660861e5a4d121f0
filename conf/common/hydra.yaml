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
    subdir: .
  help:
    app_name: fsreg
    template: |
      ${hydra.help.header}

      Usage: fsreg [VERB] [KEY=VALUE ...] [-m]
      Verbs: train (the default), predict, compare, explain, prune, distil, export, list

      -m          runs every combination of values, as in: fsreg -m model=mlp,ldkl seed=0,1,2
      --cfg job   shows the keys, those of the chosen components too, as in: fsreg model=mlp --cfg job
      --help      works with each verb, and --hydra-help shows Hydra's other flags

      == Choices ==
      $APP_CONFIG_GROUPS
      == Keys ==
      $CONFIG
