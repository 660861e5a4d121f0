from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.contour import ContourSet

from fsreg import FsregError, LDKLClassifier, LDKLRegressor
from fsreg.data.dataset import Dataset
from fsreg.ldkl.plots import plot_boundaries, plot_costs, plot_tree
from fsreg.reports.html import model_plots

QUICK = {"search.folds": 1, "model.steps": 100, "model.noise": 0}
X = np.random.default_rng(0).normal(size=(200, 2))


def test_labels_are_drawn_as_they_are_written():
    labels = np.array(["$\\bad{$", "_hidden", "<b>"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    model = LDKLClassifier(1, options=QUICK).fit(X, labels).model_
    tree, boundaries = model_plots(model, Dataset(X, labels))["model_plots"]
    assert "3 nodes, depth 1" in tree
    assert set(labels) <= set(ElementTree.fromstring(boundaries.replace("xlink:", "")).itertext())


def test_a_regressor_gets_a_colour_bar_and_a_tree_its_shares():
    model = LDKLRegressor(1, options=QUICK).fit(X, X[:, 0]).model_
    assert plot_boundaries(model, X, X[:, 0]).axes[1].get_ylabel() == "prediction"
    root, *leaves = (int(text.get_text().strip("<%")) for text in plot_tree(model, X).axes[0].texts)
    assert root == 100 == pytest.approx(sum(leaves), abs=1)


def test_a_sum_is_drawn_tree_by_tree_with_the_cut_of_each_root():
    model = LDKLRegressor(1, trees=3, options=QUICK).fit(X, abs(X[:, 0])).model_
    axes = plot_tree(model, X).axes[0]
    assert "3 trees, 9 nodes, depth 1" in axes.get_title()
    edges, dots = axes.collections
    assert len(set(dots.get_offsets()[:, 0])) == 9
    assert [abs(edge[1] - edge[0]).tolist() for edge in edges.get_segments()] == [[1, 1]] * 6
    assert (
        sum(isinstance(part, ContourSet) for part in plot_boundaries(model, X, X[:, 0]).axes[0].collections)
        == 3
    )


def test_boundaries_need_two_columns():
    with pytest.raises(FsregError, match="two numeric columns"):
        plot_boundaries(LDKLRegressor(0, options=QUICK).fit(X[:, :1], X[:, 0]).model_, X[:, :1], X[:, 0])


def test_costs_are_on_a_log_scale():
    axes = plot_costs({"tree": [(10, 80), (20, 90)], "svm": [(1e5, 91)]}, "ns", "%").axes[0]
    assert axes.get_xscale() == "log"
    assert [list(line.get_xdata()) for line in axes.lines] == [[10, 20], [1e5]]


def test_boundaries_are_drawn_beside_an_empty_column():
    gaps = X * [1, np.nan]
    model = LDKLRegressor(0, options=QUICK).fit(gaps, X[:, 0]).model_
    assert plot_boundaries(model, gaps, X[:, 0]).axes[0].get_ylim() == (-0.05, 0.05)
