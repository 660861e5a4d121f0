"""What `compare`, and an estimator's `report` and `explain`, return."""

import functools
import html
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fsreg.errors import FsregError
from fsreg.reports import wording
from fsreg.reports.comparison import REPORT, RESULT
from fsreg.reports.files import write_json, write_text
from fsreg.reports.findings import findings

if TYPE_CHECKING:
    import pandas as pd

    from fsreg.evaluation import explanation


class _Result(dict[str, Any]):
    """A dict with the content of `result.json`, which also has the page `report.html`."""

    def _page(self) -> str:
        raise NotImplementedError

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write `result.json` and `report.html`, and return their folder.

        Parameters
        ----------
        folder : str or path
            It is created if it does not exist.
        overwrite : bool, default=False
            Replace files of those names instead of raising an error.
        """
        folder = _made(folder, () if overwrite else (RESULT, REPORT))
        write_text(folder / REPORT, self._page())
        write_json(folder / RESULT, self)
        return folder


class Comparison(_Result):
    """What `compare` returns: a dict with the content of `result.json`, which prints as the verdict."""

    @property
    def verdict(self) -> str:
        """`helps`, `no evidence` or `hurts`."""
        return str(self["verdict"])

    def __repr__(self) -> str:
        return "\n".join(wording.verdict(self))

    def _page(self) -> str:
        from fsreg.reports.html import comparison_page

        return comparison_page(self)


class Report(_Result):
    """A dict with the content of `result.json`. It prints as a summary, and a notebook shows `report.html`."""

    #: What the page shows beyond `result.json`.
    _details: dict[str, Any]

    @classmethod
    def of(cls, result: dict[str, Any], details: dict[str, Any]) -> "Report":
        report = cls(result)
        report._details = details
        return report

    def __repr__(self) -> str:
        return "\n".join(findings(self))

    def _page(self) -> str:
        from fsreg.reports.html import training_page

        return training_page(self | self._details)

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles do not reach the notebook.
        return f'<iframe srcdoc="{html.escape(self._page())}" sandbox width="100%" height="800"></iframe>'


class Explanation:
    """The rankings of `fsreg explain`. It prints as the leading rows of each.

    Attributes
    ----------
    features : DataFrame
        The table `features.csv`: a row for each feature and class or target, the most important first.
    sets : DataFrame or None
        The table `sets.csv`, if the side-information has sets.
    contributions : DataFrame
        The table `contributions.csv`: for each row, the features that move its score most.
    """

    def __init__(self, found: "explanation.Explanation") -> None:
        self._found = found
        self.features = self._table("feature", found.features)
        self.sets = None if found.sets is None else self._table("set", found.sets)

    @functools.cached_property
    def contributions(self) -> "pd.DataFrame":
        import pandas as pd

        header, *rows = self._found.contribution_rows()
        return pd.DataFrame(rows, columns=header)

    def _table(self, kind: str, ranking: "explanation.Ranking") -> "pd.DataFrame":
        import pandas as pd

        task, names = self._found.task, np.array(ranking.names, dtype=object)
        stability = {} if ranking.stability is None else {"stability": ranking.stability}
        columns = {"importance": ranking.importance} | stability | ranking.columns
        parts = []
        for j, output in enumerate(task.output_names):
            order = ranking.order(j)
            heads = {task.output_noun: output, "rank": np.arange(len(order)) + 1, kind: names[order]}
            parts.append(pd.DataFrame(heads | {name: values[order, j] for name, values in columns.items()}))
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        from fsreg.reports.explanation import notes

        tables = (table for table in (self.features, self.sets) if table is not None)
        leading = (table[table["rank"] <= 5].to_string(index=False, max_rows=30) for table in tables)
        return "\n\n".join([*leading, "\n".join(notes(self._found))])

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the tables and their plots as `fsreg explain` does, and return their folder.

        Parameters
        ----------
        folder : str or path
            It is created if it does not exist.
        overwrite : bool, default=False
            Replace an earlier explanation instead of raising an error.
        """
        from fsreg.reports.explanation import PRODUCTS, write_explanation

        folder = _made(folder, () if overwrite else PRODUCTS)
        write_explanation(self._found, folder)
        return folder


def _made(folder: str | os.PathLike[str], protected: Iterable[str]) -> Path:
    for name in protected:
        if Path(folder, name).exists():
            raise FsregError(f"{folder} already holds {name}. Choose another, or pass overwrite=True.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder)
