"""One run of stochastic descent on one tree."""

import math

import numpy as np

from fsreg.inference.ldkl.simd import LANES, aligned_zeros
from fsreg.inference.ldkl.tree import THETA, Tree, V, levels_of
from fsreg.ldkl.pace import paces
from fsreg.ldkl.training.losses import loss_code
from fsreg.ldkl.training.recipe import ROUTER_DECAY, Recipe, TrainSet
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits
from fsreg.ldkl.training.steps import take_steps
from fsreg.training.problem import Diverged

NOISE_STARTS = 2**14
# Rows that one call of the compiled loop takes. Python can be interrupted between calls.
ROWS_IN_A_CALL = 2**16


def _typed(array: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Always of one kind, since each new one costs a compilation."""
    return np.require(array, dtype, ["C", "W"])


class Descent:
    """Trains a copy of `tree` on the train_set, or on `rows` of it."""

    def __init__(
        self,
        tree: Tree,
        train_set: TrainSet,
        recipe: Recipe,
        rng: np.random.Generator,
        rows: np.ndarray | None = None,
    ) -> None:
        self.start, self.train_set, self.recipe, self.rng = tree, train_set, recipe, rng
        self.rows = np.arange(len(train_set)) if rows is None else rows
        self.step, self.queue = 0, self.rows[:0]
        self.size = min(recipe.batch_size, len(self.rows))
        X = train_set.X
        self.is_dense = isinstance(X, np.ndarray)
        given = (
            (_typed(X), None)
            if isinstance(X, np.ndarray)
            else (None, (_typed(X.indptr, np.int64), _typed(X.indices, np.int32), _typed(X.data)))
        )
        self.inputs = *given, _typed(train_set.targets), _typed(train_set.weights)
        self.nodes = self._nodes()
        _, n_units, width = self.nodes.planes.shape
        self.work = (self._batch(width), self._visits(n_units), self._rule(n_units, width))
        self.scratch = aligned_zeros(n_units + 1, width), np.zeros(self.size, np.float32)

    @property
    def tree(self) -> Tree:
        planes = self.nodes.planes[tuple(map(slice, self.start.planes.shape))]
        return Tree(self.start.nodes, planes.copy(), self.start.sigma)

    def run(self) -> Tree:
        self.advance(self.recipe.steps)
        return self.tree

    def advance(self, last: int) -> float:
        """Go on to the end of this step. Returns the mean loss on the way."""
        count, loss = last - self.step, 0.0
        while self.step < last:
            steps = np.arange(self.step, min(self.step + max(ROWS_IN_A_CALL // self.size, 1), last)) + 1
            rows = self._next_rows(len(steps) * self.size).reshape(len(steps), self.size)
            draws = self.rng.integers(NOISE_STARTS, size=rows.shape, dtype=np.uint16)
            plan = steps, self.recipe.rates(steps), self.recipe.sharpness(steps), rows, draws
            loss += len(steps) * take_steps(*self.inputs, plan, self.nodes, *self.work, *self.scratch)
            self.step += len(steps)
        if not (math.isfinite(loss) and np.isfinite(self.nodes.planes).all()):
            raise Diverged(f"The loss diverged before step {self.step}. Lower optimiser.lr.")
        return loss / count

    def _next_rows(self, count: int) -> np.ndarray:
        if (epochs := math.ceil((count - len(self.queue)) / len(self.rows))) > 0:
            shuffled = self.rng.permuted(np.tile(self.rows, (epochs, 1)), axis=1)
            self.queue = np.append(self.queue, shuffled)
        rows, self.queue = self.queue[:count], self.queue[count:]
        return rows

    def _nodes(self) -> Nodes:
        planes, count = self.start.packed(), len(self.start)
        return Nodes(
            planes=planes,
            children=self.start.children,
            paces=self._paces(),
            first=aligned_zeros(*planes.shape),
            second=aligned_zeros(*planes.shape),
            centre=aligned_zeros(count * self.is_dense, planes.shape[2]),
            router_size=np.ones(count, np.float32),
            updates=np.zeros(count, np.int64),
            updated_at=np.zeros((count, 1 if self.is_dense else planes.shape[2]), np.int32),
        )

    def _paces(self) -> np.ndarray:
        n_rows = len(self.rows) if self.recipe.is_wide and self.recipe.is_adam else np.inf
        return paces(self.start.nodes, n_rows, self.start.n_features)

    def _batch(self, width: int) -> Batch:
        X, size, n_outputs = self.train_set.X, self.size, self.start.n_outputs
        # A batch that spans two epochs can hold a row twice.
        room = 0 if isinstance(X, np.ndarray) else 2 * int(np.sort(np.diff(X.indptr))[-size:].sum()) + size
        return Batch(
            dense=aligned_zeros(size * self.is_dense, width),
            offsets=np.zeros(size + 1, np.int64),
            columns=np.zeros(room, np.uint32),
            values=np.zeros(room, np.float32),
            targets=np.zeros((size, n_outputs), np.float32),
            weights=np.zeros(size, np.float32),
            outputs=np.zeros((n_outputs, size), np.float32),
        )

    def _visits(self, n_units: int) -> Visits:
        skip = self.recipe.model.skip
        on_a_level = np.minimum(np.bincount(levels_of(self.start.nodes)), 1 / skip + 1 if skip else np.inf)
        room = (self.size * int(on_a_level.sum()) // LANES + 3) * LANES
        rows, nodes, parents = np.zeros((3, room), np.uint32)
        reach, right, sharpness, slope, worth = aligned_zeros(5, room)
        units, folds, runs = (
            aligned_zeros(n_units, room),
            aligned_zeros(12 * LANES),
            np.zeros(len(self.start) + 1, np.int64),
        )
        return Visits(rows, nodes, units, folds, parents, reach, right, sharpness, slope, worth, runs)

    def _rule(self, n_units: int, width: int) -> Rule:
        train_set, recipe, model, d = self.train_set, self.recipe, self.recipe.model, self.start.n_features
        rates, noise, penalised = aligned_zeros(3, width)
        rates[:d], rates[d] = recipe.column_rates(train_set.row_norm)
        penalised[:d] = ~train_set.free
        noise[:] = (
            penalised * (recipe.noise or 0) * (train_set.row_norm / math.sqrt(d) if self.is_dense else 1)
        )
        lambdas, decays = np.full(n_units, model.lambda_w), np.full(n_units, recipe.decay(len(self.rows)))
        lambdas[THETA], lambdas[V] = model.lambda_theta, model.lambda_v
        decays[THETA] *= ROUTER_DECAY
        return Rule(
            n_features=d,
            loss=loss_code(train_set.task, recipe.training.loss),
            is_adam=recipe.is_adam,
            sigma=np.float32(self.start.sigma),
            skip=np.float32(model.skip),
            rates=rates,
            noise=noise,
            penalised=penalised,
            lambdas=lambdas + recipe.l2,
            decays=decays,
            normals=self.rng.standard_normal(NOISE_STARTS + width, np.float32),
        )
