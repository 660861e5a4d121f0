"""From side-information to a sparse graph over the features."""
