"""Summarise a sweep's runs over their seeds, as a table in the terminal, two CSV files and a plot."""

import csv
import math
import os
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fsreg.reports import terminal
from fsreg.reports.files import as_cell, whole_file

TABLE, RUNS, PLOT = "sweep.csv", "sweep-runs.csv", "sweep.png"
SEED, SCORE = "seed", "validation_loss"
# The figures that the terminal shows where the runs have them. The files have all.
HEADLINES = {
    SCORE: "validation loss",
    "verdict": "verdict",
    "gain_over_no_prior": "gain over no prior",
    "nodes": "nodes",
    "test_error": "test error",
    "test_rmse": "test RMSE",
    "test_c_index": "test C",
    "test_average_precision": "test average precision",
    "error": "error",
    "rmse": "RMSE",
    "c_index": "C",
    "average_precision": "average precision",
}
# Validation losses cannot be compared between runs that differ in these keys.
INCOMPARABLE = ("data", "corpus", "experiment", "task", "metric", "class_weight")
MAX_LINES, MAX_PLOTTED_ROWS = 8, 40


class Entry(NamedTuple):
    folder: str
    #: The overrides, as they were typed.
    keys: dict[str, str]
    figures: dict[str, Any]
    #: Empty for a run that succeeded.
    error: str


@dataclass(frozen=True)
class Setting:
    """The runs that differ only in their seed."""

    values: tuple[str, ...]
    runs: list[Entry]

    @property
    def failed(self) -> list[Entry]:
        return [run for run in self.runs if run.error]

    def found(self, name: str) -> list[Any]:
        return [run.figures[name] for run in self.runs if run.figures.get(name) is not None]

    def mean(self, name: str) -> float | None:
        return statistics.fmean(found) if (found := self.found(name)) else None

    def spread(self, name: str) -> float | None:
        """The sample standard deviation."""
        found = self.found(name)
        return statistics.stdev(found) if len(found) > 1 and all(map(math.isfinite, found)) else None

    def tally(self, name: str) -> str:
        counts = Counter(self.found(name)).most_common()
        return "; ".join(text if len(counts) == 1 else f"{text} ({count})" for text, count in counts)


def figures_of(result: dict[str, Any]) -> dict[str, Any]:
    """Take a trained or pruned model's figures for the table, from its `result.json`."""
    parts = {part: result["metrics"].get(part, {}) for part in ("validation", "test")}
    figures = {f"{part}_{name}": value for part, its in parts.items() for name, value in its.items()}
    return figures | {name: result[name] for name in ("nodes", "bytes") if name in result}


def report(runs: Sequence[Entry], out: Path) -> None:
    every_key = dict.fromkeys(key for run in runs for key in run.keys)
    keys = [key for key in every_key if key != SEED and len({run.keys.get(key) for run in runs}) > 1]
    grouped: dict[tuple[str, ...], list[Entry]] = {}
    for run in runs:
        grouped.setdefault(tuple(run.keys.get(key, "") for key in keys), []).append(run)
    settings = [Setting(*item) for item in grouped.items()]
    # Whether each figure is text.
    names = {name: isinstance(value, str) for run in runs for name, value in run.figures.items()}
    _write_runs(out / RUNS, runs, keys + [SEED] * (SEED in every_key), names)
    _write_settings(out / TABLE, settings, keys, names)
    labels = _labels(settings)
    (out / PLOT).unlink(missing_ok=True)
    if plotted := [name for name in HEADLINES if names.get(name) is False]:
        _plot(out / PLOT, settings, labels, keys, plotted)
    _show(settings, labels, keys, names)
    terminal.console.print(f"{TABLE}{f', {PLOT}' * bool(plotted)} and {RUNS} are in {out}")


def _write(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with whole_file(path) as file:
        csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in rows)


def _write_runs(path: Path, runs: Sequence[Entry], keys: list[str], names: dict[str, bool]) -> None:
    rows = ([*map(run.keys.get, keys), *map(run.figures.get, names), run.error, run.folder] for run in runs)
    _write(path, [[*keys, *names, "failure", "folder"], *rows])


def _write_settings(path: Path, settings: list[Setting], keys: list[str], names: dict[str, bool]) -> None:
    def cells(setting: Setting) -> dict[str, Any]:
        row: dict[str, Any] = {"runs": len(setting.runs), "failed": len(setting.failed)}
        for name, is_text in names.items():
            if is_text:
                row[name] = setting.tally(name)
            else:
                row |= {f"{name}_mean": setting.mean(name), f"{name}_std": setting.spread(name)}
        return row | {"failure": " | ".join(dict.fromkeys(run.error for run in setting.failed))}

    rows = ([*setting.values, *cells(setting).values()] for setting in settings)
    _write(path, [[*keys, *cells(settings[0])], *rows])


def _labels(settings: list[Setting]) -> list[list[str]]:
    """Shorten each setting's values: drop a folder that all share, and round long numbers."""
    columns = []
    for values in zip(*(setting.values for setting in settings), strict=True):
        column = list(values)
        if all(Path(value).is_absolute() for value in values):
            shared = os.path.commonpath([Path(value).parent for value in values])
            column = [str(Path(value).relative_to(shared)) for value in values]
        rounded = [
            value if _number(value) is None or len(value) < 10 else f"{float(value):.4g}" for value in column
        ]
        columns.append(rounded if len(set(rounded)) == len(set(column)) else column)
    return [[column[i] for column in columns] for i in range(len(settings))]


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _show(settings: list[Setting], labels: list[list[str]], keys: list[str], names: dict[str, bool]) -> None:
    def cell(setting: Setting, name: str) -> str:
        if names[name]:
            return setting.tally(name) or "-"
        kind, spread = "error" if name.endswith("error") else "", setting.spread(name)
        mean = terminal.figure(kind, setting.mean(name))
        if spread is None:
            return mean
        return f"{mean} ± {spread:.2%}" if kind else f"{mean} ± {float(f'{spread:.2g}'):g}"

    def count(setting: Setting) -> str:
        return f"{len(setting.runs)}" + f" ({len(setting.failed)} failed)" * bool(setting.failed)

    scored = [setting for setting in settings if setting.found(SCORE) and not setting.failed]
    comparable = len(scored) > 1 and not any(key.partition(".")[0] in INCOMPARABLE for key in keys)
    best = min(scored, key=lambda setting: setting.mean(SCORE) or 0) if comparable else None
    shown = [name for name in HEADLINES if name in names]
    rows = (
        ["*" * (setting is best), *label, count(setting), *(cell(setting, name) for name in shown)]
        for setting, label in zip(settings, labels, strict=True)
    )
    has_spread = any(
        not names[name] and setting.spread(name) is not None for setting in settings for name in shown
    )
    remarks = ["mean ± standard deviation over seeds"] * has_spread + ["* least validation loss"] * comparable
    terminal.console.print("\n== The sweep ==" + f"\n{'; '.join(remarks)}" * bool(remarks))
    terminal.show(terminal.table(["", *keys, "runs", *(HEADLINES[name] for name in shown)], rows))


def _plot(
    path: Path, settings: list[Setting], labels: list[list[str]], keys: list[str], names: list[str]
) -> None:
    """Plot curves along a numeric key if there would be few curves. Otherwise plot a row for each setting."""
    from fsreg.reports import sweep_plots

    def described(label: Sequence[str], without: int = -1) -> str:
        return ", ".join(value for i, value in enumerate(label) if i != without)

    def panels(places: dict[int, Any]) -> dict[str, list[tuple[Any, list[float]]]]:
        return {
            HEADLINES[name]: [(at, settings[i].found(name)) for i, at in places.items()] for name in names
        }

    for k in sorted(range(len(keys)), key=lambda k: -len({setting.values[k] for setting in settings})):
        xs, lines = (
            [_number(setting.values[k]) for setting in settings],
            [described(its, k) for its in labels],
        )
        if None not in xs and len(set(xs)) > 2 and len(set(lines)) <= MAX_LINES:
            places = dict(enumerate(zip(lines, xs, strict=True)))
            sweep_plots.curves(path, panels(places), keys[k], described(keys, k))
            return
    order, title = list(range(len(settings))), described(keys)
    if len(order) > MAX_PLOTTED_ROWS:
        order.sort(key=lambda i: math.inf if (mean := settings[i].mean(names[0])) is None else mean)
        title += f": the {MAX_PLOTTED_ROWS} of {len(order)} with the least {HEADLINES[names[0]]}"
    sweep_plots.rows(
        path, panels({i: described(labels[i]) or "all runs" for i in order[:MAX_PLOTTED_ROWS]}), title
    )
