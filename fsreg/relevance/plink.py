"""What is particular to PLINK's results: several tests for a variant, and effects that belong to one allele."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from fsreg.side.feature_table import FeatureTable

if TYPE_CHECKING:
    import pandas as pd

# The tests of the variant itself, the preferred one first. The other rows are about covariates and interactions.
TESTS = ("ADD", "TREND", "ALLELIC", "DOM", "REC", "HET", "HOM")
# As `--recode A` and `--export A` name a column: the variant, then the allele that is counted.
_COUNTED = re.compile(r"(.+)_([ACGT]+|[DI12])(?:\(/.+\))?")


def one_test(cells: "pd.DataFrame") -> tuple["pd.DataFrame", str]:
    """Keep the rows of the variants' own test, and return its name. It is empty if the file has no others."""
    found = list(dict.fromkeys(cells.get("TEST", ())))
    if len(found) < 2:
        return cells, ""
    test = next((test for test in TESTS if test in found), found[0])
    return cells[cells["TEST"] == test], test


def counted(name: str) -> tuple[str, str] | None:
    """Split a feature's name into its variant and the allele that it counts, if it ends in one.

    >>> counted("rs1_A"), counted("rs2_G(/T)"), counted("age")
    (('rs1', 'A'), ('rs2', 'G'), None)
    """
    match = _COUNTED.fullmatch(name)
    return (match[1], match[2]) if match else None


def allele_signs(
    names: Sequence[str], alleles: Mapping[str, str], links: sparse.csr_array, table: FeatureTable
) -> np.ndarray:
    """For each stored link: 1 if the feature counts the effect's allele A1, -1 if the other, and NaN if neither.

    `alleles` gives the allele that a feature counts. One that is not in it is taken to count A1.
    """
    signs = np.ones(links.nnz)
    if "A1" not in table.columns:
        return signs
    others = [table.columns[name] for name in ("A2", "REF", "ALT") if name in table.columns]
    for at, (feature, row) in enumerate(zip(*links.tocoo().coords, strict=True)):
        # A variant's own id may end like an allele, as 1_1000_A_G does.
        allele = None if names[feature] == table.labels[row] else alleles.get(names[feature])
        if allele and allele != table.columns["A1"][row]:
            is_other = not others or any(allele in column[row].split(",") for column in others)
            signs[at] = -1 if is_other else np.nan
    return signs
