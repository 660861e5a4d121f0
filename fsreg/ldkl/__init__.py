"""Local deep kernel learning (Jose, Goyal, Aggrwal and Varma 2013)."""
