"""The components of this plugin. Every fsreg command imports this module, so it imports nothing heavy."""

from typing import TYPE_CHECKING, ClassVar

from fsreg.plugins import RegConfig, SideFileConfig, SolverConfig, TaskConfig, register

if TYPE_CHECKING:
    from fsreg.plugins import Problem, Spec


@register("poisson", "fsreg_counts.poisson:Poisson")
class PoissonConfig(TaskConfig):
    """A count for each row, with a log link."""

    losses: ClassVar = {"poisson": "fsreg_counts.poisson:PoissonLoss"}
    titles: ClassVar = {"deviance": "Poisson deviance", "mae": "MAE"}
    selection_metrics = ("deviance",)
    error = comparison_loss = "deviance"
    shown = ("mae",)
    baselines = "fsreg_counts.baselines:BASELINES"


@register("newton", "fsreg_counts.newton:Newton")
class NewtonConfig(SolverConfig):
    """Newton's method for a linear Poisson model with plain weight decay."""

    def accepts(self, spec: "Spec", problem: "Problem") -> bool:
        is_plain = spec.reg.name == "l2" and getattr(spec.reg, "focus", 0) == 0 and spec.reg.also is None
        is_linear = spec.model.is_linear and spec.training.leaves_solver_open
        return problem.task.name == "poisson" and is_linear and is_plain

    def cost(self, spec: "Spec", problem: "Problem") -> float:
        # About six steps, each of which forms and factorises a d x d matrix at 2e10 multiplications a second.
        n, d = problem.train.X.shape
        return 6 * (n + d / 3) * d**2 / 2e10


@register("signs", "fsreg_counts.signs:SignsSource")
class SignsConfig(SideFileConfig):
    """Whether each feature is known to raise the score or to lower it."""


@register("signed", "fsreg_counts.signed:Signed")
class SignedConfig(RegConfig):
    """Weight decay, with a much heavier penalty on effects that go against their known sign."""

    needs = "signs"
    strengths = (0.01, 0.1, 1.0, 10.0)
    is_deterministic = True

    #: How many times as much an effect of the wrong sign costs.
    factor: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("factor", self.factor >= 0, "0 or more")
