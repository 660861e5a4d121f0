"""One run of stochastic descent on one tree."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import LANES, LINE, aligned_zeros, padded
from fsreg.inference.ldkl.threads import thread_count, together
from fsreg.inference.ldkl.tree import THETA, Tree, V, W, levels_of
from fsreg.ldkl.pace import paces
from fsreg.ldkl.training.losses import loss_code
from fsreg.ldkl.training.recipe import ROUTER_DECAY, Recipe, TrainSet
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Sums, Visits
from fsreg.ldkl.training.steps import take_steps
from fsreg.ldkl.training.subspace import one_blas_thread
from fsreg.ldkl.training.tickets import new_counters, was_crowded
from fsreg.registry import AUTO
from fsreg.training.problem import Diverged

NOISE_STARTS = 2**14
# Rows that one call of the compiled loop takes. Python can be interrupted between calls.
ROWS_IN_A_CALL = 2**18
# After the helpers have left a crowded machine, so many calls go without them, and more each time.
CALLS_ALONE = 4
# Shuffling costs as much as a tenth of a small tree's step, so in a long run an order serves several epochs.
EPOCHS_IN_AN_ORDER, LONG_RUN = 8, 1000
# From so many outputs on, dense rows take the layout of `many_outputs`.
MANY_OUTPUTS = 5
# A shard needs this many rows and multiplications to be worth a thread.
SHARD_ROWS, SHARD_WORK = 128, 200_000


def _typed(array: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Always of one kind, since each new one costs a compilation."""
    return np.require(array, dtype, ["C", "W"])


def _turned(tree: Tree, basis: np.ndarray) -> Tree:
    """The tree for the rows X @ basis."""
    weights = tree.planes[:, :, :-1].reshape(-1, tree.n_features)
    with one_blas_thread():
        turned = (weights @ basis).reshape(*tree.planes.shape[:2], -1)
    return dataclasses.replace(tree, planes=np.concatenate([turned, tree.planes[:, :, -1:]], axis=2))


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
        #: The standard deviation of the noise on each dense feature, or the factor on a sparse row's values.
        self.noise, self.basis = recipe.noise or 0.0, None
        if isinstance(train_set.X, np.ndarray):
            self.noise *= train_set.row_norm / math.sqrt(tree.n_features)
        if recipe.is_adam and recipe.model.steps == AUTO and not train_set.free.any():
            X, self.basis = train_set.directions.above(recipe.noise or 0)
        if self.basis is not None:
            tree, free = _turned(tree, self.basis), train_set.free[: self.basis.shape[1]]
            train_set = dataclasses.replace(train_set, X=X, free=free)
        self.start, self.train_set, self.recipe, self.rng = tree, train_set, recipe, rng
        self.together = recipe.together(len(tree.roots))
        self.rows = np.arange(len(train_set)) if rows is None else rows
        self.step, self.queue = 0, self.rows[:0]
        self.calls_alone, self.next_rest = 0, CALLS_ALONE
        X = train_set.X
        self.is_dense = isinstance(X, np.ndarray)
        self.is_many = self.is_dense and tree.n_outputs >= MANY_OUTPUTS
        if isinstance(X, np.ndarray):
            given: tuple[Any, ...] = (None, _typed(X), None) if self.is_many else (_typed(X), None, None)
        else:
            given = None, None, (_typed(X.indptr, np.int64), _typed(X.indices, np.int32), _typed(X.data))
        self.inputs = *given, (_typed(train_set.targets), _typed(train_set.weights))
        self.width = padded(tree.n_features + 1)
        self.n_units = padded(W + tree.n_outputs + 1) if self.is_many else padded(W + tree.n_outputs, 3)
        #: The number of shards in a batch, and of rows in a shard.
        self.shards, self.size = self._sharded(min(recipe.batch_size, len(self.rows)))
        self.nodes, self.rule = self._nodes(), self._rule()
        self.sums = self._sums()
        self.own = [(self._batch(), self._visits()) for _ in range(min(thread_count(), self.shards))]

    @property
    def tree(self) -> Tree:
        planes = self.nodes.planes.transpose(0, 2, 1) if self.is_many else self.nodes.planes
        planes = planes[tuple(map(slice, self.start.planes.shape))].copy()
        planes[:, W:] /= len(self.nodes.roots)
        tree = Tree(self.start.nodes, planes, self.start.sigma)
        return tree if self.basis is None else _turned(tree, self.basis.T)

    def run(self) -> Tree:
        self.advance(self.recipe.steps)
        return self.tree

    def advance(self, last: int) -> float:
        """Go on to the end of this step. Returns the mean loss on the way."""
        count, batch = last - self.step, self.shards * self.size
        self.sums.losses[:] = 0
        while self.step < last:
            steps = np.arange(self.step, min(self.step + max(ROWS_IN_A_CALL // batch, 1), last)) + 1
            rows = self._next_rows(len(steps) * batch).reshape(len(steps), self.shards, self.size)
            draws = self.rng.integers(NOISE_STARTS, size=rows.shape, dtype=np.uint16)
            rates = self.recipe.rates(steps).astype(np.float32)
            plan = steps, rates, self.recipe.sharpness(steps), rows, draws, (counters := new_counters())
            shared = *self.inputs, plan, self.nodes, self.rule, self.sums
            crew = self.own[:1] if self.calls_alone else self.own
            together([functools.partial(take_steps, *shared, own, k > 0) for k, own in enumerate(crew)])
            self.calls_alone = max(self.calls_alone - 1, 0)
            if was_crowded(counters):
                self.calls_alone, self.next_rest = self.next_rest, 4 * self.next_rest
            self.step += len(steps)
        loss = float(self.sums.losses.sum())
        if not (math.isfinite(loss) and np.isfinite(self.nodes.planes).all()):
            raise Diverged(f"The loss diverged before step {self.step}. Lower optimiser.lr.")
        return loss / count

    def _next_rows(self, count: int) -> np.ndarray:
        epochs = EPOCHS_IN_AN_ORDER if self.recipe.steps >= LONG_RUN else 1
        if (orders := math.ceil((count - len(self.queue)) / (epochs * len(self.rows)))) > 0:
            shuffled = self.rng.permuted(np.tile(self.rows, (orders, 1)), axis=1)
            self.queue = np.append(self.queue, np.tile(shuffled, epochs))
        rows, self.queue = self.queue[:count], self.queue[count:]
        return rows

    def _sharded(self, batch: int) -> tuple[int, int]:
        tree = self.start
        work = (tree.depth + 1) * len(tree.roots) * self.n_units * self.width
        shards = 1
        while self.is_dense and batch % (2 * shards) == 0:
            rows = batch / (2 * shards) * self.together / len(tree.roots)
            # Each shard has its own gradient for every node, so a deep tree has few.
            if rows < max(SHARD_ROWS, SHARD_WORK / work, shards**3 * len(tree) / len(tree.roots) / 2.5):
                break
            shards *= 2
        return shards, batch // shards

    def _nodes(self) -> Nodes:
        tree, count = self.start, len(self.start)
        if self.is_many:
            planes = aligned_zeros(count, padded(tree.n_features + 1, 8), self.n_units)
            by_unit = planes.transpose(0, 2, 1)
        else:
            planes = by_unit = aligned_zeros(count, self.n_units, self.width)
        by_unit[tuple(map(slice, tree.planes.shape))] = tree.planes
        # In training, f is the mean of the trees, so that each is of the size that it would have alone.
        by_unit[:, W:] *= len(tree.roots)
        n_rows = len(self.rows) if self.recipe.is_wide and self.recipe.is_adam else np.inf
        by_kind = paces(tree.nodes, n_rows, tree.n_features)
        return Nodes(
            planes=planes,
            children=tree.children,
            roots=tree.roots,
            paces=_typed(by_kind[:, np.minimum(np.arange(self.n_units), W)]),
            first=aligned_zeros(*planes.shape),
            second=aligned_zeros(*planes.shape),
            centre=aligned_zeros(count * self.is_dense, self.width),
            router_size=np.ones(count, np.float32),
            updates=np.zeros(count, np.int64),
            updated_at=np.zeros((count, 1 if self.is_dense else self.width), np.int32),
        )

    def _sums(self) -> Sums:
        count, (_, height, width) = len(self.start) if self.shards > 1 else 1, self.nodes.planes.shape
        gradient = aligned_zeros(self.shards, count, height + (not self.is_many), width)
        return Sums(gradient, np.zeros((self.shards, count, 3)), np.zeros(self.shards))

    def _batch(self) -> Batch:
        X, size = self.train_set.X, self.size
        # A batch that spans two epochs can hold a row twice.
        room = 0 if isinstance(X, np.ndarray) else 2 * int(np.sort(np.diff(X.indptr))[-size:].sum()) + size
        weights, losses = aligned_zeros(2, padded(size))
        targets, outputs = aligned_zeros(2, self.start.n_outputs, padded(size))
        return Batch(
            dense=aligned_zeros(size * self.is_dense, self.width),
            offsets=np.zeros(size + 1, np.int64),
            columns=np.zeros(room, np.uint32),
            values=np.zeros(room, np.float32),
            weights=weights,
            losses=losses,
            targets=targets,
            outputs=outputs,
            by_row=aligned_zeros(padded(size) * self.is_many, self.n_units),
        )

    def _visits(self) -> Visits:
        tree, skip = self.start, self.recipe.skip
        most = len(tree.roots) * (1 / skip + 1) if skip else np.inf
        on_a_level = np.minimum(np.bincount(levels_of(tree.nodes)), most)
        # An odd number of lines, or a visit's values in all the arrays would compete for one set of the cache.
        room = ((self.size * int(on_a_level.sum()) // LINE + tree.depth + 4) | 1) * LINE
        rows, nodes, parents = np.zeros((3, room), np.uint32)
        reach, right, sharpness, worth, spare = aligned_zeros(5, room)
        return Visits(
            rows=rows,
            nodes=nodes,
            units=aligned_zeros(W if self.is_many else self.n_units, room),
            by_visit=aligned_zeros(room * self.is_many, self.n_units),
            folds=aligned_zeros(LANES * LANES),
            reach=reach,
            right=right,
            sharpness=sharpness,
            worth=worth,
            below=aligned_zeros(2, room),
            parents=parents,
            spare=spare,
            runs=np.zeros((len(tree) + 1, 2), np.int64),
            levels=np.zeros((tree.depth + 2, 2), np.int64),
        )

    def _rule(self) -> Rule:
        train_set, recipe, model, d = self.train_set, self.recipe, self.recipe.model, self.start.n_features
        rates, noise, penalised = aligned_zeros(3, self.width)
        rates[:d], rates[d] = recipe.column_rates(train_set.row_norm)
        penalised[:d] = ~train_set.free
        noise[:] = penalised * self.noise
        lambdas, decays = aligned_zeros(2, self.n_units)
        lambdas[:], decays[:] = model.lambda_w, recipe.decay(len(self.rows))
        lambdas[THETA], lambdas[V] = model.lambda_theta, model.lambda_v
        decays[THETA] *= ROUTER_DECAY
        return Rule(
            n_features=d,
            n_outputs=self.start.n_outputs,
            loss=loss_code(train_set.task, recipe.training.loss),
            together=self.together,
            is_adam=recipe.is_adam,
            sigma=np.float32(self.start.sigma),
            skip=np.float32(recipe.skip),
            rates=rates,
            noise=noise,
            penalised=penalised,
            lambdas=lambdas + np.float32(recipe.l2),
            decays=decays,
            normals=self.rng.standard_normal(NOISE_STARTS + padded(self.width, LINE), np.float32),
        )
