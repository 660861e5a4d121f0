# @package _global_
# One process on each core of this machine, unless hydra.launcher.n_jobs says otherwise. Needs fsreg[joblib].
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    batch_size: 1
