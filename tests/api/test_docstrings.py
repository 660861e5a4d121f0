"""`help` is enough to use each public name. The examples themselves run as doctests."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

import fsreg
from fsreg import functional
from fsreg.api.results import Comparison, Explanation

PUBLIC = {name: getattr(module, name) for module in (fsreg, functional) for name in module.__all__}
METHODS = {
    method.__qualname__: method
    for kind in [*filter(inspect.isclass, PUBLIC.values()), Comparison, Explanation]
    for name, method in inspect.getmembers(kind, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("fsreg")
}


def entries(value, heading):
    """The names that a section of a numpydoc docstring describes."""
    section = re.search(
        rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", inspect.cleandoc(value.__doc__), re.M | re.S
    )
    described = re.findall(r"^(\S.*?)(?: : .*)?\n {4}\S", section[1] if section else "", re.M)
    return {name.lstrip("*") for line in described for name in line.split(", ")}


@pytest.mark.parametrize("name", [name for name in PUBLIC | METHODS if not name.startswith("Fsreg")])
def test_exactly_the_parameters_are_described(name):
    value = (PUBLIC | METHODS)[name]
    assert entries(value, "Parameters") == inspect.signature(value).parameters.keys() - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_each_class_and_function_has_an_example(name):
    assert re.search(r"Examples\n\s*-+\n.*>>> ", PUBLIC[name].__doc__, re.S)


@pytest.mark.parametrize("name", ["FSRegClassifier", "FSRegRegressor", "LDKLClassifier", "LDKLRegressor"])
def test_every_fitted_attribute_is_described(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
    options = {"search.folds": 1} | ({"model.steps": 5} if "LDKL" in name else {})
    fitted = PUBLIC[name](options=options).fit(X, np.arange(20) % 2)
    found = {attribute for attribute in dir(fitted) if re.fullmatch(r"[a-z]\w*_", attribute)}
    assert entries(fitted, "Attributes") == {attribute for attribute in found if hasattr(fitted, attribute)}
