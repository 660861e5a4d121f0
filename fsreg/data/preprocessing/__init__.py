"""Turning rows into features, and the preprocessing that is fitted to them."""
