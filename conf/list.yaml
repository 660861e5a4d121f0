defaults:
  - common/hydra
  - _self_

hydra:
  help:
    header: "fsreg list: one line for each component, with the package that it comes from."
