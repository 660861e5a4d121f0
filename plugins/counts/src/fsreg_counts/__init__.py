"""A task, a solver and a form of prior for fsreg."""
