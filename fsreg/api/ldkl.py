"""LDKL through the scikit-learn door."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from fsreg.api import arguments
from fsreg.api.estimators import FSRegClassifier, FSRegRegressor, _Estimator
from fsreg.inference.ldkl.tree import Tree
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.prune import TOLERANCE, prune, tree_of
from fsreg.registry import AUTO

_MODEL_PARAMETERS = ("depth", "max_bytes", "max_ns", "grow", "sigma", "lambda_w", "lambda_v", "lambda_theta")


class _LDKL(_Estimator):
    def __init__(
        self,
        depth: int | str = LDKLConfig.depth,
        *,
        max_bytes: int | None = None,
        max_ns: float | None = None,
        grow: int | None = None,
        sigma: float = LDKLConfig.sigma,
        lambda_w: float = LDKLConfig.lambda_w,
        lambda_v: float = LDKLConfig.lambda_v,
        lambda_theta: float = LDKLConfig.lambda_theta,
        loss: str = AUTO,
        optimiser: str = AUTO,
        reg: Any = AUTO,
        side: Any = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.depth = depth
        self.max_bytes = max_bytes
        self.max_ns = max_ns
        self.grow = grow
        self.sigma = sigma
        self.lambda_w = lambda_w
        self.lambda_v = lambda_v
        self.lambda_theta = lambda_theta
        self.loss = loss
        self.optimiser = optimiser
        self.reg = reg
        self.side = side
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _options(self, **own: Any) -> dict[str, Any]:
        given = {"model": "ldkl", "reg": self.reg, "loss": self.loss, "optimiser.name": self.optimiser} | own
        changed = [name for name in _MODEL_PARAMETERS if getattr(self, name) != getattr(LDKLConfig, name)]
        keys = arguments.joined(
            self.options, **given, **{f"model.{name}": getattr(self, name) for name in changed}
        )
        # `joined` takes `auto` for a default, and the default depth is a number.
        defaults: dict[str, Any] = {"model.depth": self.depth}
        if self.side is None and not any(key.startswith(("side", "reg")) for key in keys):
            defaults["reg"] = "none"
        return defaults | keys

    def _fit(self, *args: Any, **by_row: Any) -> Any:
        for stale in ("distillation_", "pruning_"):
            self.__dict__.pop(stale, None)
        return super()._fit(*args, **by_row)

    @property
    def tree_(self) -> Tree:
        """The fitted tree: `len(tree_)` nodes, `tree_.depth` deep."""
        check_is_fitted(self)
        return tree_of(self.model_)

    def distil(self, X: Any, y: Any, teacher: Any = None, **options: Any) -> Self:
        """As `fit`, but keep a tree that has learnt from a teacher if it does better on held-out rows.

        `teacher` is a fitted scikit-learn model, by default an RBF-SVM. The options are `points`, `tolerance`,
        `teacher_rows` and the keywords of `fit`. `distillation_` then says which tree was kept, and how both did.
        """
        from fsreg.ldkl.distil import Distillation, distil

        by_row = {key: options.pop(key, None) for key in ("sample_weight", "groups", "feature_names")}
        settled = Distillation.from_dict(options)
        outcome = self._fit(lambda space, monitor: distil(space, monitor, settled, teacher), X, y, **by_row)
        self.distillation_ = {"kept": outcome.kept, "held_out": outcome.held_out}
        return self

    def prune(
        self,
        X: Any,
        y: Any,
        tolerance: float = TOLERANCE,
        held_out: tuple[Any, Any] | None = None,
        **by_row: Any,
    ) -> Self:
        """A copy with the smallest tree found whose held-out error is within `tolerance` of this one's.

        `X` and `y` are the training rows, with the keywords that `fit` had. `held_out` is a pair `(X, y)` of
        other rows; without it, a twin that is trained on a part of the rows shows how far to go. The copy's
        `pruning_` lists the steps.
        """
        check_is_fitted(self)
        keys = arguments.joined(self._options(), task=self._task)
        train, _, knowledge = arguments.inputs(X, y, self.side, keys, **by_row)
        held = None if held_out is None else arguments.inputs(*held_out, None, keys).data
        pruned, smaller = prune(self.model_, train, held, tolerance, knowledge), copy.copy(self)
        smaller.model_, smaller.pruning_ = pruned.model, [step._asdict() for step in pruned.steps]
        return smaller


class LDKLClassifier(_LDKL, FSRegClassifier):
    """Local deep kernel learning: near an RBF-SVM's accuracy, at the cost of a few dot products a row.

    Parameters
    ----------
    depth
        Edges from the root to a leaf, or `"auto"` to try several.
    max_bytes, max_ns
        Budgets for the size of the weights, and for the time of one row in a batch on this machine.
    grow
        Grow a tree of this many nodes, one at a time, in place of training a balanced one.
    sigma, lambda_w, lambda_v, lambda_theta
        The gates' steepness and the three l2 penalties of Jose et al. (2013). Their objective is
        `loss="hinge", optimiser="sgd"` with these.
    class_weight
        `"balanced"`, or a weight for each label.
    reg, side, options, random_state, n_jobs
        As for `FSRegClassifier`, whose attributes it has too.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    >>> LDKLClassifier(depth=2).fit(X, y).predict([[0.0, 0.5], [1.0, 0.0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        depth: int | str = LDKLConfig.depth,
        *,
        max_bytes: int | None = None,
        max_ns: float | None = None,
        grow: int | None = None,
        sigma: float = LDKLConfig.sigma,
        lambda_w: float = LDKLConfig.lambda_w,
        lambda_v: float = LDKLConfig.lambda_v,
        lambda_theta: float = LDKLConfig.lambda_theta,
        loss: str = AUTO,
        optimiser: str = AUTO,
        class_weight: Any = None,
        reg: Any = AUTO,
        side: Any = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            depth,
            max_bytes=max_bytes,
            max_ns=max_ns,
            grow=grow,
            sigma=sigma,
            lambda_w=lambda_w,
            lambda_v=lambda_v,
            lambda_theta=lambda_theta,
            loss=loss,
            optimiser=optimiser,
            reg=reg,
            side=side,
            options=options,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def _options(self, **own: Any) -> dict[str, Any]:
        if self.class_weight is not None:
            own["class_weight"] = self.class_weight
        return super()._options(**own)


class LDKLRegressor(_LDKL, FSRegRegressor):
    """LDKL for one target or several, with the parameters of `LDKLClassifier` but `class_weight`."""
