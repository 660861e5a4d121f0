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
class_weight: balanced
data:
  name: table
  path: roles.csv
  test_path: null
  label_type: auto
  no_label: null
  target: two
  id: id
  group: family
  weight: weight
  split: null
  labels_path: null
  positive: null
  ignore: null
  separator: null
  decimal: null
  encoding: null
  sheet: null
  header: true
  covariates:
  - age
  - site
  categorical: null
  features_in_rows: false
side:
  name: sets
  also: null
  weight: auto
  path: sets.gmt
  mapping: null
  mapping_from: null
  mapping_to: null
  fold_case: false
  fold_punctuation: false
  drop_versions: false
  descriptions: null
  min_size: 1
  max_size: null
similarity:
  name: knn
  k: auto
  threshold: 0.0
  exact_up_to: 60000
  power: auto
model:
  name: linear
reg:
  name: diffusion
  also: null
  strength: 0.1
  focus: auto
  relative: true
  alpha: auto
  steps: auto
  vector_share: auto
  rarity: auto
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
