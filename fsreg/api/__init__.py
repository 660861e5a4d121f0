"""The Python interface: scikit-learn estimators and `compare`."""
