"""LDKL's own solver: compiled stochastic descent that follows only the branches a row reaches."""
