import pytest

from fsreg.errors import FsregError
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.shapes import MOST_TREES, balanced_bytes, multiplications
from fsreg.ldkl.training.recipe import Recipe
from fsreg.settings import Optimiser, Training


def shapes(**options):
    return [(variant.depth, variant.trees) for variant in LDKLConfig(**options).variants(50_000, 10, 1)]


@pytest.mark.parametrize(
    ("key", "cost"), [("max_bytes", balanced_bytes), ("max_multiplications", multiplications)]
)
@pytest.mark.parametrize("budget", [88, 300, 2048, 10**6])
def test_a_budget_tries_shapes_that_fill_it_and_none_that_exceeds_it(key, cost, budget):
    found = shapes(**{key: budget})
    costs = [trees * cost(depth, 10, 1) for depth, trees in found]
    assert costs == sorted(costs)
    assert costs[-1] <= budget
    assert costs[-1] > budget / 2 or found[-1] == (10, MOST_TREES)
    assert len(found) <= 8


def test_a_budget_keeps_the_depth_or_the_trees_that_are_given():
    assert {depth for depth, _ in shapes(depth=2, max_bytes=10_000)} == {2}
    assert shapes(depth=2, max_bytes=10_000)[-1] == (2, 13)
    assert shapes(trees=2, max_bytes=10_000) == [(3, 2)]
    assert shapes(depth="auto", trees=2, max_bytes=10_000)[-1] == (4, 2)
    with pytest.raises(
        FsregError, match=r"2 trees of depth 3 takes 242 multiplications a row, more than model\.max_m"
    ):
        shapes(trees=2, max_multiplications=200)


@pytest.mark.parametrize(
    "options",
    [
        {"trees": 0},
        {"trees": "many"},
        {"trees": 2, "grow": 3},
        {"tree_dropout": 1},
        {"max_multiplications": 0},
    ],
)
def test_a_bad_value_is_named(options):
    with pytest.raises(FsregError, match=rf"model\.{next(iter(options))}="):
        LDKLConfig(**options)


@pytest.mark.parametrize(
    ("options", "optimiser", "shape", "trees"),
    [
        ({}, "auto", (5000, 10), 8),
        ({"depth": 8}, "auto", (5000, 10), 4),
        ({}, "auto", (5000, 500), 4),
        ({}, "auto", (100, 500), 1),
        ({}, "sgd", (5000, 10), 1),
        ({"steps": 100}, "auto", (5000, 10), 1),
        ({"steps": 100, "trees": 3}, "sgd", (100, 500), 3),
    ],
)
def test_how_many_trees_are_summed(options, optimiser, shape, trees):
    assert (
        Recipe.of(LDKLConfig(**options), Training(optimiser=Optimiser(name=optimiser)), shape).trees == trees
    )
