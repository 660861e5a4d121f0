# @package _global_
reg:
  relative: false
