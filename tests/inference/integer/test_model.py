"""The integer model beside the float one."""

import dataclasses
import re

import numpy as np
import pytest

from fsreg import FsregError, FsregWarning
from fsreg.inference.export.integer import arithmetic
from fsreg.inference.export.integer.agreement import Agreement
from fsreg.inference.export.integer.model import quantised
from fsreg.inference.export.integer.planes import rounded
from fsreg.inference.export.integer.source import to_integer_c
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.shapes import Shape
from fsreg.models.configs import LinearConfig, MLPConfig
from tests.inference.integer.cases import BITS, CASES, PIXELS, SENSORS, integer, model_of
from tests.inference.test_export import FRAME, SPECTRA, TEXTS


def change(saved, model, X):
    """The median, since a row on a router's plane may take the other branch."""
    floats = saved.scores_of_features(X)
    return (np.median(np.abs(model.scores(X) - floats), axis=0) / floats.std(axis=0)).max()


@pytest.mark.parametrize(("bits", "tolerance"), [(8, 0.03), (16, 0.002)])
@pytest.mark.parametrize("case", CASES)
def test_the_scores_follow_the_float_models(case, bits, tolerance):
    saved, X = CASES[case]
    model = integer(case, bits)
    assert change(saved, model, X) < tolerance
    assert {layer.weights.itemsize for layer in model.head.layers} == {bits // 8}
    assert not model.saturated(X).any()


@pytest.mark.parametrize(("bits", "error"), [(8, 0.0016), (16, 0.0002)])
def test_tanh_is_close_everywhere(bits, error):
    arguments = np.arange(-32767, 32768)
    assert np.abs(arithmetic.tanh(arguments, bits) / 2**15 - np.tanh(arguments / 2**12)).max() < error


def test_rounding_on_rows_beats_the_nearest_whole_number_on_new_rows():
    rng = np.random.default_rng(0)
    rows = 300 * rng.normal(size=(800, 5)) @ rng.normal(size=(5, 40)) + rng.normal(2000, 50, (800, 40))
    planes = rng.normal(size=(6, 41))
    weights, biases, exponents = rounded(planes, rows[:400], 8)
    exact = planes * 2 ** exponents[:, None]
    errors = rows[400:] @ (weights - exact[:, :-1]).T + biases - exact[:, -1]
    nearest = rows[400:] @ (exact.round() - exact)[:, :-1].T
    assert np.sqrt(np.mean(errors**2)) < nearest.std(axis=0).mean() / 2
    assert (np.abs(weights).max(axis=1) >= 60).all()


def test_decimals_are_as_few_as_the_rows_need_unless_given():
    X = np.column_stack([np.arange(300), np.arange(300) / 4, SENSORS[:, 0], np.arange(300) * 1e6 + 1.7e9])
    saved = model_of(LinearConfig(), X=X)[0]
    assert quantised(saved, X, 8).inputs.decimals.tolist() == [0, 2, 4, -1]
    given = quantised(saved, X, 16, [1, 2, 3, -3])
    assert given.readings(np.array([[2, 21.5, -0.0126, 1.7e9]])).tolist() == [[20, 2150, -13, 1_700_000]]
    assert change(saved, given, X) < 0.001
    with pytest.raises(FsregError, match="With 2 decimals, the column 'x3' does not fit in 32 bits"):
        quantised(saved, X, 8, 2)
    with pytest.raises(FsregError, match="one for each of the 4 features"):
        quantised(saved, X, 8, [1, 2])


def test_many_like_columns_share_a_scale_and_unlike_ones_do_not():
    assert "input_shifts" not in integer("pixels", 8).tables
    saved, X = model_of(LinearConfig(), X=PIXELS[:, :100] * ([1] * 99 + [1e-3]))
    model = quantised(saved, X, 8)
    assert "input_shifts" in model.tables
    assert change(saved, model, X) < 0.02


@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize(
    ("case", "config", "shape"),
    [
        ("balanced", LDKLConfig(), Shape(3, 1)),
        ("balanced sum", LDKLConfig(), Shape(1, 3)),
        ("pixels", LDKLConfig(), Shape(1, 1)),
        ("pruned", LDKLConfig(depth=4, grow=6), Shape(4, 1)),
    ],
)
def test_a_budget_counts_the_tables_with_little_to_spare(case, config, shape, bits):
    model = integer(case, bits)
    config = dataclasses.replace(config, bits=bits, max_bytes=10**6)
    _, counted = config.cost(shape, len(model.inputs.shifts), model.saved.task.n_outputs)
    assert 0 <= counted - model.table_bytes <= 32


def test_a_budget_gives_up_a_few_bits_to_do_without_the_table_of_scales():
    X = PIXELS[:, :100] * ([1] * 99 + [1 / 16])
    sizes = [
        quantised(*model_of(LDKLConfig(depth=0, bits=8, max_bytes=budget), X=X), 8).table_bytes
        for budget in (None, 272)
    ]
    assert sizes == [372, 272]


def test_only_uneven_trees_store_links():
    stores = {case: "links" in integer(case, 8).tables for case in ("balanced", "balanced sum", "uneven sum")}
    assert stores == {"balanced": False, "balanced sum": False, "uneven sum": True}


@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize("constant", [0, 7.5, 1e6])
def test_an_outlier_and_a_constant_column_cost_the_other_rows_nothing(constant, bits):
    X = np.column_stack([np.random.default_rng(0).normal(0, 5000, (300, 4)), np.full(300, constant)])
    saved, spoilt = model_of(LDKLConfig(depth=1), X=X)[0], X.copy()
    spoilt[0, 0] = 1e11
    model = quantised(saved, spoilt, bits)
    assert change(saved, model, X) < 0.02
    assert model.saturated(spoilt).tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("case", ["balanced", "relu", "linear"])
def test_a_model_of_zeros_and_a_single_row_are_exported(case):
    saved, X = CASES[case]
    weights = {name: array if name == "nodes" else 0 * array for name, array in saved.weights.items()}
    zeros = dataclasses.replace(saved, weights=weights)
    np.testing.assert_allclose(quantised(zeros, X, 8).scores(X), zeros.scores(X), atol=1e-3)
    np.testing.assert_allclose(quantised(saved, X[:1], 16).scores(X[:1]), saved.scores(X[:1]), atol=0.3)


def test_the_agreement_counts_what_changed_and_warns():
    saved, X = CASES["balanced sum"]
    y = saved.predict(X)
    close = Agreement.of(integer("balanced sum", 16), X, y)
    assert (close.rows, close.changed, close.errors, close.saturated) == (300, 0, (0, 0), {})
    close.warn_of_loss(16)
    coarse = quantised(saved, X, 8, decimals=0)
    wrong = int((saved.task.decode(coarse.scores(X)) != y).sum())
    far = Agreement.of(coarse, X, y)
    assert (far.changed, far.errors) == (wrong, (0, wrong / 300))
    with pytest.warns(FsregWarning, match="not close to the float one. Try bits=16, or more decimals"):
        far.warn_of_loss(8)
    with pytest.warns(FsregWarning, match="saturate in over 1% of the rows: 'x0'"):
        Agreement.of(integer("balanced sum", 8), X * [1000, 1, 1, 1, 1]).warn_of_loss(8)


def test_the_header_keeps_names_as_text_and_gives_the_input_for_an_empty_cell():
    saved, frame = model_of(LinearConfig(), "odd", FRAME)
    header = to_integer_c(quantised(saved, saved.featuriser.transform(frame), 8), "Spam")["model.h"]
    assert '0 "\\052/ int x; /\\052": ' in header
    # A third of the known cells are a, and the input's end stands for the greatest reading.
    high, fill = re.search(
        r'"site=a": 0 decimals, -\d+ to (\d+); if empty, set x\[5\] = (\d+)', header
    ).groups()
    assert int(fill) == round(32768 / (int(high) + 1) / 3)
    assert "fsreg_" not in header.lower()


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (model_of(LinearConfig(), X=TEXTS, tfidf=True, scale="none"), "reads text has no integer export"),
        (model_of(LDKLConfig(), log=True), "train again with preprocess.log=false"),
        (model_of(LinearConfig(), scatter="snv", derivative=1), "scatter=none preprocess.derivative=0"),
        (model_of(MLPConfig([3], "gelu")), "train again with model.activation=relu"),
    ],
)
def test_what_has_no_integer_form_is_refused_with_the_fix(made, message):
    with pytest.raises(FsregError, match=message):
        quantised(made[0], SPECTRA, 8)
