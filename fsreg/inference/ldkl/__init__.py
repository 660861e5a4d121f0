"""Prediction from an LDKL tree, without PyTorch. The rest of LDKL is in `fsreg.ldkl`."""
