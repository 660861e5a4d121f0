"""The learners behind the baselines.

Each is fitted to a problem's training rows at every setting of a grid, from the simplest on, and yields
its outputs (rows, outputs) for the new rows. Grids are relative, so that they suit data of any scale.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn import base, cross_decomposition, linear_model, svm
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils.validation import has_fit_parameter

from fsreg.data.dataset import Matrix
from fsreg.training.problem import Examples, Problem
from fsreg.training.solvers.unpenalised import dense

Outputs = Iterator[np.ndarray]
Learner = Callable[[Problem, Matrix, Sequence[Any]], Outputs]

# Kernel ridge is exact up to this many rows, and beyond them takes so many as landmarks.
LANDMARKS, BLOCK = 2000, 4096
# A forest is tuned with scikit-learn's default, and its last fit has more where that is cheap.
TREES, MORE_TREES, FEW_ROWS = 100, 500, 3000


def linear_svm(problem: Problem, X: Matrix, grid: Sequence[float], seed: int) -> Outputs:
    """One class against the rest, under the squared hinge. For rows of length 1, the setting is C."""
    train, X = _in_row_space(problem.train, X)
    for C in grid:
        model = svm.LinearSVC(
            C=C / problem.row_norm**2, intercept_scaling=problem.row_norm, tol=1e-3, random_state=seed
        )
        yield outputs_of(problem, model.fit(_narrow(train.X), train.y, train.weights), X)


def ridge(problem: Problem, X: Matrix, grid: Sequence[float]) -> Outputs:
    train, X = _in_row_space(problem.train, X)
    for C in grid:
        model = linear_model.Ridge(problem.row_norm**2 / C)
        yield outputs_of(problem, model.fit(train.X.astype(np.float64), train.y, train.weights), X)


def logistic(problem: Problem, X: Matrix, grid: Sequence[float]) -> Outputs:
    train, model = problem.train, linear_model.LogisticRegression(warm_start=True, max_iter=300)
    for C in grid:
        model.set_params(C=C / problem.row_norm**2)
        yield outputs_of(problem, model.fit(train.X, train.y, train.weights), X)


def averaged_vectors(problem: Problem, X: Matrix, grid: Sequence[float], learner: Learner) -> Outputs:
    """Each row becomes the sum of its features' vectors, weighted by their values and scaled to length 1."""
    train, vectors = problem.train, problem.prior.vectors
    averaged = Examples(normalize(train.X @ vectors), train.y, train.weights)
    narrow = Problem(averaged, None, problem.task, problem.prior)
    return learner(narrow, normalize(X @ vectors), grid)


def elastic_net(problem: Problem, X: Matrix, grid: Sequence[float], l1_ratio: float) -> Outputs:
    """Squared loss, with classes as +1 and -1. The setting is the share of the penalty that leaves no feature."""
    train, targets = problem.train, problem.targets
    centred = train.weights[:, None] * (targets - np.average(targets, axis=0, weights=train.weights))
    largest = float(np.abs(train.X.T @ centred).max()) / len(train) / l1_ratio or 1.0
    if isinstance(train.X, np.ndarray):
        yield from _dense_elastic_net(problem, X, [share * largest for share in grid], l1_ratio)
        return
    rows = _narrow(train.X).tocsc()
    weights = None if (train.weights == 1).all() else train.weights
    model = linear_model.ElasticNet(l1_ratio=l1_ratio, warm_start=True, tol=1e-3)
    for share in grid:
        yield (
            model.set_params(alpha=share * largest)
            .fit(rows, targets, weights)
            .predict(X)
            .reshape(X.shape[0], -1)
        )


def _dense_elastic_net(problem: Problem, X: Matrix, alphas: Sequence[float], l1_ratio: float) -> Outputs:
    """As `ElasticNet` with warm starts, which would copy, check and centre the rows again for each alpha."""
    train = problem.train
    shares = (train.weights / train.weights.sum()).astype(np.float32)
    root, centre, mean = np.sqrt(len(train) * shares[:, None]), shares @ train.X, shares @ problem.targets
    rows, new = np.asfortranarray((train.X - centre) * root), X - centre
    targets = np.ascontiguousarray((root * (problem.targets - mean)).T, np.float32)
    weights = np.zeros((len(targets), rows.shape[1]), np.float32)
    options = {"l1_ratio": l1_ratio, "precompute": False, "copy_X": False, "check_input": False, "tol": 1e-3}
    for alpha in alphas:
        for own, target in zip(weights, targets, strict=True):
            own[:] = linear_model.enet_path(rows, target, alphas=[alpha], coef_init=own, **options)[1][:, 0]
        yield new @ weights.T + mean


def random_forest(problem: Problem, X: Matrix, grid: Sequence[int], forest: type, seed: int) -> Outputs:
    """The setting is the number of features that a split may choose from."""
    train = problem.train
    trees = MORE_TREES if problem.validation is None and len(train) <= FEW_ROWS else TREES
    return any_estimator(problem, X, [{"max_features": m} for m in grid], forest(trees, random_state=seed))


def kernel_ridge(problem: Problem, X: Matrix, grid: Sequence[tuple[float, float]], seed: int) -> Outputs:
    """A Gaussian kernel. A setting is gamma, relative to the mean squared distance between rows, and alpha.

    scikit-learn's `KernelRidge` has no intercept and no landmarks, and would solve again for every alpha.
    """
    train = problem.train
    order = np.random.default_rng(seed).permutation(len(train))[:LANDMARKS]
    landmarks = train.X[order].astype(np.float64)

    def distances(rows: Matrix) -> Iterable[np.ndarray]:
        for start in range(0, rows.shape[0], BLOCK):
            yield euclidean_distances(rows[start : start + BLOCK].astype(np.float64), landmarks, squared=True)

    def kept(rows: Matrix) -> Callable[[], Iterable[np.ndarray]]:
        """The rows' squared distances to the landmarks, in blocks. Those of few rows serve every gamma."""
        return list(distances(rows)).copy if rows.shape[0] <= BLOCK else lambda: distances(rows)

    known, new = kept(train.X), kept(X)
    among = next(iter(known()))[order] if len(train) <= BLOCK else np.vstack(list(distances(landmarks)))
    for gamma, settings in itertools.groupby(grid, key=lambda setting: setting[0]):
        alphas = [alpha for _, alpha in settings]
        yield from _kernel_path(problem, among, known(), new(), gamma / (among.mean() or 1.0), alphas)


def _kernel_path(
    problem: Problem,
    among: np.ndarray,
    known: Iterable[np.ndarray],
    new: Iterable[np.ndarray],
    gamma: float,
    alphas: list[float],
) -> Outputs:
    """From the squared distances to the landmarks: their own, the training rows' and the new rows'."""
    train = problem.train
    values, vectors = _eigen(np.exp(-gamma * among))
    whitening, mean = vectors / np.sqrt(values), np.average(problem.targets, axis=0, weights=train.weights)
    gram, right = np.zeros((len(values), len(values))), np.zeros((len(values), problem.n_outputs))
    for start, distances in zip(range(0, len(train), BLOCK), known, strict=True):
        at = slice(start, start + BLOCK)
        root = np.sqrt(train.weights[at, None])
        block = root * (np.exp(-gamma * distances) @ whitening)
        gram += block.T @ block
        right += block.T @ (root * (problem.targets[at] - mean))
    is_diagonal = len(among) == len(train) and (train.weights == 1).all()
    spectrum, basis = (values, np.eye(len(values))) if is_diagonal else _eigen(gram)
    solutions = np.hstack([basis @ (basis.T @ right / (spectrum[:, None] + alpha)) for alpha in alphas])
    outputs = [np.exp(-gamma * distances) @ whitening @ solutions for distances in new]
    return (part + mean for part in np.hsplit(np.vstack(outputs), len(alphas)))


def pls(problem: Problem, X: Matrix, grid: Sequence[int]) -> Outputs:
    """The setting is the number of components. They are nested, so one fit serves the whole grid."""
    train, X = _in_row_space(problem.train, X)
    rows, X = (np.asarray(dense(part), np.float64) for part in (train.X, X))
    # Components beyond the rank are rounding errors.
    most = min(max(grid), np.linalg.matrix_rank(rows - rows.mean(axis=0)))
    mean = problem.targets.mean(axis=0)
    if not most:
        return (np.tile(mean, (len(X), 1)) for _ in grid)
    model = cross_decomposition.PLSRegression(most, scale=False).fit(rows, problem.targets)
    scores = model.transform(X)
    return (scores[:, :count] @ model.y_loadings_[:, :count].T + mean for count in grid)


def any_estimator(problem: Problem, X: Matrix, grid: Sequence[dict[str, Any]], estimator: Any) -> Outputs:
    train = problem.train
    y = problem.task.estimator_targets(train.y)
    is_weighted = has_fit_parameter(estimator, "sample_weight") and not (train.weights == 1).all()
    for parameters in grid:
        model = base.clone(estimator).set_params(**parameters)
        model.fit(_narrow(train.X), y, **({"sample_weight": train.weights} if is_weighted else {}))
        yield outputs_of(problem, model, _narrow(X))


def learned(learner: Learner, problem: Problem, X: Matrix, grid: Sequence[Any]) -> Outputs:
    """The learner's outputs along the grid. Labels, and targets with gaps, are each learned alone."""
    if not problem.task.learns_outputs_apart:
        return learner(problem, X, grid)

    def alone(part: Problem) -> Outputs:
        if len(np.unique(part.train.y[part.train.weights > 0])) > 1:
            return learner(part, X, grid)
        return itertools.repeat(
            np.full((X.shape[0], 1), part.targets[0, 0] if len(part.train) else 0.0), len(grid)
        )

    paths = [alone(problem.of_output(j)) for j in range(problem.n_outputs)]
    return map(np.hstack, zip(*paths, strict=True))


def outputs_of(problem: Problem, model: Any, X: Matrix) -> np.ndarray:
    return np.asarray(problem.task.estimator_outputs(model, X), np.float64).reshape(X.shape[0], -1)


def _in_row_space(train: Examples, X: Matrix) -> tuple[Examples, Matrix]:
    """Wide dense rows, turned into the span of the training rows: the same model, from far fewer columns."""
    if not isinstance(train.X, np.ndarray) or train.X.shape[1] <= 2 * len(train):
        return train, X
    rows = train.X.astype(np.float64)
    values, vectors = _eigen(rows @ rows.T)
    if not len(values):
        return train, X
    root = np.sqrt(values)
    return Examples(vectors * root, train.y, train.weights), X @ rows.T @ (vectors / root)


def _eigen(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = linalg.eigh(gram, driver="evd")
    kept = values > 1e-13 * values[-1]
    return values[kept], vectors[:, kept]


def _narrow(X: Any) -> Any:
    """scikit-learn's compiled learners take sparse rows only with 32-bit indices."""
    if not sparse.issparse(X):
        return X
    return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), X.shape)
