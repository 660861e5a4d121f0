seed: 0
batch_size: auto
early_stopping: true
loss: auto
optimiser:
  name: auto
  lr: auto
  schedule: cosine
  row_wise: true
validation:
  share: 0.2
  interval: auto
  patience: 10
  watch: brier
  stop: stall
trainer: {}
task: auto
metric: auto
class_weight: null
data:
  name: waves
  plugin: released-plugin
  rows: 48
side:
  name: alphabet
  plugin: released-plugin
  also: null
  weight: auto
similarity:
  name: knn
  k: auto
  threshold: 0.0
  exact_up_to: 60000
  power: auto
model:
  name: smoothed
  plugin: released-plugin
  units: 4
reg:
  name: shrink
  plugin: released-plugin
  also: null
  strength: 0.1
preprocess:
  log: auto
  tfidf: auto
  scatter: auto
  derivative: auto
  window: auto
  scale: auto
  min_count: 1
  max_words: 50000
  prefix: auto
  stop_words: null
  token_pattern: (?u)\b\w\w+\b
  lower_case: true
search:
  budget: null
  folds: 1
  refit: true
  strengths: null
evaluation:
  folds: 1
  repeats: 1
