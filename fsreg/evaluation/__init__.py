"""Error estimates, baselines, controls and significance."""
