# @package _global_
# Optuna's TPE minimises the validation loss over the swept keys. Needs fsreg[optuna].
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    direction: minimize
    n_trials: 20
    # Trials proposed at a time, for a launcher to share out.
    n_jobs: 2
    sampler:
      # With a seed the same command proposes the same trials, and so finds those that have finished.
      seed: 0
