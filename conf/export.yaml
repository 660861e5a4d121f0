defaults:
  - common/hydra
  - _self_
  - launcher: null

run: ???
# c (model.c and model.h) or onnx (model.onnx).
format: c
# What the C functions' names begin with.
prefix: fsreg
overwrite: false

hydra:
  help:
    header: "fsreg export run=DIR format=c|onnx: write a predictor that needs neither Python nor fsreg."
