"""An attribution prior and Diet Networks for fsreg."""
