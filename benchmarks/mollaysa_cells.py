"""One cell of a table of Mollaysa et al. (2017): a recipe's search on one outer fold, kept on disk."""

import hashlib
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from corpora import data_file, word2vec
from recipes import settings_of

from fsreg.data.dataset import Dataset
from fsreg.evaluation.baseline import tuned
from fsreg.evaluation.baselines import FOR_CLASSES
from fsreg.evaluation.run import outer_splits
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import HeldOut, Monitor
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.labelled import labelled
from fsreg.training.problem import Fitted, Problem, Spec

RESULTS = Path(__file__).parents[1] / "outputs" / "benchmarks" / "mollaysa"

Result = dict[str, Any]
#: From the training rows and the test rows to the predicted labels, and what else is worth keeping.
Method = Callable[[Workspace, Any], tuple[Any, Result]]

# The settings that a workspace is made from.
ROW_KEYS = ("seed", "data", "side", "similarity", "preprocess", "class_weight", "evaluation")
_last_row: dict[str, tuple[Workspace, Dataset, int]] = {}


class KeepingWeights(Monitor):
    """On one validation split, the final fit repeats one that the search has made."""

    def held_out(
        self, spec: Spec, problem: Problem, doing: str, score: Callable[[Fitted], HeldOut]
    ) -> HeldOut:
        return score(self.fit(spec, problem, doing))


def network(space: Workspace, rows: Any) -> tuple[Any, Result]:
    monitor = KeepingWeights if len(space.folds) == 1 else Monitor
    with tempfile.TemporaryDirectory() as folder:
        outcome = search(space, monitor(folder=Path(folder)))
    return outcome.model.predict(rows), {
        "strength": outcome.best.strength,
        "validation": {trial.strength: trial.error for trial in outcome.trials},
        "steps": {trial.strength: trial.history[-1]["step"] for trial in outcome.trials if trial.history},
        # A refit on all rows has no validation error.
        "curve": [(point["step"], point.get("stopping_loss")) for point in outcome.fitted.history],
        "steps_per_epoch": len(space.splits.validation.train) / space.settings.batch_size,
    }


def word_movers(space: Workspace, rows: Any) -> tuple[Any, Result]:
    result = tuned(next(baseline for baseline in FOR_CLASSES if baseline.name == "wmd"), space, rows)
    return result.task.decode(result.scores), {"chosen": result.chosen}


def files_of(keys: dict[str, str]) -> list[str]:
    if "corpus" not in keys:
        return []
    return [
        f"data.path={data_file('text/' + keys['corpus'] + '.tsv.gz')}",
        f"side.path={word2vec()}",
        f"preprocess.stop_words={data_file('text/smart_stopwords.txt')}",
    ]


def cell(words: Sequence[str], folds: int = 1, method: Method = network) -> list[Result]:
    """The results of `fsreg WORDS` on its first outer folds, or on its test set."""
    # Of two words with one key, the later holds.
    keys = dict(word.split("=", 1) for word in words)
    words = sorted(f"{key}={value}" for key, value in keys.items())
    results = [_on_fold(words, files_of(keys), 0, method)]
    return results + [
        _on_fold(words, files_of(keys), i, method) for i in range(1, min(folds, results[0]["folds"]))
    ]


def _rows(settings: Settings, fold: int) -> tuple[Workspace, Dataset, int]:
    """The fold's training rows, its test rows and the number of folds. A row's cells share its words and graph."""
    key = repr(
        [fold, settings.search.folds, settings.validation.share, *(getattr(settings, k) for k in ROW_KEYS)]
    )
    if key not in _last_row:
        _last_row.clear()
        data = labelled(settings.data.build(settings.seed), settings.task)
        parts = outer_splits(data, settings)[1]
        train, test = map(data.take, parts[fold])
        _last_row[key] = Workspace(train, settings, Knowledge.of(settings, data)), test, len(parts)
    space, test, folds = _last_row[key]
    space.settings = settings
    return space, test, folds


def _on_fold(words: list[str], files: list[str], fold: int, method: Method) -> Result:
    name = hashlib.sha256(repr((words, fold, method.__name__)).encode()).hexdigest()[:16]
    path = RESULTS / "cells" / f"{name}.json"
    if not path.exists():
        started, settings = time.process_time(), settings_of(*words, *files)
        space, test, folds = _rows(settings, fold)
        predicted, result = method(space, test.X)
        result |= {"words": words, "fold": fold, "folds": folds, "features": space.X.shape[1]}
        result |= {
            "seconds": time.process_time() - started,
            "wrong": (predicted != test.y).astype(int).tolist(),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_text(json.dumps(result))
        path.with_suffix(".draft").replace(path)
    return json.loads(path.read_text())
