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

overwrite: false

hydra:
  help:
    header: "fsreg train: choose a model with the features' side-information, fit it and estimate its error."
