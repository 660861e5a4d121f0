# @package _global_
defaults:
  - jose/tree
  - _self_

model:
  depth: 3
