"""Choosing columns by patterns such as `clin_*`, for blocks, covariates and ignored columns."""

import dataclasses
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fsreg.data.configs import listed
from fsreg.data.dataset import Dataset
from fsreg.data.reading.cells import examples, require_column
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

#: The block of the features that no pattern matches.
OTHER = "other"
_SEPARATORS = "_.-:| "


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def matching(pattern: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that fit a pattern, in which `*` is any text and `?` is one character.

    Brackets are ordinary characters, since column names often hold them.

    >>> matching("dose [*]", ["dose [mg]", "dose m", "age"])
    ['dose [mg]']
    """
    expression = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.S)
    return [column for column in columns if expression.fullmatch(column)]


def select(
    entries: Sequence[str], columns: Sequence[str], key: str, place: str, spared: Sequence[str] = ()
) -> list[str]:
    """Return the columns that these names and patterns stand for. No pattern matches a column in `spared`.

    >>> select(["age", "clin_*"], ["clin_a", "clin_y", "age", "TP53"], "data.ignore", "X", ["clin_y"])
    ['age', 'clin_a']
    """
    chosen = []
    for entry in entries:
        if is_pattern(entry) and entry not in columns:
            found = [column for column in matching(entry, columns) if column and column not in spared]
            if not found:
                raise _no_match(entry, columns, key, place)
            chosen += found
        else:
            chosen.append(require_column(entry, columns, key, place))
    return list(dict.fromkeys(chosen))


def configured_columns(
    config: Any, key: str, columns: Sequence[str], spared: Sequence[str] = ()
) -> list[str]:
    """Return the columns that the option `data.<key>` lists by name or by pattern."""
    return select(listed(getattr(config, key)), columns, f"data.{key}", config.file, spared)


def block_name(pattern: str) -> str:
    """Return the name by which reports and `preprocess.blocks` know a pattern's block.

    >>> block_name("*_rnaseq"), block_name("CNV_*"), block_name("*")
    ('rnaseq', 'CNV', 'other')
    """
    return re.sub(r"[\W_]+", "_", pattern).strip("_") or OTHER


def block_columns(patterns: Sequence[str], columns: Sequence[str]) -> dict[str, list[str]]:
    """Return each block's columns, by its name. A column belongs to the first pattern that it fits."""
    blocks: dict[str, list[str]] = {}
    left = list(columns)
    for pattern in patterns:
        found = set(matching(pattern, left))
        blocks.setdefault(block_name(pattern), []).extend(column for column in left if column in found)
        left = [column for column in left if column not in found]
    return blocks


def require_blocks(patterns: Sequence[str], columns: Sequence[str], place: str) -> None:
    """Refuse patterns that would leave a block empty, or give two blocks one name."""
    names = [block_name(pattern) for pattern in patterns]
    blocks = block_columns(patterns, columns)
    for pattern, name in zip(patterns, names, strict=True):
        if names.count(name) > 1:
            raise FsregError(f"Two blocks would both be called {name!r}. Change or remove {pattern!r}.")
        if blocks[name]:
            continue
        if matching(pattern, columns):
            raise FsregError(
                f"Earlier patterns in data.blocks take every column that fits {pattern!r}. Put it first."
            )
        if re.search(r"\.(csv|tsv|txt|xlsx|parquet)(\.gz)?$", pattern) and not is_pattern(pattern):
            raise FsregError(
                f"data.blocks takes patterns. For files, write 'data.block_paths=[{','.join(patterns)}]'."
            )
        raise _no_match(pattern, columns, "data.blocks", place)


def with_layout(data: Dataset, covariates: Sequence[str], blocks: Sequence[str], place: str) -> Dataset:
    """Record the covariates' names and the blocks' patterns in the data, and in the options that a model saves."""
    if lost := [name for name in covariates if name not in data.names]:
        raise FsregError(f"data.covariates names {examples(lost)}, which is not among the features.")
    if blocks:
        features = [name for name in data.names if name not in covariates]
        require_blocks(blocks, features, place)
        sizes = {name: len(columns) for name, columns in block_columns([*blocks, "*"], features).items()}
        logger.info("Blocks: %s.", ", ".join(f"{name} ({n:,} columns)" for name, n in sizes.items() if n))
    settled = {key: list(value) for key, value in (("covariates", covariates), ("blocks", blocks)) if value}
    return dataclasses.replace(
        data, covariates=tuple(covariates), blocks=tuple(blocks), settled=data.settled | settled
    )


def with_text(data: Dataset, columns: Sequence[str]) -> Dataset:
    """Record which columns of a table hold documents, in the data and in the options that a model saves."""
    if not columns:
        return data
    return dataclasses.replace(data, text=tuple(columns), settled=data.settled | {"text": list(columns)})


def require_apart(text: Sequence[str], others: Mapping[str, Iterable[str | None]]) -> None:
    """Refuse a column of documents that another key names too. `others` has the columns of each such key."""
    for key, columns in others.items():
        if both := [name for name in columns if name in text]:
            raise FsregError(f"data.text and {key} both name {examples(both)}. Change one.")


def stems(patterns: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Map each column to its name without its block's suffix or prefix, where a separator sets that off.

    >>> stems(["*_rnaseq", "cnv.*", "cg*"], ["ESR1_rnaseq", "cnv.ESR1", "cg0001", "age"])
    {'ESR1_rnaseq': 'ESR1', 'cnv.ESR1': 'ESR1'}
    """
    blocks = block_columns(patterns, columns)
    found: dict[str, str] = {}
    for pattern in patterns:
        prefix, star, suffix = pattern.partition("*")
        if not star or is_pattern(prefix + suffix):
            continue
        start = len(prefix) if prefix.endswith(tuple(_SEPARATORS)) else 0
        cut = len(suffix) if suffix.startswith(tuple(_SEPARATORS)) else 0
        if start or cut:
            found |= {column: column[start : len(column) - cut] for column in blocks[block_name(pattern)]}
    return found


def _no_match(pattern: str, columns: Sequence[str], key: str, place: str) -> FsregError:
    lowered = set(matching(pattern.lower(), [column.lower() for column in columns]))
    if alike := [
        column for column in columns if column.lower() in lowered and not matching(pattern, [column])
    ]:
        advice = f"It has {examples(alike, 3)}, but letter case counts in a pattern."
    elif not is_pattern(pattern) and matching(f"*{pattern}", columns):
        advice = f"Write '*{pattern}' for the columns that end so."
    else:
        advice = f"Its columns are {examples(filter(None, columns))}."
    return FsregError(f"No feature of {place} fits the pattern {pattern!r} of {key}. {advice}")
