# @package _global_
# A cell of table 4 of Mollaysa et al. (2017), which is table 3 with two hidden layers.
defaults:
  - mollaysa/text
  - _self_

model:
  hidden: [500, 100]
trainer:
  max_steps: 20000
