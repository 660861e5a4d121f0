"""LDKL's own solver: compiled stochastic descent that follows only the branches a row reaches."""

from fsreg.ldkl.training.solver import accepts, solve

__all__ = ["accepts", "solve"]
