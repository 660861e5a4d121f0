"""Reading Newick without recursion, so that a tree may be of any depth.

TreeSwift misreads quoted labels, and DendroPy and `newick` recurse, so none of them is used.
"""

import math
import re
from dataclasses import dataclass, field
from typing import NoReturn

from fsreg import FsregError

TOKEN = re.compile(
    r"""(?P<skip>\s+|\[(?:[^][]|\[[^][]*])*])
    |(?P<mark>[(),:;])
    |(?P<quoted>'(?:[^']|'')*'|"[^"]*")
    |(?P<plain>[^][(),:;'"\s][^][(),:;\n\t]*)
    |(?P<stray>.)""",
    re.VERBOSE,
)


@dataclass
class Nodes:
    """The root is node 0, and a parent comes before its children."""

    parents: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    #: Of the branch above each node; NaN where the file gives none.
    lengths: list[float] = field(default_factory=list)

    def add(self, parent: int) -> int:
        self.parents.append(parent)
        self.labels.append("")
        self.lengths.append(math.nan)
        return len(self.parents) - 1


def parse(text: str, path: str) -> Nodes:
    """Comments, NHX among them, are skipped. Underscores stay as they are."""

    def refuse(at: int, fault: str) -> NoReturn:
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        raise FsregError(f"{path}, line {line}, character {column}: {fault}")

    nodes = Nodes()
    # `last` is the mark before this token, or else says that a label or a length was.
    node, last = nodes.add(-1), "start"
    for token in TOKEN.finditer(text):
        kind, word, at = token.lastgroup, token[0].strip(), token.start()
        if kind == "skip":
            continue
        if last == ";":
            refuse(at, "more follows the tree's `;`. Keep one tree in the file, such as the consensus.")
        if last == "start" and word != "(":
            refuse(at, f"a Newick tree starts with `(`, not {word[:20]!r}. Save the tree alone, as Newick.")
        if kind == "stray":
            refuse(at, f"this {word} has no partner. Add one, or put the label in single quotes.")
        if last == ":" and kind != "mark":
            nodes.lengths[node], last = _number(word), "length"
            if not math.isfinite(nodes.lengths[node]):
                refuse(at, f"{word[:20]!r} is not a length. Put a label that has a colon in single quotes.")
        elif kind != "mark" and last in ("(", ",", ")"):
            nodes.labels[node], last = _unquoted(word) if kind == "quoted" else word, "label"
        elif word == "(" and last in ("start", "(", ","):
            node, last = nodes.add(node), word
        elif word == "," and node:
            node, last = nodes.add(nodes.parents[node]), word
        elif word == ")" and node:
            node, last = nodes.parents[node], word
        elif (word == ":" and last not in (":", "length")) or (word == ";" and not node):
            last = word
        else:
            refuse(at, f"{word[:20]!r} is out of place. Check the brackets, and quote labels that have ():,;")
    if last == "start":
        raise FsregError(f"{path} holds no tree.")
    if node:
        refuse(len(text.rstrip()), "the file ends before the tree does. Fetch or save it again.")
    return nodes


def _unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]).strip()


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan
