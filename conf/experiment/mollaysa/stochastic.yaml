# @package _global_
reg:
  relative: false
  laplacian: plain
  output: sigmoid
  p: 5
  c: 1.0
  sum_over: drawn
