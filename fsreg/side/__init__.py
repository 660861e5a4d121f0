"""Sources of side-information, matched to the features by name."""
