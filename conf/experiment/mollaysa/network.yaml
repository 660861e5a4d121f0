# @package _global_
# How Mollaysa, Strasser and Kalousis (2017) train every network: section 4, and eq. 27.
defaults:
  - _self_
  - override /model: mlp
  - override /reg: stochastic

task: classification
model:
  hidden: [100]
  activation: sigmoid
  init: glorot
loss: sigmoid
metric: error
batch_size: 20
optimiser:
  name: adam
  lr: 0.001
  schedule: constant
  row_wise: false
trainer:
  max_steps: 10000
validation:
  share: 0.2
  interval: 5
  watch: error
  stop: rise
  patience: 10
search:
  refit: false
preprocess:
  log: false
  tfidf: false
  scale: none
