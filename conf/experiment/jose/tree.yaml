# @package _global_
# What the tasks of Jose, Goyal, Aggrwal and Varma (2013) share. Each recipe adds the depth of their tree.
defaults:
  - _self_
  - override /data: table
  - override /model: ldkl
  - override /reg: none

task: classification
data:
  split: split
