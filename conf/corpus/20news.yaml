# @package _global_
data:
  split: split
preprocess:
  min_count: 4
