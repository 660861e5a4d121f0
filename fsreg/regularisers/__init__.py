"""Regularisers, one in each file: a pure function under a thin class."""
