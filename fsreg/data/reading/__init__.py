"""Reading the rows of a data set from files."""
