"""Solvers for the linear model that need no PyTorch and follow a whole path of strengths."""
