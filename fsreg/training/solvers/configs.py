"""What each built-in solver accepts, and what it costs. Asking imports no solver."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fsreg.models.configs import MLPConfig
from fsreg.registry import Component, register
from fsreg.regularisers.configs import EvidenceConfig, GroupLassoConfig

if TYPE_CHECKING:
    from fsreg.tasks.loss import Loss
    from fsreg.training.problem import Problem, Spec

# Rough seconds for one pass over one cell of the data, and for importing PyTorch.
PASS, TORCH = 1e-9, 3.0
# The closed form is used up to this much work (rows x features x the smaller of the two), and this many cells.
MOST_EXACT_WORK, MOST_EXACT_CELLS = 6e10, 1e8
# The n x n form is used up to this many rows. Where features are fewer than half the rows, only up to the second.
FEW_ROWS, FEW_NARROW_ROWS = 1000, 300


def suits_evidence(n_rows: int, n_features: int, n_outputs: int, loss: type["Loss"]) -> bool:
    """Whether the rows are few, and the loss has a Hessian that all outputs share."""
    most = FEW_ROWS if 2 * n_features >= n_rows else FEW_NARROW_ROWS
    is_small = n_rows <= most and n_rows * n_features <= MOST_EXACT_CELLS
    return is_small and loss.is_smooth and (loss.is_squared or n_outputs == 1)


def suits_full_batch(n_rows: int, n_features: int) -> bool:
    return n_rows <= 2000 and n_rows * n_features <= 200_000


@dataclass
class SolverConfig(Component):
    """Declares a solver, whose implementation is a subclass of `Solver`. A solver has no options.

    Each fit goes to the solver with the least `cost` among those whose `accepts` is true.

    Attributes
    ----------
    follows_path : bool
        Whether its `path` shares work between strengths. If not, the search calls it for each strength alone,
        perhaps on workers, and keeps the result for an interrupted run.
    warm_starts : bool
        Whether a fit depends on the stronger ones before it, so that the final fit must follow the same path.
    caps_by_design : bool
        Whether it usually stops at its cap on iterations. The user then gets a note rather than a warning.

    Examples
    --------
    >>> RidgeConfig.follows_path, RidgeConfig.warm_starts
    (True, False)
    """

    key = "solver"
    follows_path: ClassVar[bool] = True
    warm_starts: ClassVar[bool] = True
    caps_by_design: ClassVar[bool] = False

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        """Whether it can fit this candidate to these rows."""
        raise NotImplementedError

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        """Roughly how many seconds it needs, worked out from the sizes and never from a clock."""
        raise NotImplementedError


class LinearSolverConfig(SolverConfig):
    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        return (
            spec.model.is_linear and spec.training.leaves_solver_open and problem.loss_class(spec).is_smooth
        )

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        return 300 * PASS * problem.cells


@register("ridge", "fsreg.training.solvers.gaussian:Ridge")
class RidgeConfig(LinearSolverConfig):
    """A linear model with the squared loss and a Gaussian prior, in closed form."""

    warm_starts = False

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        is_small = (
            problem.cells * min(problem.train.X.shape) <= MOST_EXACT_WORK
            and problem.cells <= MOST_EXACT_CELLS
        )
        loss = problem.loss_class(spec)
        is_ridge = spec.reg.is_gaussian and (loss.is_squared or loss.is_squared_where_known)
        return super().accepts(spec, problem) and is_ridge and is_small

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        # A matrix product does about 20 multiplications in the time that a pass takes for one.
        fits = 1 if problem.loss_class(spec).is_squared else problem.n_outputs
        return fits * min(problem.train.X.shape) / 20 * PASS * problem.cells


@register("evidence", "fsreg.training.solvers.evidence:Evidence")
class EvidenceSolverConfig(LinearSolverConfig):
    """A linear model with `reg=evidence` on few rows, by Newton's method on n x n kernels."""

    warm_starts = False

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        reg, (n, d) = spec.reg, problem.train.X.shape
        is_own = isinstance(reg, EvidenceConfig) and reg.is_active and reg.is_gaussian and reg.relative
        suits = suits_evidence(n, d, problem.n_outputs, problem.loss_class(spec))
        return is_own and suits and super().accepts(spec, problem)

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        """The other solvers only approximate this prior, so they must not win on cost."""
        return PASS


@register("conjugate_gradients", "fsreg.training.solvers.gaussian:ConjugateGradients")
class ConjugateGradientsConfig(LinearSolverConfig):
    """A linear model with any smooth loss and a Gaussian prior."""

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        return super().accepts(spec, problem) and spec.reg.is_gaussian


@register("lasso", "fsreg.training.solvers.lasso:Lasso")
class LassoConfig(LinearSolverConfig):
    """A linear model with any smooth loss and the group lasso."""

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        first, *others = spec.reg.parts()
        is_alone = first.is_active and not any(part.is_active for part in others)
        return super().accepts(spec, problem) and isinstance(first, GroupLassoConfig) and is_alone


@register("lbfgs", "fsreg.training.solvers.full_batch:FullBatch")
class FullBatchConfig(SolverConfig):
    """L-BFGS on all rows at once, for any smooth PyTorch model."""

    # The cap limits overfitting, as early stopping does.
    caps_by_design = True

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        is_fixed = spec.model.is_smooth and all(part.is_deterministic for part in spec.reg.parts())
        suits = is_fixed and problem.loss_class(spec).is_smooth and suits_full_batch(*problem.train.X.shape)
        return spec.training.optimiser.name == "lbfgs" or (spec.training.leaves_solver_open and suits)

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        return TORCH + 2000 * PASS * problem.cells


@register("small_mlp", "fsreg.training.solvers.small_mlp:SmallMLP")
class SmallMLPConfig(FullBatchConfig):
    """L-BFGS in NumPy, for the default MLP with a Gaussian prior."""

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        model, task = spec.model, problem.task
        is_default = type(model) is MLPConfig and (model.activation, model.init) == ("tanh", "scaled")
        is_default &= spec.reg.is_gaussian and problem.loss_class(spec) is task.loss_class()
        # It holds the diffused rows, which are dense.
        return is_default and problem.cells <= 10_000_000 and super().accepts(spec, problem)

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        return super().cost(spec, problem) - TORCH


@register("lightning", "fsreg.training.solvers.lightning:Lightning")
class LightningConfig(SolverConfig):
    """Minibatch training with Lightning, for any model and regulariser."""

    follows_path = warm_starts = False

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        return spec.training.optimiser.name != "lbfgs"

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        return 3 * TORCH + 5000 * PASS * problem.cells
