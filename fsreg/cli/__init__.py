"""The Hydra door: one file for each verb."""
