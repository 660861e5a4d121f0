"""`side=study`: an earlier run's model says which features matter, and in which direction."""

import functools
from typing import Any

import numpy as np

from fsreg.data.configs import listed
from fsreg.data.dataset import Dataset
from fsreg.data.patterns import matching, stems
from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError
from fsreg.inference import storage
from fsreg.inference.model import SavedModel
from fsreg.priors.relevance import Column, Relevance
from fsreg.relevance.combining import mean_effect
from fsreg.relevance.direction import position, sign_between
from fsreg.relevance.effects import standardised_effects
from fsreg.relevance.overlap import report_overlap
from fsreg.side.configs import StudyConfig
from fsreg.side.info import SideInfo
from fsreg.side.named import NamedSource


class StudySource(NamedSource[StudyConfig]):
    #: The present study's sorted labels, if it has two.
    _classes: tuple[Any, ...] = ()

    @functools.cached_property
    def model(self) -> SavedModel:
        if not self.config.path:
            raise FsregError("side=study needs the folder of an earlier run: add side.path=RUN.")
        return storage.load(self.config.path)

    def attach(self, data: Dataset) -> None:
        super().attach(data)
        if data.y is not None and data.y.ndim == 1 and len(labels := set(data.y.tolist())) == 2:
            self._classes = tuple(sorted(labels))
        report_overlap(self.model, data, self.coverage)

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        labels, features = self._labels()
        links = self.match(names, labels)
        columns = [
            Column(name, "effect", mean_effect(links, effects[features]))
            for name, effects in self._effects.items()
        ]
        if not any(np.nan_to_num(column.values).any() for column in columns):
            raise FsregError(
                f"The model in {self.coverage.where} uses none of these features. Name another run."
            )
        form = Relevance(tuple(columns))
        return SideInfo(form.described(), other={"relevance": form})

    def _labels(self) -> tuple[list[str], list[int]]:
        """List the names under which the earlier features can be found, and the feature behind each."""
        featuriser = self.model.featuriser
        # Covariates were not penalised, so their weights do not compare with the others.
        patterns = listed(getattr(self.model.data, "covariates", None))
        free = featuriser.mask(
            column for pattern in patterns for column in matching(pattern, featuriser.columns)
        )
        position = {name: i for i, name in enumerate(featuriser.names) if not free[i]}
        short = stems(featuriser.blocks, list(position))
        pairs = [
            *position.items(),
            *((stem, position[name]) for name, stem in short.items() if stem not in position),
        ]
        return [label for label, _ in pairs], [feature for _, feature in pairs]

    @functools.cached_property
    def _effects(self) -> dict[str, np.ndarray]:
        """The earlier effects by column name, with the sign that they have for the present target."""
        task, effects = self.model.task, standardised_effects(self.model)
        if task.n_outputs == 1:
            return {"earlier effect": self._sign(task.classes) * effects[:, 0]}
        outputs = task.classes or task.output_names
        first, second = [position(label, outputs) for label in self._classes] or (None, None)
        if first is not None and second is not None:
            return {"earlier effect": effects[:, second] - effects[:, first]}
        return {f"earlier effect on {name}": column for name, column in zip(outputs, effects.T, strict=True)}

    def _sign(self, classes: list[Any]) -> int:
        """Orient the effects by the classes' names. The fit learns their overall sign too, so a doubt costs nothing."""
        sign = sign_between(classes, self._classes)
        target = f"the class {self._classes[1]!r}" if self._classes else "a higher target"
        if classes and sign:
            self.coverage.note(f"its class {classes[sign > 0]!r} is taken to go with {target}.")
        elif classes:
            self.coverage.note(
                f"which of its classes {examples(classes)} goes with {target} is learned in the fit."
            )
        return sign or 1
