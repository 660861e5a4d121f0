"""A plugin with each kind of component, written against fsreg 0.1.0. Do not edit it to suit a later fsreg."""
