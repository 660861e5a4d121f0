import numpy as np
import pytest
from scipy import sparse
from sklearn import cross_decomposition, kernel_ridge, linear_model, naive_bayes, neighbors, svm

from fsreg.api.arguments import inputs
from fsreg.errors import FsregError
from fsreg.evaluation import learners
from fsreg.evaluation.baseline import as_baseline, from_description, tuned
from fsreg.evaluation.baselines import baselines_of
from fsreg.priors.prior import Prior
from fsreg.search.workspace import Workspace
from fsreg.tasks.base import task_named
from fsreg.tasks.classification.scores import probabilities
from fsreg.training.problem import Examples, Problem


@pytest.fixture(autouse=True)
def _small_forests(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 10)
    monkeypatch.setattr(learners, "MORE_TREES", 20)


def problem_of(n, d, classes=False):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n + 9, d)).astype(np.float32)
    y = (X[:n, 0] > 0).astype(int) if classes else X[:n, :1] + 1.0 + rng.standard_normal((n, 1))
    task = task_named("classification" if classes else "regression").fit(y)
    return Problem(Examples(X[:n], y, np.ones(n)), None, task, Prior(np.zeros(d, bool))), X[n:]


def test_wide_rows_give_the_same_svm_and_ridge_in_their_span():
    problem, new = problem_of(20, 90, classes=True)
    norm = problem.row_norm
    slow = svm.LinearSVC(C=3 / norm**2, intercept_scaling=norm, tol=1e-6).fit(
        problem.train.X, problem.train.y
    )
    assert next(learners.linear_svm(problem, new, [3], 0))[:, 0] == pytest.approx(
        slow.decision_function(new), abs=5e-3
    )
    problem, new = problem_of(20, 90)
    slow = linear_model.Ridge(problem.row_norm**2 / 3).fit(problem.train.X, problem.train.y[:, 0])
    assert next(learners.ridge(problem, new, [3]))[:, 0] == pytest.approx(slow.predict(new), abs=1e-4)


@pytest.mark.parametrize("d", [8, 90])
def test_one_fit_of_pls_gives_every_number_of_components(d):
    problem, new = problem_of(20, d)
    for count, outputs in zip((1, 2, 5), learners.pls(problem, new, (1, 2, 5)), strict=True):
        slow = cross_decomposition.PLSRegression(count, scale=False).fit(problem.train.X, problem.train.y)
        assert outputs == pytest.approx(slow.predict(new), abs=1e-4)


def test_kernel_ridge_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(learners, "BLOCK", 7)
    problem, new = problem_of(30, 5)
    X, y = problem.train.X.astype(float), problem.train.y
    gamma = 1.5 / np.square(X[:, None] - X).sum(axis=2).mean()
    for alpha, outputs in zip(
        (1, 0.01), learners.kernel_ridge(problem, new, [(1.5, 1), (1.5, 0.01)], 0), strict=True
    ):
        slow = kernel_ridge.KernelRidge(alpha, kernel="rbf", gamma=gamma).fit(X, y - y.mean())
        assert outputs == pytest.approx(slow.predict(new) + y.mean(), abs=1e-5)


def named(name, space):
    return next(baseline for baseline in baselines_of(space.task.config) if baseline.name == name)


def space_and_test_rows(task, is_sparse=False, **more):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((190, 6)) * [1, 100, 0.01, 1, 1, 1]
    signal = X[:, 0] + X[:, 1] / 100
    y = {"two": signal > 0, "three": np.digitize(signal, [-0.7, 0.7]), "values": 50 + 10 * signal}[task]
    X = sparse.csr_array(X) if is_sparse else X
    return Workspace(*inputs(X[:90], y[:90], options={"search.folds": 2}, **more)), X[90:], y[90:]


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("task", ["two", "values"])
@pytest.mark.parametrize("name", ["linear_svm", "elastic_net", "random_forest", "kernel_ridge", "pls"])
def test_every_baseline_learns_and_is_calibrated(name, task, is_sparse):
    weights = np.linspace(1, 2, 90) if is_sparse else None
    space, X, y = space_and_test_rows(task, is_sparse, sample_weight=weights)
    scores = tuned(
        named("ridge" if (name, task) == ("linear_svm", "values") else name, space), space, X
    ).scores
    if task == "values":
        assert np.square(scores[:, 0] - y).mean() < 0.35 * y.var()
    else:
        assert np.square(probabilities(scores)[:, 1] - y).mean() < 0.14


@pytest.mark.parametrize(
    "estimator", [naive_bayes.GaussianNB(), linear_model.LogisticRegression(), svm.SVC()]
)
def test_any_classifier_can_be_added(estimator):
    space, X, y = space_and_test_rows("three")
    result = tuned(as_baseline("mine", estimator), space, X)
    assert np.mean(result.task.decode(result.scores) == y) > 0.6


def test_lists_in_a_description_are_tuned():
    space, X, _ = space_and_test_rows("values")
    baseline = from_description("r", {"class": "sklearn.linear_model.Ridge", "alpha": [1e5, 0.1, 1e3]})
    assert tuned(baseline, space, X).chosen.startswith("alpha=0.1;")


def test_test_rows_do_not_influence_one_another():
    space, X, _ = space_and_test_rows("two")
    baseline = named("linear_svm", space)
    assert tuned(baseline, space, X[:3]).scores == pytest.approx(
        tuned(baseline, space, X).scores[:3], abs=1e-5
    )


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("knn", "compare.estimators.e.class="),
        ({"class": "sklearn.nothing.Here"}, "cannot be built"),
        ({"class": "math.sqrt"}, "not an estimator's class"),
        ({"class": "sklearn.svm.SVC", "see": 1}, "unexpected keyword argument 'see'"),
        ({"class": "sklearn.decomposition.PCA"}, "neither a classifier nor a regressor"),
    ],
)
def test_a_bad_description_is_refused(description, message):
    with pytest.raises(FsregError, match=message):
        from_description("e", description)


def test_an_estimator_that_fails_is_named():
    space, X, _ = space_and_test_rows("two")
    with pytest.raises(FsregError, match=r"'knn' failed .*n_neighbors"):
        tuned(as_baseline("knn", neighbors.KNeighborsClassifier(500)), space, X)


def test_scores_for_pairs_of_classes_are_refused():
    X, y = np.random.default_rng(0).normal(size=(24, 3)), np.arange(24) % 4
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        task_named("classification").estimator_outputs(svm.SVC(decision_function_shape="ovo").fit(X, y), X)
