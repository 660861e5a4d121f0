"""Fitting one fully specified candidate."""
