"""The options of LDKL, and the declaration of its solver."""

import bisect
import dataclasses
import math
from typing import TYPE_CHECKING, Self

from fsreg.errors import FsregError
from fsreg.ldkl.shapes import Shape, balanced_bytes, most_trees, multiplications, within_budget
from fsreg.models.configs import ModelConfig
from fsreg.registry import AUTO, register
from fsreg.regularisers.configs import L2Config
from fsreg.training.solvers.configs import PASS, SolverConfig

if TYPE_CHECKING:
    from fsreg.training.problem import Problem, Spec

DEEPEST_TREE, MOST_SUMMED = 14, 256
# The share of the schedule after which routing is hard, so that w and v settle on the tree that predicts.
HARD_FROM = 0.9
# `depth=auto` goes no deeper than this, nor so deep that a leaf has fewer rows than this.
DEEPEST_TRIED, ROWS_IN_A_LEAF = 10, 16


@register("ldkl", "fsreg.ldkl.module:LDKL")
class LDKLConfig(ModelConfig):
    """Local deep kernel learning: a tree of gated linear models that predicts along one path."""

    predictor = "fsreg.inference.ldkl.predictor:LDKLPredictor"
    figures = "fsreg.ldkl.plots:figures"
    trials_figure = "fsreg.ldkl.plots:plot_trade"
    title = "a local deep kernel learning tree (Jose et al. 2013)"
    regularises_itself = True

    #: Edges from the root to a leaf; `auto` tries several that keep to the budgets below.
    depth: int | str = 3
    #: The number of trees that are summed; `auto` takes a few, or tries those that keep to the budgets.
    trees: int | str = AUTO
    #: Budgets for the bytes of the weights, for a row's multiplications, and for the nanoseconds that one row of a
    #: batch takes here. While the depth and the trees are at their defaults, either of the first two chooses both.
    max_bytes: int | None = None
    max_multiplications: int | None = None
    max_ns: float | None = None
    #: 8 or 16 makes `max_bytes` count the tables of the integer export, in place of float32 weights.
    bits: int = 32
    sigma: float = 1.0
    #: The routers' sharpness at the end of annealing, in units of their mean absolute value.
    sharpness: float = 30.0
    #: The slides' three penalties: each adds lambda / 2 times a sum of squared weights to the mean loss.
    lambda_w: float = 0.0
    lambda_v: float = 0.0
    lambda_theta: float = 0.0

    # The rest is for LDKL's own solver.
    #: Gaussian noise on the training rows, as a share of their length; `auto` chooses by short trials.
    noise: int | float | str = AUTO
    #: Weight decay, apart from the gradient; `auto` falls with the root of the number of rows.
    decay: int | float | str = AUTO
    steps: int | str = AUTO
    #: The share of the trees that each row leaves out in training; `auto` chooses by short trials.
    tree_dropout: int | float | str = AUTO
    #: Training does not follow a branch that gets less than this share of a row.
    skip: float = 0.01
    #: Grow a tree of this many nodes, one at a time, in place of training a balanced one.
    grow: int | None = None

    def __post_init__(self) -> None:
        in_range = not isinstance(self.depth, str) and 0 <= self.depth <= DEEPEST_TREE
        self.require("depth", in_range or self.depth == AUTO, f"auto or between 0 and {DEEPEST_TREE}")
        self.require("bits", self.bits in (8, 16, 32), "8, 16 or 32")
        self.require("sigma", 0 < self.sigma < math.inf, "positive")
        self.require("sharpness", 1 <= self.sharpness < math.inf, "at least 1")
        self.require("skip", 0 <= self.skip <= 0.5, "between 0 and 0.5")
        for option in ("lambda_w", "lambda_v", "lambda_theta"):
            self.require(option, 0 <= getattr(self, option) < math.inf, "a number from 0 up")
        for option in ("noise", "decay"):
            value = getattr(self, option)
            valid = value == AUTO if isinstance(value, str) else 0 <= value < math.inf
            self.require(option, valid, "auto or a number from 0 up")
        valid = self.steps == AUTO if isinstance(self.steps, str) else self.steps > 0
        self.require("steps", valid, "auto or a positive whole number")
        valid = self.trees == AUTO if isinstance(self.trees, str) else 1 <= self.trees <= MOST_SUMMED
        self.require("trees", valid, f"auto or between 1 and {MOST_SUMMED}")
        share = self.tree_dropout
        self.require(
            "tree_dropout",
            share == AUTO if isinstance(share, str) else 0 <= share < 1,
            "auto, or from 0 up to 1",
        )
        self.require("trees", not self.grow or self.trees in (AUTO, 1), "1 with model.grow")
        for option in ("max_bytes", "max_multiplications", "max_ns", "grow"):
            self.require(option, getattr(self, option) is None or getattr(self, option) > 0, "positive")
        if self.grow is not None and self.depth != AUTO:
            most = 2 ** (int(self.depth) + 1) - 1
            self.require("grow", self.grow <= most, f"at most {most} at model.depth={self.depth}")

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        """A tree has many times a linear model's weights, and needs rows to match."""
        if n_rows < max(500, 10 * n_features):
            return []
        return [cls(depth=3), cls(depth=7)] if n_rows >= 200 * max(n_features, 25) else [cls(depth=3)]

    @property
    def has_budget(self) -> bool:
        return bool(self.max_bytes or self.max_multiplications or self.max_ns)

    @property
    def chooses_trees(self) -> bool:
        """`auto` is one tree where the tree is grown, or where the user has set the length of one tree's training."""
        return self.trees == AUTO and self.steps == AUTO and not self.grow

    @property
    def fewest_trees(self) -> int:
        return 1 if isinstance(self.trees, str) else self.trees

    def variants(self, n_rows: int, n_features: int, n_outputs: int) -> list[Self]:
        sizes = n_features, n_outputs
        depths = self._depths(n_rows, *sizes)
        if self.has_budget and self.chooses_trees:
            most = {depth: self._most_trees(depth, *sizes) for depth in depths}
            shapes = within_budget(most, lambda shape: self.cost(shape, *sizes)[1])
            # The time is spent: timing the chosen trees again could refuse them by chance.
            return [dataclasses.replace(self, **shape._asdict(), max_ns=None) for shape in shapes]
        if self.depth != AUTO:
            return [self]
        # A growing tree finds its own shape, so it gets all the room there is.
        tried = depths[-1:] if self.grow else sorted({math.ceil(depths[-1] * k / 4) for k in (1, 2, 3, 4)})
        return [dataclasses.replace(self, depth=depth, max_ns=None) for depth in tried]

    def n_weights(self, n_features: int, n_outputs: int) -> int:
        return self.fewest_trees * balanced_bytes(int(self.depth), n_features, n_outputs) // 4

    def cost(self, shape: Shape, n_features: int, n_outputs: int) -> tuple[str, int]:
        """The name and the amount of what the budget limits."""
        if self.max_bytes and not self.max_multiplications:
            return "bytes", self._bytes(shape, n_features, n_outputs)
        return "multiplications a row", shape.trees * multiplications(shape.depth, n_features, n_outputs)

    def _depths(self, n_rows: int, n_features: int, n_outputs: int) -> list[int]:
        """Those that are allowed, and within the budgets."""
        is_left = self.chooses_trees and self.depth == LDKLConfig.depth
        is_open = self.depth == AUTO or (is_left and (self.max_bytes or self.max_multiplications))
        depths = [(self.grow or 1).bit_length() - 1 if is_open else int(self.depth)]
        if excess := self._excess(Shape(depths[0], self.fewest_trees), n_features, n_outputs):
            fix = "Raise the budget" if is_open else "Raise the budget, or set model.depth=auto"
            subject = "A tree" if self.fewest_trees == 1 else f"A sum of {self.trees} trees"
            raise FsregError(f"{subject} of depth {depths[0]} takes {excess}. {fix}.")
        most = min((n_rows // ROWS_IN_A_LEAF).bit_length() - 1, DEEPEST_TRIED) if is_open else 0
        while depths[-1] < most and not self._excess(
            Shape(depths[-1] + 1, self.fewest_trees), n_features, n_outputs
        ):
            depths.append(depths[-1] + 1)
        return depths

    def _most_trees(self, depth: int, n_features: int, n_outputs: int) -> int:
        counts = range(2, most_trees(depth, n_features, n_outputs) + 1)
        return 1 + bisect.bisect(
            counts, False, key=lambda k: bool(self._excess(Shape(depth, k), n_features, n_outputs))
        )

    def _bytes(self, shape: Shape, n_features: int, n_outputs: int) -> int:
        nodes = self.grow or shape.trees * (2 ** (shape.depth + 1) - 1)
        routers = min(nodes - 1, shape.trees * (2**shape.depth - 1))
        if self.bits == 32:
            return 4 * (n_features + 1) * (routers + nodes * (1 + n_outputs))
        from fsreg.inference.export.integer.forest import most_table_bytes

        return most_table_bytes(nodes, routers, n_features, n_outputs, self.bits, is_grown=bool(self.grow))

    def _excess(self, shape: Shape, n_features: int, n_outputs: int) -> str:
        """How this shape breaks a budget; empty if it does not."""
        size = self._bytes(shape, n_features, n_outputs)
        if self.max_bytes is not None and size > self.max_bytes:
            return f"{size:,} bytes, more than model.max_bytes={self.max_bytes}"
        count = shape.trees * multiplications(shape.depth, n_features, n_outputs)
        if self.max_multiplications is not None and count > self.max_multiplications:
            return f"{count:,} multiplications a row, more than model.max_multiplications={self.max_multiplications}"
        if self.max_ns is not None:
            from fsreg.inference.ldkl.predictor import balanced_ns

            if (time := shape.trees * balanced_ns(shape.depth, n_features, n_outputs)) > self.max_ns:
                return f"{time:.0f} ns a row, more than model.max_ns={self.max_ns:g}"
        return ""


@register("ldkl", "fsreg.ldkl.training.solver:LDKLSolver")
class LDKLSolverConfig(SolverConfig):
    """Compiled stochastic descent for LDKL, with weight decay or no regulariser."""

    follows_path = warm_starts = False

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        # Another regulariser at a strength of zero is a control, and must get the same solver as its other strengths.
        named = [part for part in spec.reg.parts() if part.strengths]
        is_plain = all(type(part) is L2Config and part.focus in (0, AUTO) for part in named)
        is_stochastic = not spec.training.trainer and spec.training.optimiser.name != "lbfgs"
        if not (type(spec.model) is LDKLConfig and is_plain and is_stochastic):
            return False
        from fsreg.ldkl.training.losses import CODES

        return {problem.loss_class(spec), problem.task.loss_class()} <= CODES.keys()

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        return 1 + 1000 * PASS * problem.cells
