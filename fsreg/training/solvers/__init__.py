"""The solvers. Each says which candidates it accepts and what it costs, and `fit` takes the cheapest."""
