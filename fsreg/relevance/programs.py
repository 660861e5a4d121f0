"""Recognising the result files of common programs by their headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """What one program writes. Each text but `name` is a regular expression for the whole name of a column."""

    name: str
    #: The header has a match for each of these.
    marks: tuple[str, ...]
    p_value: str
    #: The signed size of the effect, and the signed test statistic.
    size: str
    statistic: str
    #: Columns that repeat the others, or say nothing about relevance.
    unused: str
    #: The column of names, where the program always calls it the same.
    id: str | None = None


_PLINK_P = "P|UNADJ|EMP1|(NEG_)?LOG10_(P|UNADJ)"
_PLINK_SIZE, _PLINK_STATISTIC = "OR|BETA", "STAT|T|[ZT](_OR_F)?_STAT"
_PLINK = {
    "p_value": _PLINK_P,
    "size": _PLINK_SIZE,
    "statistic": _PLINK_STATISTIC,
    "unused": f"(?!({_PLINK_P}|{_PLINK_SIZE}|{_PLINK_STATISTIC})$).*",
}


def _r_program(name: str, marks: tuple[str, ...], *columns: str) -> Program:
    """R users often tidy the names, as `P.Value` to `p_value`. So case does not count, and a space is any separator."""
    loose = [f"(?i){text.replace(' ', '[-_. ]?')}" for text in (*marks, *columns)]
    return Program(name, tuple(loose[: len(marks)]), *loose[len(marks) :])


PROGRAMS = (
    _r_program("limma", ("P Value", "adj P Val|Ave Expr"), "P Value", "log FC", "t", "adj P Val|B|F|CI [LR]"),
    _r_program(
        "DESeq2", ("base Mean", "log 2 Fold Change"), "p value", "log 2 Fold Change", "stat", "lfc SE|padj"
    ),
    _r_program("edgeR", ("log CPM", "P Value"), "P Value", "log FC.*", "", "FDR|FWER|F|LR|unshrunk log FC"),
    Program("PLINK 1.9", ("CHR", "SNP", _PLINK_P), id="SNP", **_PLINK),
    Program("PLINK 2", ("#CHROM", "ID", _PLINK_P), id="ID", **_PLINK),
)
#: Any other table. Its effects are known by the names that most programs give them.
GENERIC = Program(
    "",
    (),
    p_value=r"(?i)p([-_. ]?val(ue)?s?)?",
    size=r"(?i)((avg_)?log[2e]?[-_. ]?(fc|fold[-_. ]?changes?|or|hr)|beta|coef|effect|estimate)([-_. ].+)?"
    r"|or|hr|(odds|hazard)[-_. ]?ratio",
    statistic=r"(?i)[zt]([-_. ]?(score|stat|statistic|value))?([-_. ].+)?",
    unused="(?!)",
)
#: Names that tell a header from the rows around it.
USUAL_NAMES = ("P.Value", "pvalue", "logFC", "log2FoldChange")
RATIO = re.compile(r"(?i)(or|hr|rr|fc|fold[-_. ]?change|.*ratio)([-_. ].*)?")


def recognised(header: Sequence[str]) -> Program:
    """Return the program that writes this header, or `GENERIC`.

    >>> recognised(["", "logFC", "logCPM", "F", "PValue", "FDR"]).name
    'edgeR'
    """
    return next((each for each in PROGRAMS if all(named(mark, header) for mark in each.marks)), GENERIC)


def named(expression: str, columns: Sequence[str]) -> list[str]:
    """Return the columns whose whole name matches."""
    return [column for column in columns if column and re.fullmatch(expression, column)]
