"""A linear model under the (latent) group lasso: accelerated proximal gradients on a growing working set."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.priors.groups import Groups
from fsreg.tasks.loss import Loss, RowLoss
from fsreg.training.problem import Fitted, Problem, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.solvers.unpenalised import Unpenalised, dense

# A group may pull this much harder than the penalty, relative to it, and stay out of the working set.
SLACK = 0.02
TOLERANCE, MOST_ITERATIONS, MOST_ROUNDS = 0.01, 400, 12
# A working set with at most this many cells is quicker dense.
DENSE_CELLS = 300_000


class Lasso(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        X, over_sets = problem.train.X, spec.reg.uses_prior
        loss, fixed = problem.loss(spec), Unpenalised.of(problem)
        groups = problem.prior.derive(("groups", over_sets), lambda: Groups.of(problem.prior, over_sets))
        columns = X if isinstance(X, np.ndarray) else X.tocsc()
        copies = np.zeros((len(groups.features), problem.n_outputs), np.float32)
        basis, owner = fixed.basis.astype(np.float32), groups.group_of_each_copy
        others = np.zeros((basis.shape[1], problem.n_outputs), np.float32)
        # A loss that couples the rows has only a loose bound on its curvature, so its steps are short.
        most_steps = 50 if isinstance(loss, RowLoss) else 500
        for _ in range(1 if loss.is_squared and loss.weights.max() == 1 else most_steps):
            outputs = basis @ others
            step = basis.T @ loss.gradient(outputs) / loss.curvature_bound(outputs)
            others -= step
            if _squared(step) < 1e-10:
                break
        outputs, active = basis @ others, np.zeros(len(groups.sizes), dtype=bool)
        pull = groups.pull(X.T @ loss.gradient(outputs))
        strongest = float(pull.max(initial=0))
        for strength in strengths:
            penalty, converged = strength * strongest, True
            for attempt in range(MOST_ROUNDS):
                wanting = np.flatnonzero(~active & (pull > penalty * (1 + SLACK)))
                if not len(wanting) and (attempt or not active.any()):
                    break
                active[wanting[np.argsort(-pull[wanting], kind="stable")[: max(active.sum(), 20)]]] = True
                chosen = active[owner]
                working = _WorkingSet(columns[:, groups.features[chosen]], groups.sizes[active], basis)
                copies[chosen], others, outputs, converged = working.solve(
                    copies[chosen], others, loss, penalty
                )
                pull = groups.pull(X.T @ loss.gradient(outputs))
                active = np.bincount(owner[copies.any(axis=1)], minlength=len(active)) > 0
            else:
                converged &= not (~active & (pull > penalty * (1 + SLACK))).any()
            weight, used = np.zeros((X.shape[1], problem.n_outputs), np.float32), active[owner]
            np.add.at(weight, groups.features[used], copies[used])
            yield fixed.completing(weight, outputs - X @ weight, "lasso", converged)


def _squared(values: np.ndarray) -> float:
    return float(np.vdot(values, values))


class _WorkingSet:
    """Some groups' columns, each group scaled to like curvature, then the unpenalised columns."""

    def __init__(self, columns: Matrix, sizes: np.ndarray, basis: np.ndarray) -> None:
        self.sizes, self.starts, self.count = sizes, np.cumsum(sizes) - sizes, columns.shape[1]
        if columns.shape[0] * columns.shape[1] <= DENSE_CELLS:
            columns = dense(columns)
        squares = np.add.reduceat(np.asarray((columns * columns).sum(axis=0)), self.starts)
        self.group_scale = np.maximum(squares / np.sqrt(sizes), 1e-20, dtype=np.float32) ** -0.5
        self.scale = np.repeat(self.group_scale, sizes)[:, None]
        scaled = columns * self.scale.T
        self.X = (
            np.hstack([scaled, basis])
            if isinstance(scaled, np.ndarray)
            else sparse.hstack([scaled, basis], "csc")
        )

    def _largest_eigenvalue(self) -> float:
        """By a few power iterations. A rough value serves, and SciPy's `svds` would cost more than the whole solve."""
        vector = np.random.default_rng(0).standard_normal(self.X.shape[1], dtype=np.float32)
        for _ in range(12):
            vector = self.X.T @ (self.X @ (vector / np.linalg.norm(vector)))
        return 1.15 * float(np.linalg.norm(vector))

    def solve(
        self, copies: np.ndarray, others: np.ndarray, loss: Loss, penalty: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        """FISTA with restarts. Returns the copies, the unpenalised weights, the outputs and whether it converged."""
        X, transposed, count = self.X, self.X.T, self.count
        current = ahead = np.vstack([copies / self.scale, others])
        step = 1 / (loss.curvature_bound(X @ current) * self._largest_eigenvalue())
        thresholds = (step * penalty * np.sqrt(self.sizes) * self.group_scale).astype(np.float32)
        enough = (TOLERANCE * float(np.median(thresholds))) ** 2 * len(thresholds)
        run = 0
        for iteration in range(MOST_ITERATIONS):
            outputs = X @ ahead
            moved = ahead - step * (transposed @ loss.gradient(outputs))
            norms = np.sqrt(np.add.reduceat(np.einsum("ij,ij->i", moved[:count], moved[:count]), self.starts))
            moved[:count] *= (1 - thresholds / np.maximum(norms, thresholds)).repeat(self.sizes)[:, None]
            correction, advance, current = ahead - moved, moved - current, moved
            if _squared(correction) <= enough:
                break
            # The eigenvalue is an estimate. If it was too low, the steps soon point where the loss bends most.
            is_due = iteration % 5 == 4
            if is_due and step * loss.curvature_bound(outputs) * _squared(X @ correction) > _squared(
                correction
            ):
                step, thresholds, enough, run = step / 2, thresholds / 2, enough / 4, -1
            run = 0 if np.vdot(correction, advance) > 0 else run + 1
            ahead = moved + (run / (run + 3)) * advance
        return current[:count] * self.scale, current[count:], X @ current, iteration < MOST_ITERATIONS - 1
