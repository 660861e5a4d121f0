"""Data sets, their readers and their preprocessing."""
