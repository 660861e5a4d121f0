defaults:
  - common/hydra
  - data: null
  - side: null
  - _self_
  - launcher: null

run: ???
# Fits on two thirds of the rows, which show how stable the ranks are. 0 makes none.
refits: auto
# How many features and sets count as leading.
top: 20
# Count the model's columns that data.path lacks as empty.
allow_missing: false
overwrite: false

hydra:
  help:
    header: "fsreg explain run=DIR: rank the features and sets for each class. side=sets side.path=FILE names other sets."
