"""What is known about the features, in the forms that models and regularisers use."""
