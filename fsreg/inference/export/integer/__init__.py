"""Saved models in whole numbers, as C for processors without floating point."""
