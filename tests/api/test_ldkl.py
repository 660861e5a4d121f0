import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_circles, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsreg import FsregError, LDKLClassifier, LDKLRegressor, load
from fsreg.ldkl.teachers import RbfTeacher
from fsreg.tasks.base import task_named
from fsreg.training.problem import Examples

QUICK = {"search.folds": 1, "model.steps": 300, "model.noise": 0.05}
X, y = make_circles(1600, noise=0.12, factor=0.5, random_state=0)
TRAIN, TEST = (X[:600], y[:600]), (X[600:], y[600:])


@parametrize_with_checks(
    [LDKLClassifier(1, options=QUICK), LDKLRegressor(1, options=QUICK)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Batches are drawn by row."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_defaults_take_unscaled_rows_and_any_labels_and_are_calibrated():
    X, y = make_moons(6000, noise=0.35, random_state=0)
    X, labels = X * [1e-3, 50] + [0, 1e9], np.array(["no", "yes"])[y]
    model = LDKLClassifier().fit(X[:2000], labels[:2000])
    p = model.predict_proba(X[2000:])
    assert model.score(X[2000:], labels[2000:]) > 0.87
    np.testing.assert_array_equal(model.classes_[p.argmax(axis=1)], model.predict(X[2000:]))
    for part in np.array_split(np.argsort(p[:, 1]), 6):
        assert p[part, 1].mean() == pytest.approx(y[2000:][part].mean(), abs=0.08)


def test_several_classes_and_several_targets():
    sectors = (np.arctan2(*X.T) // 1.6).astype(int)
    assert LDKLClassifier(2, options=QUICK).fit(X[:600], sectors[:600]).score(X[600:], sectors[600:]) > 0.95
    targets = np.column_stack([np.hypot(*X.T), 1000 + 50 * X.prod(axis=1)])
    assert LDKLRegressor(options=QUICK).fit(X[:600], targets[:600]).score(X[600:], targets[600:]) > 0.95


def test_weights_move_the_boundary():
    plain = LDKLClassifier(options=QUICK).fit(*TRAIN).predict(X).mean()
    by_class = LDKLClassifier(class_weight={1: 20}, options=QUICK).fit(*TRAIN).predict(X)
    by_row = LDKLClassifier(options=QUICK).fit(*TRAIN, sample_weight=1 + 19 * TRAIN[1]).predict(X)
    assert by_class.mean() > plain + 0.01
    np.testing.assert_array_equal(by_class, by_row)


def test_the_regressor_has_the_classifiers_parameters_but_class_weight():
    assert LDKLRegressor().get_params() | {"class_weight": None} == LDKLClassifier().get_params()
    assert "class_weight" not in LDKLRegressor().get_params()


def test_parameters_reach_the_model():
    model = LDKLClassifier(
        "auto", max_bytes=200, sigma=2, lambda_w=1e-4, loss="hinge", optimiser="sgd", options=QUICK
    )
    chosen = model.fit(*TRAIN).chosen_
    assert (chosen["loss"], chosen["solver"], chosen["model"]["lambda_w"]) == ("hinge", "ldkl", 1e-4)
    assert (model.tree_.depth, model.tree_.sigma) == (1, 2)
    assert len(LDKLClassifier(grow=4, options=QUICK).fit(*TRAIN).tree_) == 4
    with pytest.raises(FsregError, match=r"model\.depth=-1"):
        LDKLClassifier(-1).fit(*TRAIN)


def test_the_default_is_a_sum_whose_record_trains_it_again_and_that_saves_as_format_2(tmp_path):
    model = LDKLClassifier(2, options={"search.folds": 1}, random_state=0).fit(*TRAIN)
    chosen = model.chosen_["model"]
    assert len(model.tree_.roots) == chosen["trees"] >= 8
    options = {f"model.{key}": chosen[key] for key in ("noise", "tree_dropout")} | {"search.folds": 1}
    again = LDKLClassifier(2, trees=chosen["trees"], options=options, random_state=0).fit(*TRAIN)
    np.testing.assert_array_equal(again.tree_.planes, model.tree_.planes)
    np.testing.assert_array_equal(load(model.save(tmp_path)).decision_function(X), model.decision_function(X))
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == 2


def test_lightning_trains_a_sum_too():
    model = LDKLClassifier(1, trees=2, options={"search.folds": 1, "trainer.max_steps": 400}).fit(*TRAIN)
    assert (model.chosen_["solver"], len(model.tree_)) == ("lightning", 6)
    assert model.score(*TEST) > 0.9


@pytest.mark.parametrize("held_out", [None, (X[600:1000], y[600:1000])])
def test_pruning_gives_a_smaller_copy_that_saves(held_out, tmp_path):
    scale = np.array([100, 0.01])
    model = LDKLClassifier(5, options=QUICK).fit(TRAIN[0] * scale + 1e-2, TRAIN[1])
    pruned = model.prune(
        TRAIN[0] * scale + 1e-2, TRAIN[1], 0.02, held_out and (held_out[0] * scale + 1e-2, held_out[1])
    )
    rows = X[1000:] * scale + 1e-2
    assert len(pruned.tree_) < 32 < len(model.tree_)
    assert pruned.score(rows, y[1000:]) > model.score(rows, y[1000:]) - 0.03
    np.testing.assert_array_equal(
        load(pruned.save(tmp_path)).decision_function(rows), pruned.decision_function(rows)
    )


def test_pruning_a_regressor_keeps_its_tolerance():
    radius = np.hypot(*X.T)
    model = LDKLRegressor(4, options=QUICK).fit(X[:600], radius[:600])
    pruned = model.prune(X[:600], radius[:600], 0.03, (X[600:], radius[600:]))
    before, after = (np.sqrt(np.mean((its.predict(X[600:]) - radius[600:]) ** 2)) for its in (model, pruned))
    assert len(pruned.tree_) < len(model.tree_)
    assert after <= before + 0.03 * radius[:600].std()


def test_a_teacher_that_knows_more_is_followed_and_one_that_knows_nothing_is_not():
    rng = np.random.default_rng(0)
    points = pd.DataFrame(rng.uniform(0, 3, (6000, 2)), columns=["a", "b"])
    squares = points.to_numpy().astype(int).sum(axis=1) % 2
    wise = FrozenEstimator(KNeighborsClassifier().fit(points[:4000], squares[:4000]))
    model, gains = LDKLClassifier(4, options=QUICK), []
    for start in (0, 100, 200):
        few = points[start : start + 100], squares[start : start + 100]
        direct = model.fit(*few).score(points[4000:], squares[4000:])
        gains.append(model.distil(*few, wise).score(points[4000:], squares[4000:]) - direct)
        assert model.distillation_["kept"] == "distilled"
    assert np.mean(gains) > 0.03
    assert (
        model.distil(*few, DummyClassifier(strategy="most_frequent").fit(*few)).distillation_["kept"]
        == "direct"
    )
    assert model.score(points[4000:], squares[4000:]) == direct


def test_a_teacher_cannot_pass_on_the_held_out_labels():
    noise = np.random.default_rng(0).integers(2, size=60)
    parrot = KNeighborsClassifier(1).fit(X[:60], noise)
    model = LDKLClassifier(6, options=QUICK | {"model.noise": 0, "search.folds": 2}).distil(
        X[:60], noise, parrot
    )
    assert model.distillation_["held_out"]["distilled"]["error"] > 0.3


def test_the_default_teacher_serves_sparse_rows_classes_and_regression():
    sectors = (np.arctan2(*X.T) // 1.6).astype(int)
    model = LDKLClassifier(1, options=QUICK).distil(sparse.csr_array(X[:200]), sectors[:200], points=2000)
    assert model.distillation_["held_out"]["distilled"]["error"] < 0.15
    model = LDKLRegressor(2, options=QUICK).distil(X[:200], X[:200].prod(axis=1), points=2000)
    assert model.distillation_["held_out"]["distilled"]["error"] < 0.1


def test_the_teachers_matrix_products_equal_libsvm():
    rows = X[:200].astype(np.float32)
    for machine, wanted in ((SVC, y[:200]), (SVR, rows[:, :1] ** 2)):
        task = task_named("regression" if machine is SVR else "classification").fit(wanted)
        teacher = RbfTeacher(Examples(rows, wanted, np.ones(200)), task, 1000, 0)
        twin = machine(C=10, gamma=teacher.gamma).fit(rows, wanted.ravel())
        outputs = getattr(twin, "decision_function", twin.predict)(rows)
        np.testing.assert_allclose(teacher._outputs(rows)[:, 0], outputs, atol=1e-3)


@pytest.mark.parametrize("teacher", [SVC(), SVC().fit(X[:50], y[:50] + 1), "svm"])
def test_a_teacher_that_cannot_serve_is_refused(teacher):
    with pytest.raises(FsregError, match="The teacher must be"):
        LDKLClassifier(options=QUICK).distil(*TRAIN, teacher)


def test_distilling_and_pruning_hold_groups_out_together(monkeypatch):
    def refuse(y, groups, *_):
        raise LookupError(groups)

    (rows, labels), fitted = TRAIN, LDKLClassifier(1, options=QUICK).fit(*TRAIN)
    groups = np.arange(len(labels)) // 2
    monkeypatch.setattr("fsreg.data.targets.splits.holdout", refuse)
    for method in (fitted.prune, fitted.distil):
        with pytest.raises(LookupError) as split:
            method(rows, labels, groups=groups)
        np.testing.assert_array_equal(split.value.args[0], groups)
