defaults:
  - common/hydra
  - settings
  - data: synthetic
  - side: own
  - similarity: knn
  - model: auto
  - reg: auto
  - _self_
  - experiment: null
  # What a recipe changes for one regulariser. Hydra does not yet know reg= while it reads the recipe itself.
  - optional experiment/by_reg: in_${experiment}
  - corpus: null
  - trainer: null
  - logger: null
  - launcher: null
  - sweeper: null

overwrite: false
# Processes for the folds and candidates; -1 is one on each core.
n_jobs: null
# The address of a Dask scheduler, whose workers take them instead.
scheduler: null

hydra:
  help:
    header: "fsreg train: choose a model with the features' side-information, fit it and estimate its error."
