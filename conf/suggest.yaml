defaults:
  - common/hydra
  - data: null
  - _self_
  - launcher: null

run: ???
# The number of rows to label.
count: 50
overwrite: false

hydra:
  help:
    header: "fsreg suggest run=DIR data.path=FILE count=50: choose the rows of FILE to label next."
