"""Knowledge as a sum of covariances, whose weights are learned from the training rows."""
