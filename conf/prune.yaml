defaults:
  - common/hydra
  - data: null
  - _self_
  - launcher: null

run: ???
# How much the held-out error rate may rise; in regression, the RMSE over the target's standard deviation.
tolerance: 0.002
overwrite: false

hydra:
  help:
    header: "fsreg prune run=DIR [data.path=HELD_OUT]: cut an LDKL tree as far as held-out rows allow."
