"""What a fitted estimator tells about its model: coefficients, importances, the explanation and the report."""

import dataclasses
import functools
from typing import Any

import numpy as np

from fsreg.api.arguments import Call
from fsreg.api.results import Explanation, Report
from fsreg.data.dataset import Dataset, Matrix
from fsreg.errors import FsregError
from fsreg.evaluation.attribution import attribution
from fsreg.evaluation.run import train
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome, search
from fsreg.search.workspace import Workspace


def effects(
    model: SavedModel, names: tuple[str, ...], data: Dataset, features: Matrix | None = None
) -> dict[str, Any]:
    """`feature_importances_` and a linear model's `coef_` and `intercept_`, in scikit-learn's shapes.

    `names` are all the features, of which the model may read only some. `features` are their values in `data`.
    """
    if features is None or model.featuriser.names != names:
        features = model.featuriser.transform(data.X)
    found, position = attribution(model, features), {name: i for i, name in enumerate(names)}

    def padded(values: np.ndarray) -> np.ndarray:
        whole = np.zeros((values.shape[1], len(names)))
        whole[:, [position[name] for name in model.featuriser.names]] = values.T
        return whole

    importances = np.linalg.norm(padded(found.importance), axis=0)
    attributes = {"feature_importances_": importances / (importances.sum() or 1)}
    if found.coefficients is None or found.intercept is None:
        return attributes
    is_flat = model.task.n_outputs == 1 and model.task.estimator_type != "classifier"
    rows: Any = 0 if is_flat else slice(None)
    return attributes | {"coef_": padded(found.coefficients)[rows], "intercept_": found.intercept[rows]}


def explanation(model: SavedModel, call: Call, refits: int | str, top: int) -> Explanation:
    from fsreg.evaluation.explanation import explain

    if refits != AUTO and not (isinstance(refits, int | np.integer) and refits >= 0):
        raise FsregError(f'refits={refits!r} must be "auto" or a whole number from 0 up.')
    if not isinstance(top, int | np.integer) or top < 1:
        raise FsregError(f"top={top!r} must be a positive whole number.")
    model = dataclasses.replace(model, settings=call.files.restored(model.settings))
    data = call.data
    if not data.is_text and not hasattr(data.X, "iloc") and len(data.names) == len(model.featuriser.columns):
        data = dataclasses.replace(data, names=model.featuriser.columns)
    return Explanation(explain(model, data, refits, top, monitor=call.monitor, knowledge_of=call.knowledge))


def report(outcome: Outcome, call: Call) -> Report:
    """The result of `fsreg train`, in which the search on all the training rows is not repeated."""
    from fsreg.evaluation import diagnostics
    from fsreg.evaluation.summary import summary
    from fsreg.reports.html import model_plots

    data, settings, _ = call.inputs()
    # A `RandomState` would give another seed now than it did in `fit`.
    settings = dataclasses.replace(settings, seed=outcome.model.settings["seed"])
    n_rows = len(data) if data.is_test is None else int(np.sum(~data.is_test))
    run = train(
        data, settings, call.monitor, functools.partial(_search_unless_done, outcome, n_rows), call.knowledge
    )
    if any(trial.uses_prior for trial in (outcome.best, *outcome.trials)):
        # The sources report their coverage only once they have been asked.
        run.space.prior(run.space.knowledge.mixes()[0], run.space.everything)
    details = diagnostics.of_run(run) | model_plots(outcome.model, run.space.data, outcome.trials)
    return Report.of(call.files.hidden(summary(run)), details)


def _search_unless_done(done: Outcome, n_rows: int, space: Workspace, monitor: Monitor) -> Outcome:
    return done if len(space.data) == n_rows else search(space, monitor)
