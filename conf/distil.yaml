defaults:
  - common/hydra
  - settings
  - data: synthetic
  - side: own
  - similarity: knn
  - model: ldkl
  - reg: none
  - _self_
  - experiment: null
  - trainer: null
  - logger: null
  - launcher: null
  - sweeper: null

# Points for the teacher to label; auto makes up to 30 for each row.
points: auto
# How much pruning may add to the student's error on points that it has not seen.
tolerance: 0.0005
# The most rows that the RBF-SVM is fitted on.
teacher_rows: 20000
overwrite: false
# Processes for the folds and candidates; -1 is one on each core.
n_jobs: null
# The address of a Dask scheduler, whose workers take them instead.
scheduler: null

hydra:
  help:
    header: "fsreg distil: train LDKL on points that an RBF-SVM labels, and keep it if it beats direct training."
