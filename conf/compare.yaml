defaults:
  - common/hydra
  - settings
  - data: synthetic
  - side: own
  - similarity: knn
  - model: linear
  - reg: auto
  - _self_
  - experiment: null
  - optional experiment/by_reg: in_${experiment}
  - corpus: null
  - trainer: null
  - logger: null
  - launcher: null

evaluation:
  repeats: 3
compare:
  # Priors with permuted feature names: by default three on a single split, and otherwise a new one on each.
  shuffles: auto
  # Some of linear_svm, ridge, elastic_net, random_forest, kernel_ridge, pls, averaged_vectors, encoder and wmd; or none.
  baselines: auto
  skip: null
  # As in compare.estimators.knn.class=sklearn.neighbors.KNeighborsClassifier compare.estimators.knn.n_neighbors=[1,5]
  estimators: {}
overwrite: false
# Processes for the folds and candidates; -1 is one on each core.
n_jobs: null
# The address of a Dask scheduler, whose workers take them instead.
scheduler: null

hydra:
  help:
    header: "fsreg compare: did the side-information help? Beside shuffled priors, no prior and the usual baselines."
