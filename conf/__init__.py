"""Hydra's primary configs and presets, installed as `fsreg.conf`."""
