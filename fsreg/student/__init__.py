"""The student: a linear model that learns from pseudo-labels, keywords and an encoder, besides the labels."""
