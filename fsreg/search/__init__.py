"""Turning each `auto` into candidates, and choosing among them."""
