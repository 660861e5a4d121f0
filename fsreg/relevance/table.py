"""`side=relevance`: a table of p-values, scores, signed effects and classes, with a row for each feature."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.configs import listed
from fsreg.data.reading.cells import examples, find_column
from fsreg.data.reading.records import Dialect
from fsreg.data.reading.tables import open_table, read_cells
from fsreg.errors import FsregError
from fsreg.priors.relevance import Column, Relevance
from fsreg.relevance import plink
from fsreg.relevance.columns import read_columns
from fsreg.relevance.combining import commonest_class, mean_effect, middle_score
from fsreg.relevance.programs import GENERIC, USUAL_NAMES, Program, recognised
from fsreg.side.configs import RelevanceConfig
from fsreg.side.feature_table import FeatureTable, feature_table, read_feature_table
from fsreg.side.info import SideInfo
from fsreg.side.matching import matched
from fsreg.side.named import NamedSource

# Of a genome-wide file, only the features' rows are kept, and this many first rows as examples for messages.
SAMPLE_ROWS = 1000


class RelevanceSource(NamedSource[RelevanceConfig]):
    _read: tuple[FeatureTable, Program, list[Column]] | None = None
    #: The allele that each feature counts, where its name says so.
    _alleles: dict[str, str]

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        if self._read is None:
            table, program = self._table(names)
            self._read = table, program, read_columns(table, program, self.config, self.coverage)
        table, program, by_row = self._read
        links = self.match(names, table.labels)
        if not table.columns:
            self.coverage.note("it is a list of names, so each feature is of the class 'yes' or 'no'.")
            return _info([Column("listed", "class", matched(links).astype(float), ("no", "yes"))])
        self._warn_of_repeats(table, links)
        signs = self._allele_signs(names, links, table) if program.id else 1.0
        columns = [_by_feature(column, links, signs) for column in by_row]
        columns = [column for column in columns if len(np.unique(column.values)) > 1]
        if not columns:
            raise FsregError(
                f"No column of {table.path} tells one feature from another. "
                f"Name the ones to use in side.columns: it has {examples(table.columns, 12)}."
            )
        self._report(table, program, columns)
        return _info(columns)

    def _table(self, names: Sequence[str]) -> tuple[FeatureTable, Program]:
        config = self.config
        expected = [*listed(config.id), *listed(config.columns), *listed(config.effects), *USUAL_NAMES]
        header = open_table(config.file, Dialect(expected=tuple(expected))).header
        program = recognised(header)
        if len(header) == 1:
            labels = sorted(set(read_cells(config.file, header=False).iloc[:, 0]))
            return FeatureTable(config.file, labels, np.arange(len(labels)), {}, "."), program
        if not program.id:
            return read_feature_table(config, self.matcher, names, expected), program
        # A feature such as rs1_A matches its variant, as a block's feature matches without the suffix.
        counted = {name: plink.counted(self.matcher.stems.get(name, name)) for name in names}
        self._alleles = {name: found[1] for name, found in counted.items() if found}
        self.matcher.stems |= {name: found[0] for name, found in counted.items() if found}
        id_column = find_column(config.id or program.id, header) or program.id
        keep = self._is_wanted(names, header.index(id_column))
        cells, test = plink.one_test(read_cells(config.file, expected=expected, keep=keep))
        if test:
            self.coverage.note(f"only the rows with TEST={test} are used.")
        return feature_table(config.file, cells, config.id or id_column), program

    def _is_wanted(self, names: Sequence[str], at: int) -> Callable[[list[str]], bool]:
        keys, count = self.matcher.keys(names), itertools.count()
        return lambda cells: next(count) < SAMPLE_ROWS or self.matcher.key(cells[at]) in keys

    def _allele_signs(self, names: Sequence[str], links: sparse.csr_array, table: FeatureTable) -> np.ndarray:
        signs = plink.allele_signs(names, self._alleles, links, table)
        if turned := int((signs < 0).sum()):
            self.coverage.note(
                f"{turned:,} features count the allele that is not A1, so their effects change sign."
            )
        elif not self._alleles:
            self.coverage.note("the features' names give no allele, so each is taken to count the allele A1.")
        if unknown := int(np.isnan(signs).sum()):
            self.coverage.warn(
                f"{unknown:,} features count an allele that their variant does not have there, so their effects "
                "are left out. Check that both studies use the same strand."
            )
        return signs

    def _warn_of_repeats(self, table: FeatureTable, links: sparse.csr_array) -> None:
        counts = Counter(table.labels[row] for row in np.unique(links.indices))
        if repeated := [label for label, count in counts.items() if count > 1]:
            self.coverage.warn(
                f"{len(repeated):,} names have more than one row: {examples(repeated)}. Each gets its rows' mean "
                "effect, middle score and commonest class.",
                "repeats",
            )

    def _report(self, table: FeatureTable, program: Program, columns: list[Column]) -> None:
        """Say what was used, and point out scores that may be signed effects."""
        parts = [f"read as results of {program.name}"] * (program is not GENERIC)
        parts += [f"names from {repr(table.id) if table.id else 'the unnamed first column'}"]
        for kind, title in (("effect", "signed effects"), ("score", "scores"), ("class", "classes")):
            if chosen := [column.name for column in columns if column.kind == kind]:
                parts.append(f"{title}: {examples(chosen, 12)}")
        used = {column.name for column in columns}
        if unused := [name for name in table.columns if not used & {name, f"log {name}"}]:
            parts.append(f"not used: {examples(unused, 12)}")
        self.coverage.note("; ".join(parts) + ".", "columns")
        signed = [
            column.name for column in columns if column.kind == "score" and _is_two_sided(column.values)
        ]
        if signed and self.config.effects is None:
            self.coverage.note(
                f"the values of {examples(signed)} lie on both sides of 0. If the sign is an effect's direction, "
                f"add 'side.effects=[{','.join(signed)}]'.",
                "signed",
            )


def _by_feature(column: Column, links: sparse.csr_array, signs: np.ndarray | float) -> Column:
    if column.kind == "effect":
        return dataclasses.replace(column, values=mean_effect(links, column.values, signs))
    if column.kind == "score":
        return dataclasses.replace(column, values=middle_score(links, column.values))
    codes = commonest_class(links, column.values)
    used = np.unique(codes[~np.isnan(codes)])
    values = np.where(np.isnan(codes), np.nan, np.searchsorted(used, codes))
    return Column(column.name, "class", values, tuple(column.levels[int(code)] for code in used))


def _is_two_sided(values: np.ndarray) -> bool:
    return bool(0.2 < np.mean(values[~np.isnan(values)] < 0) < 0.8)


def _info(columns: list[Column]) -> SideInfo:
    form = Relevance(tuple(columns))
    return SideInfo(form.described(), other={"relevance": form})
