"""Read a list of edges, with or without a header or weights."""

import array
import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsreg.data.reading.cells import clean, examples, folded, number, require_column, shortened
from fsreg.data.reading.files import kind_of, open_text
from fsreg.data.reading.records import Dialect, Table
from fsreg.data.reading.tables import open_table
from fsreg.errors import FsregError
from fsreg.side.configs import GraphConfig
from fsreg.side.headings import mostly_words, split_line

BIOGRID = [
    (f"{name} interactor a", f"{name} interactor b")
    for name in ("official symbol", "entrez gene", "systematic name")
]
ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    *(
        (f"{name}{a}", f"{name}{b}")
        for name in ("protein", "node", "gene", "feature", "word")
        for a, b in (("1", "2"), ("_1", "_2"), ("a", "b"), ("_a", "_b"))
    ),
    *BIOGRID,
    # STRING's web service, then its website.
    ("preferredname_a", "preferredname_b"),
    ("stringid_a", "stringid_b"),
    ("node1_string_id", "node2_string_id"),
]
SCORES = ("combined_score", "weight", "score", "similarity", "strength", "confidence", "correlation")
# If a file has several kinds of name, as BioGRID does, this many rows decide which kind the features have.
SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class EdgeList:
    nodes: list[str]
    #: Shape (edges, 2). Each end is an index into `nodes`.
    ends: np.ndarray
    weights: np.ndarray
    below_threshold: int
    #: A column that may hold the weights, and was not used.
    unused: str | None


def read_edge_list(config: GraphConfig, is_feature: Callable[[str], bool]) -> EdgeList:
    if kind_of(config.file) == ".sif" and not config.source and config.score in (None, "none"):
        return _read_sif(config)
    table = _open(config)
    first, second = _ends(config, table, is_feature)
    score, unused = _score(config, table, (first, second))
    least = -math.inf if config.threshold is None else config.threshold
    if score is None and config.threshold is not None:
        raise FsregError(f"side.threshold needs a column of scores in {table.path}. Name it with side.score.")

    nodes: dict[str, int] = {}
    ends, weights, below = array.array("i"), array.array("f"), 0
    for row, cells in table.records():
        a, b = nodes.setdefault(cells[first], len(nodes)), nodes.setdefault(cells[second], len(nodes))
        weight = 1.0 if score is None else number(cells[score], table.decimal)
        if weight is not None and weight < least:
            below += 1
        elif weight is not None and 0 <= weight < 1e30:
            ends.extend((a, b))
            weights.append(weight)
        else:
            assert score is not None
            negative = weight is not None and weight < 0
            fault = (
                "is negative: drop such edges with side.threshold=0"
                if negative
                else "is not a weight: fix it"
            )
            raise FsregError(
                f"{table.path}, {table.unit} {row}: {shortened(cells[score])!r} {fault}, "
                "or ignore the weights with side.score=none."
            )
    if not nodes:
        raise FsregError(f"{table.path} holds no edges.")

    scaled = np.array(weights, dtype=np.float32)
    # STRING's downloads give its probabilities in thousandths.
    if score is not None and "protein1" in table.header and scaled.max(initial=0) > 1:
        scaled /= 1000
    return EdgeList(
        list(map(clean, nodes)), np.array(ends, dtype=np.int32).reshape(-1, 2), scaled, below, unused
    )


def _read_sif(config: GraphConfig) -> EdgeList:
    """Read Cytoscape's format. Each line is a node, then optionally a kind of interaction and its targets."""
    if config.threshold is not None:
        raise FsregError(f"{config.file} is a SIF file, which has no scores. Leave out side.threshold.")
    with open_text(config.file) as file:
        lines = [line.strip() for line in file if line.strip() and not line.startswith("#")]
    # As in Cytoscape, names may have spaces if the file has tabs.
    delimiter = next((mark for mark in "\t ;" if any(mark in line for line in lines)), ",")
    nodes: dict[str, int] = {}
    ends = []
    for line in lines:
        names = [name for name in split_line(line, delimiter) if name]
        # The second field is the kind of interaction, unless the tool that wrote the file left it out.
        indices = [nodes.setdefault(name, len(nodes)) for name in names[:1] + (names[2:] or names[1:])]
        ends += [(indices[0], target) for target in indices[1:]]
    if not ends:
        raise FsregError(f"{config.file} holds no edges.")
    return EdgeList(list(nodes), np.array(ends, dtype=np.int32), np.ones(len(ends), np.float32), 0, None)


def _heading(cell: str) -> str:
    return folded(cell.lstrip("#"))


def _open(config: GraphConfig) -> Table:
    """Open the table. An unrecognised header is read as an edge, which is harmless: its nodes match nothing."""
    named = [name for name in (config.source, config.target, config.score) if name and name != "none"]
    table = open_table(config.file, Dialect(expected=(*named, *itertools.chain(*ENDS))))
    header, headings = table.header, set(map(_heading, table.header))
    if len(header) < 2:
        raise FsregError(f"{table.path} has one column, but an edge has two ends. Give an edge on each line.")
    if len(header) > 3 and header[1:4] == [clean(cell) for cell in table.head[:3, 0]]:
        raise FsregError(f"{table.path} is a matrix. Give a list of edges: source, target, weight.")
    words_over_numbers = any(
        number(name, table.decimal) is None and len(cells) and not mostly_words(cells, table.decimal)
        for name, cells in list(zip(header, table.head.T, strict=True))[2:]
    )
    if named or not header[0] or words_over_numbers or any(headings.issuperset(pair) for pair in ENDS):
        return table
    return open_table(config.file, Dialect(header=False))


def _ends(config: GraphConfig, table: Table, is_feature: Callable[[str], bool]) -> tuple[int, int]:
    header, headings = table.header, list(map(_heading, table.header))
    if config.source and config.target:
        source = require_column(config.source, header, "side.source", table.path)
        return header.index(source), header.index(
            require_column(config.target, header, "side.target", table.path)
        )
    pairs = [(headings.index(a), headings.index(b)) for a, b in ENDS if a in headings and b in headings]
    if len(pairs) > 1:
        sample = [cells for _, cells in itertools.islice(table.records(), SAMPLE_ROWS)]
        return max(pairs, key=lambda pair: sum(is_feature(cells[i]) for cells in sample for i in pair))
    if pairs:
        return pairs[0]
    if kind_of(table.path) == ".sif" and len(header) == 3:
        return 0, 2
    # An unnamed first column numbers the rows.
    return (1, 2) if not header[0] and len(header) > 2 else (0, 1)


def _score(config: GraphConfig, table: Table, ends: tuple[int, int]) -> tuple[int | None, str | None]:
    """Return the index of the weights' column. If there is none, also name a column that may hold them."""
    header, headings = table.header, list(map(_heading, table.header))
    # BioGRID's scores are few, and each publication has its own scale.
    if config.score == "none" or (not config.score and BIOGRID[0][0] in headings):
        return None, None
    if config.score:
        return header.index(require_column(config.score, header, "side.score", table.path)), None
    others = [i for i, name in enumerate(header) if name and i not in ends]
    numeric = [i for i in others if not mostly_words(table.head[:, i], table.decimal)]
    if not table.dialect.header:
        if numeric == [2]:
            return 2, None
        with_digits = [i for i in others if re.search(r"\d", "".join(table.head[:, i]))]
        return None, f"column {with_digits[0] + 1}" if with_digits else None
    if known := [headings.index(name) for name in SCORES if name in headings]:
        return known[0], None
    return None, examples(header[i] for i in numeric) or None
