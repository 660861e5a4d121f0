# @package _global_
reg:
  relative: false
  laplacian: plain
  output: sigmoid
batch_size: 5
trainer:
  max_steps: 5000
