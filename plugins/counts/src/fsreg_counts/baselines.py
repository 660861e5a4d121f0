"""What `compare` sets a Poisson model against."""

from sklearn.linear_model import PoissonRegressor

from fsreg.plugins import as_baseline

BASELINES = [as_baseline("glm", PoissonRegressor(max_iter=300), {"alpha": [100, 10, 1, 0.1, 0.01, 0.001]})]
