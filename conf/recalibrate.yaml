defaults:
  - common/hydra
  - data: null
  - _self_
  - launcher: null

run: ???
# Take the model's columns that the file lacks as empty cells.
allow_missing: false
# With two classes, a new threshold to save with the model.
threshold: null
overwrite: false

hydra:
  help:
    header: "fsreg recalibrate run=DIR data.path=FILE: adjust a model to the labelled rows of a new setting."
