# @package _global_
defaults:
  - jose/tree
  - _self_

model:
  depth: 4
data:
  positive: [0, 1, 2, 3, 4]
