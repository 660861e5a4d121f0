"""Models: an input layer, then a head."""
