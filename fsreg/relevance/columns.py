"""Deciding what each column of a table of results is, and reading its values."""

import dataclasses

import numpy as np
from scipy import special

from fsreg.data.configs import listed
from fsreg.data.patterns import select
from fsreg.data.reading.cells import NOT_AVAILABLE, examples, numbers
from fsreg.errors import FsregError
from fsreg.priors.relevance import Column
from fsreg.relevance.programs import GENERIC, RATIO, Program, named
from fsreg.side.configs import RelevanceConfig
from fsreg.side.coverage import Coverage
from fsreg.side.feature_table import FeatureTable
from fsreg.side.headings import mostly_words

# A text column holds names or descriptions if most of its cells differ, and it has more values than this.
FEW_CLASSES = 10


def read_columns(
    table: FeatureTable, program: Program, config: RelevanceConfig, coverage: Coverage
) -> list[Column]:
    """Return the columns to use, with one value for each of the table's rows."""
    table = _without_bounds(table)
    asked, effects, ignored, forced = (
        select(listed(getattr(config, key)), list(table.columns), f"side.{key}", table.path)
        for key in ("columns", "effects", "ignore", "categorical")
    )
    texts = {name for name in table.columns if mostly_words(table.columns[name], table.decimal)} | set(forced)
    if words := [name for name in effects if name in texts]:
        raise FsregError(f"side.effects names {examples(words)}, and in {table.path} that is not numbers.")
    numeric = [name for name in table.columns if name not in texts and name not in ignored]
    usual = [
        name
        for name in (*named(program.size, numeric), *named(program.statistic, numeric))
        if (not asked or name in asked) and _is_effect(table, name, program)
    ]
    chosen = asked or [
        name
        for name in table.columns
        if name in forced
        or not (named(program.unused, [name]) or (name in texts and _holds_names(table, name)))
    ]
    if config.effects is None:
        effects = usual
    elif not asked and program is not GENERIC:
        # As a score, a signed column would put its strongest features at both ends.
        chosen = [name for name in chosen if name not in usual]
    columns = [
        _effect(table, name, coverage)
        if name in effects
        else _classes(table, name)
        if name in texts
        else Column(name, "score", _numbers(table, name))
        for name in table.columns
        if (name in chosen or name in effects) and name not in ignored
    ]
    is_default = program is not GENERIC and not asked and config.effects is None
    return [*columns, *_signed_statistic(columns, program)] if is_default else columns


def _without_bounds(table: FeatureTable) -> FeatureTable:
    """Read a p-value such as `<0.001` as its bound."""

    def plain(cells: np.ndarray) -> np.ndarray:
        bare = np.array([cell.lstrip("<> ") for cell in cells], dtype=object)
        bounds = bare != cells
        is_numeric = bounds.any() and not numbers(bare, table.decimal)[1].any()
        # Classes such as <50 and >50 differ only in that sign.
        return bare if is_numeric and len(set(bare[bounds])) == len(set(cells[bounds])) else cells

    return dataclasses.replace(table, columns={name: plain(cells) for name, cells in table.columns.items()})


def _holds_names(table: FeatureTable, name: str) -> bool:
    cells = [cell for cell in table.columns[name] if cell not in NOT_AVAILABLE]
    return len(set(cells)) > max(len(cells) / 2, FEW_CLASSES)


def _is_effect(table: FeatureTable, name: str, program: Program) -> bool:
    """Judge a column that is named like an effect. DESeq2's `stat`, for one, has no sign after a likelihood test."""
    is_size = program is not GENERIC and bool(named(program.size, [name]))
    is_ratio = bool(RATIO.fullmatch(name)) and "log" not in name.lower()
    return is_size or is_ratio or bool((_numbers(table, name) < 0).any())


def _numbers(table: FeatureTable, name: str) -> np.ndarray:
    values, words = numbers(table.columns[name], table.decimal)
    table.refuse(name, words, "Fix the cell, or add the column to side.ignore or side.categorical")
    return _finite(values)


def _finite(values: np.ndarray) -> np.ndarray:
    """Put infinities, such as -log p of an underflow, just beyond the other values."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.full(len(values), np.nan)
    margin = 0.01 * (np.ptp(finite) or 1.0)
    return np.clip(values, finite.min() - margin, finite.max() + margin)


def _effect(table: FeatureTable, name: str, coverage: Coverage) -> Column:
    values = _numbers(table, name)
    if (values < 0).any():
        return Column(name, "effect", values)
    if RATIO.fullmatch(name) and "log" not in name.lower():
        with np.errstate(divide="ignore"):
            return Column(f"log {name}", "effect", _finite(np.log(values)))
    coverage.warn(
        f"the effect {name!r} has no negative value. If it is a ratio, give its logarithm. "
        "If it has no sign, leave it out of side.effects."
    )
    return Column(name, "effect", values)


def _classes(table: FeatureTable, name: str) -> Column:
    levels = sorted(set(table.columns[name]) - NOT_AVAILABLE)
    codes = {level: float(code) for code, level in enumerate(levels)}
    return Column(
        name, "class", np.array([codes.get(cell, np.nan) for cell in table.columns[name]]), tuple(levels)
    )


def _signed_statistic(columns: list[Column], program: Program) -> list[Column]:
    """Make a z from the p-value and the effect's sign, if the file has none. A size alone ignores its own noise."""
    effects = [column for column in columns if column.kind == "effect"]
    p_values = [
        column for column in columns if named(program.p_value, [column.name]) and "LOG" not in column.name
    ]
    if len(effects) != 1 or not p_values or named(program.statistic, [effects[0].name]):
        return []
    size = -special.ndtri(np.clip(p_values[0].values, 1e-300, 1) / 2)
    return [Column(f"z from {p_values[0].name}", "effect", np.sign(effects[0].values) * size)]
