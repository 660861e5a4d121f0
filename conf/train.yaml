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

overwrite: false

hydra:
  help:
    header: "fsreg train: choose a model with the features' side-information, fit it and estimate its error."
