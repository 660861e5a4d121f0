defaults:
  - common/hydra
  - data: null
  - _self_
  - launcher: null

run: ???
# Take the model's columns that the file lacks as empty cells.
allow_missing: false
# Give each column the mean and spread that it had in training.
restandardise: false
overwrite: false

hydra:
  help:
    header: "fsreg predict run=DIR data.path=FILE: write a prediction for each row of FILE."
