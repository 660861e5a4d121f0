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
  name: table
  path: circles.csv
  test_path: null
  label_type: auto
  no_label: null
  target: null
  id: null
  group: null
  weight: null
  split: null
  labels_path: null
  positive: null
  ignore: null
  separator: null
  decimal: null
  encoding: null
  sheet: null
  header: true
  covariates: null
  categorical: null
  features_in_rows: false
side:
  name: own
  also: null
  weight: auto
similarity:
  name: knn
  k: auto
  threshold: 0.0
  exact_up_to: 60000
  power: auto
model:
  name: ldkl
  depth: 2
  max_bytes: null
  max_ns: null
  sigma: 1.0
  sharpness: 30.0
  lambda_w: 0.0
  lambda_v: 0.0
  lambda_theta: 0.0
  noise: 0.1
  decay: auto
  steps: 40
  skip: 0.01
  grow: null
reg:
  name: none
  also: null
  strength: auto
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
