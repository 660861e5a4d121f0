"""A phylogeny or an ontology as side-information for fsreg."""
