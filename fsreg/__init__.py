"""Learning with feature side-information."""
