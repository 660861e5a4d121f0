"""The scikit-learn estimators for LDKL."""

import copy
import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from fsreg.api import inspection, rows
from fsreg.api.base import _Estimator
from fsreg.api.estimators import FSRegClassifier, FSRegRegressor
from fsreg.api.options import joined
from fsreg.api.results import Report
from fsreg.errors import FsregError
from fsreg.inference.ldkl.tree import Tree
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.prune import TOLERANCE, prune, tree_of
from fsreg.registry import AUTO
from fsreg.tasks.labelled import labelled

_MODEL_PARAMETERS = (
    "depth",
    "trees",
    "max_bytes",
    "max_multiplications",
    "max_ns",
    "bits",
    "grow",
    "sigma",
    "lambda_w",
    "lambda_v",
    "lambda_theta",
)


# The dataclass only writes the constructor, from which scikit-learn reads the parameters.
@dataclass(eq=False, repr=False)
class _LDKL(_Estimator):
    depth: int | str = LDKLConfig.depth
    _: KW_ONLY
    trees: int | str = AUTO
    max_bytes: int | None = None
    max_multiplications: int | None = None
    max_ns: float | None = None
    bits: int = LDKLConfig.bits
    grow: int | None = None
    sigma: float = LDKLConfig.sigma
    lambda_w: float = LDKLConfig.lambda_w
    lambda_v: float = LDKLConfig.lambda_v
    lambda_theta: float = LDKLConfig.lambda_theta
    loss: str = AUTO
    optimiser: str = AUTO
    reg: Any = AUTO
    side: Any = None
    options: Mapping[str, Any] | None = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    def _options(self) -> dict[str, Any]:
        given = {"model": "ldkl", "reg": self.reg, "loss": self.loss, "optimiser.name": self.optimiser}
        given["class_weight"] = getattr(self, "class_weight", None)
        changed = [name for name in _MODEL_PARAMETERS if getattr(self, name) != getattr(LDKLConfig, name)]
        keys = joined(self.options, **given, **{f"model.{name}": getattr(self, name) for name in changed})
        # `joined` leaves out `auto`, but here it is a choice, since the default depth is a number.
        defaults: dict[str, Any] = {"model.depth": self.depth}
        if self.side is None and not any(key.startswith(("side", "reg")) for key in keys):
            defaults["reg"] = "none"
        return defaults | keys

    @property
    def tree_(self) -> Tree:
        """The fitted trees: `len(tree_.roots)` of them, with `len(tree_)` nodes in all, at most `tree_.depth` deep."""
        check_is_fitted(self)
        return tree_of(self.model_)

    def distil(self, X: Any, y: Any, teacher: Any = None, **options: Any) -> Self:
        """Fit one tree directly and one on points that a teacher labels, and keep the better on held-out rows.

        Parameters
        ----------
        X, y
            As for `fit`.
        teacher : fitted scikit-learn model, optional
            It is given raw rows. By default an RBF-SVM and a larger sum of trees are fitted, and averaged.
        **options
            The keywords of `fit`; `points`, the number that the teacher labels (up to 30 a row by default);
            `tolerance`, for pruning the student; and `teacher_rows`, the most rows for the RBF-SVM.

        Returns
        -------
        self
            `distillation_` says which tree was kept, and how both did.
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
        """Take away trees, levels and nodes while the error on new rows can be shown to stay close to this one's.

        Parameters
        ----------
        X, y
            The rows that `fit` had.
        tolerance : float, default=0.002
            How much the error rate may rise. In regression it is the RMSE over the target's standard deviation.
        held_out : tuple (X, y), optional
            Rows that the model has not seen. Without them, a second tree is trained on a part of `X`, and the
            other part shows how far to prune.
        **by_row
            The keywords that `fit` had.

        Returns
        -------
        estimator
            A pruned copy, whose `pruning_` lists the sizes that were tried. This estimator is unchanged.
        """
        check_is_fitted(self)
        task = self.model_.task.name
        with self._call(X, y, *self._fitted_with, **by_row) as call:
            train, _, knowledge = call.inputs()
            held = None if held_out is None else labelled(rows.dataset(*rows.pair(held_out), {}), task)
            model = dataclasses.replace(self.model_, settings=call.files.restored(self.model_.settings))
            pruned, smaller = prune(model, train, held, tolerance, knowledge), copy.copy(self)
        smaller.model_ = dataclasses.replace(pruned.model, settings=self.model_.settings)
        smaller.pruning_ = [step._asdict() for step in pruned.steps]
        smaller.__dict__.update(inspection.effects(smaller.model_, tuple(self.features_), train))
        return smaller

    @functools.wraps(_Estimator.report)
    def report(self, X: Any, y: Any, held_out: tuple[Any, Any] | None = None, **by_row: Any) -> Report:
        if held_out is None and (hasattr(self, "pruning_") or hasattr(self, "distillation_")):
            raise FsregError(
                "A pruned or distilled tree is tested on new rows. Add held_out=(X_test, y_test)."
            )
        return super().report(X, y, held_out, **by_row)


@dataclass(eq=False, repr=False)
class LDKLClassifier(_LDKL, FSRegClassifier):
    """Local deep kernel learning (Jose et al. 2013): a sum of trees of gated linear models.

    It has about an RBF-SVM's accuracy, and predicts with three dot products for each level of a tree.

    Parameters
    ----------
    depth : int or "auto", default=3
        The number of edges from the root to a leaf. `"auto"` tries several within the budgets.
    trees : int or "auto", default="auto"
        The number of trees that are summed. `"auto"` takes 4 to 16, fewer the more each costs, or tries several
        within the budgets. It is one tree with `grow`, with `optimiser="sgd"`, with a set `model.steps`, with
        side-information, and with fewer than two rows for each feature.
    max_bytes, max_multiplications : int, optional
        Budgets for the size of the float32 weights, and for the multiplications that one row takes. While `depth`
        and `trees` are at their defaults, a budget chooses both.
    max_ns : float, optional
        A budget for the nanoseconds that one row of a batch takes on this machine.
    bits : {8, 16, 32}, default=32
        With 8 or 16, `max_bytes` counts the tables of `fsreg export bits=8` or `bits=16` in place of float32 weights.
    grow : int, optional
        Grow a tree of this many nodes, one at a time, instead of training a balanced one.
    sigma : float, default=1.0
        The steepness of the gates.
    lambda_w, lambda_v, lambda_theta : float, default=0.0
        The l2 penalties on the linear models, the gates and the routers.
    loss, optimiser : str, default="auto"
        The paper's objective is `loss="hinge", optimiser="sgd"` with the three penalties.
    class_weight : "balanced" or dict, optional
        A weight for each label. `"balanced"` gives every class the same total weight.
    reg, side, options, random_state, n_jobs, verbose
        As for `FSRegClassifier`.

    Attributes
    ----------
    tree_ : Tree
        The fitted trees. There are `len(tree_.roots)`, with `len(tree_)` nodes in all and the depth `tree_.depth`.
    classes_, features_, feature_importances_, chosen_, trials_, coverage_, model_, n_features_in_, feature_names_in_
        As for `FSRegClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    >>> LDKLClassifier(depth=2).fit(X, y).predict([[0.0, 0.5], [1.0, 0.0]]).tolist()
    [1, 0]
    """

    class_weight: Any = field(default=None, kw_only=True)


class LDKLRegressor(_LDKL, FSRegRegressor):
    """Local deep kernel learning for one numeric target or several.

    Parameters
    ----------
    depth, trees, max_bytes, max_multiplications, max_ns, grow, sigma, lambda_w, lambda_v, lambda_theta, loss, optimiser
        As for `LDKLClassifier`.
    bits : {8, 16, 32}, default=32
        What `max_bytes` counts, as for `LDKLClassifier`.
    reg, side, options, random_state, n_jobs, verbose
        As for `FSRegClassifier`.

    Attributes
    ----------
    tree_, features_, feature_importances_, chosen_, trials_, coverage_, model_, n_features_in_, feature_names_in_
        As for `LDKLClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 1))
    >>> LDKLRegressor(depth=1).fit(X, abs(X[:, 0])).predict([[-0.5], [0.8]]).astype(float).round(1)
    array([0.5, 0.8])
    """
