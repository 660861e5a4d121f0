"""Turns the arguments of a Python call into the data, settings and side-information of a search."""

import contextlib
import dataclasses
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.utils import check_random_state

from fsreg.api import rows
from fsreg.api.files import TemporaryFiles
from fsreg.api.options import joined
from fsreg.api.sources import sources_of, with_sources
from fsreg.data.dataset import Dataset
from fsreg.errors import FsregError, warn
from fsreg.evaluation.run import with_task
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.settings import Settings
from fsreg.side.configs import EncoderConfig
from fsreg.tasks.labelled import labelled


@dataclass(frozen=True)
class Call:
    """The checked arguments of one call."""

    #: All the rows, with or without a label.
    data: Dataset
    settings: Settings
    monitor: Monitor
    files: TemporaryFiles
    #: The `data.*` options and `evaluation.by`.
    data_options: dict[str, Any]
    #: The vectors and graphs that were given in memory, by their place among the sources.
    in_memory: dict[int, Any]

    def knowledge(self, settings: Settings, data: Dataset) -> Knowledge:
        """The sources of side-information. Only an encoder is so slow that it uses the cache."""
        cache = any(isinstance(config, EncoderConfig) for config in settings.side.parts())
        return Knowledge.of(settings, data, cache, given=sources_of(self.in_memory, data))

    def inputs(self) -> tuple[Dataset, Settings, Knowledge]:
        """The labelled rows, the settings with `task=auto` resolved, and the side-information."""
        data = labelled(self.data, self.settings.task)
        if len(data) < len(self.data) and not data.is_text:
            count = len(self.data) - len(data)
            warn(f"{count:,} of {len(self.data):,} rows have no label in y, and count as unlabelled.")
        settings = with_task(self.settings, data)
        return data, settings, self.knowledge(settings, data)


@contextlib.contextmanager
def call(
    X: Any,
    y: Any,
    side: Any = None,
    options: Mapping[str, Any] | None = None,
    *,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **by_row: Any,
) -> Iterator[Call]:
    """The arguments are those of `FSRegClassifier` and its `fit`. Temporary files last until the block ends."""
    keys = joined(options, seed=_seed(random_state), n_jobs=n_jobs)
    with TemporaryFiles() as files, _monitored(keys, keys.pop("n_jobs", None), verbose) as monitor:
        data_options = files.written(
            {key: keys.pop(key) for key in list(keys) if key.split(".")[0] == "data"}
        )
        data_options["evaluation.by"] = keys.get("evaluation.by")
        data = rows.dataset(X, y, data_options, **by_row)
        keys, in_memory = with_sources(keys, side, data)
        keys = files.written(keys)
        if isinstance(weights := keys.get("class_weight"), Mapping) and data.y is not None:
            # The settings name classes by their text. Look them up as Python does, where 1, 1.0 and True are equal.
            text = {label: str(label) for label in data.y.ravel().tolist()}
            keys["class_weight"] = {text.get(label, label): weight for label, weight in weights.items()}
        yield Call(data, Settings.from_options(keys), monitor, files, data_options, in_memory)


def inputs(*arguments: Any, **keywords: Any) -> tuple[Dataset, Settings, Knowledge]:
    """`Call.inputs`, for the arguments of a `call` that needs no temporary file."""
    with call(*arguments, **keywords) as checked:
        return checked.inputs()


@contextlib.contextmanager
def _monitored(options: Mapping[str, Any], n_jobs: int | None, verbose: bool) -> Iterator[Monitor]:
    logger = options.get("trainer.logger")
    if (logger is True or isinstance(logger, str)) and not options.get("trainer.default_root_dir"):
        raise FsregError(
            "trainer.logger needs a folder to write into. Add the option trainer.default_root_dir."
        )
    if not verbose:
        yield Monitor(n_jobs=n_jobs)
        return
    from fsreg.reports.progress import monitored

    with monitored(None) as monitor:
        yield dataclasses.replace(monitor, n_jobs=n_jobs)


def _seed(random_state: Any) -> int | None:
    if random_state is None:
        return None
    is_number = isinstance(random_state, numbers.Integral)
    return int(random_state if is_number else check_random_state(random_state).randint(2**31))
