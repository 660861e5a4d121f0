"""Reading labels from cells, and splitting rows by them."""
