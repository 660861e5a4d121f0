# @package _global_
# A cell of table 1 of Mollaysa et al. (2017). data.variant= picks the row, and reg= the column.
defaults:
  - mollaysa/network
  - _self_

search:
  folds: 1
  strengths: [0.001, 0.01, 0.1, 1, 10, 100, 1000]
