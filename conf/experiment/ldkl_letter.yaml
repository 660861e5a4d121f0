# @package _global_
defaults:
  - jose/tree
  - _self_

model:
  depth: 9
data:
  positive: [A, B, C, D, E, F, G, H, I, J, K, L, M]
