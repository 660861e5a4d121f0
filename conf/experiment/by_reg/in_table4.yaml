# @package _global_
defaults:
  - optional /experiment/mollaysa: ${reg}
