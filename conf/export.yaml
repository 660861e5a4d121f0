defaults:
  - common/hydra
  - data: null
  - _self_
  - launcher: null

run: ???
# c (model.c and model.h), onnx (model.onnx) or python (model.py, which needs only NumPy).
format: c
# What the C functions' names begin with.
prefix: fsreg
# 8 or 16: C with integer weights and no floating point. It is checked on the run's rows, or on data.path=FILE.
bits: null
# With bits: the device reads each value times 10^decimals. One number, a list with one for each feature, or auto.
decimals: auto
# With bits: write an Arduino library.
arduino: false
overwrite: false

hydra:
  help:
    header: "fsreg export run=DIR format=c|onnx|python: write a predictor that does not need fsreg."
