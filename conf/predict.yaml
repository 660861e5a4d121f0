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
# With two classes, the probability above which the second is predicted. By default, the model's own.
threshold: null
# For survival, the times at which to give each row's chance of being free of the event.
times: []
# Add a set of labels, or an interval, that holds the truth in this share of the rows, such as 0.9.
coverage: null
# For labelled rows, write report.html beside scores.json.
report: true
overwrite: false

hydra:
  help:
    header: "fsreg predict run=DIR data.path=FILE: write a prediction for each row of FILE."
