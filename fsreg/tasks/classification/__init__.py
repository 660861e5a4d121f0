"""One of two or more classes for each row."""
