"""Saved models as C and as ONNX, with their preprocessing."""
