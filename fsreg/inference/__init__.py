"""The saved model, its predictors and their export. Nothing here imports torch."""
