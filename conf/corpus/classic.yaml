# @package _global_
preprocess:
  min_count: 2
