# @package _global_
# A curve of figure 2 of Mollaysa et al. (2017). It is `stopping_loss` in the `history` of result.json.
defaults:
  - table1
  - _self_

early_stopping: false
