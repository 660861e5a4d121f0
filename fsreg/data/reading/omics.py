"""Conventions of the tools that write omics tables: their annotation columns, summary rows and own formats."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence

from fsreg.data.reading.cells import clean, examples
from fsreg.data.reading.delimited import Delimited
from fsreg.data.reading.files import open_text
from fsreg.data.reading.layout import Grid
from fsreg.data.reading.records import Dialect, Record
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

# Columns that describe features. They are recognised by name, because their cells may be numbers or empty.
_ANNOTATION = re.compile(
    r"chr(om(osome)?)?|(chrom|gene)?(start|end|stop)|pos(ition)?|strand|(gene|effective|transcript)?length|width"
    r"|gc(content)?|description|cytoband|locusid|(ncbi|clade)?tax(onomy)?id|taxonomy|taxon|consensuslineage"
    r"|kingdom|domain|phylum|order|family|genus|species|symbol|entrez(gene)?(id)?|gene(id|name|symbol|(bio)?type)"
)
# HTSeq and STAR count the reads that they assign to no gene. R puts an X before a leading underscore.
_READ_SUMMARY = re.compile(
    r"(X?__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def is_annotation_name(column: str) -> bool:
    """Whether a column of this name usually describes the features.

    >>> is_annotation_name("Entrez_Gene_Id"), is_annotation_name("S1")
    (True, False)
    """
    return bool(_ANNOTATION.fullmatch(re.sub(r"[\W_]", "", column.lower())))


def without_read_summaries(names: Sequence[str], path: str) -> list[str]:
    """Drop the names under which a counting tool reports its unassigned reads, with a note."""
    summaries = list(filter(_READ_SUMMARY.fullmatch, names))
    if "no_feature" in summaries and "ambiguous" in names:
        summaries.append("ambiguous")
    if summaries:
        logger.info("In %s, these count unassigned reads and are left out: %s.", path, examples(summaries))
    return [name for name in names if name not in summaries]


class Gct(Delimited):
    """A GCT file. In version 1.3, line 2 says how many columns describe features and how many rows describe samples."""

    has_features_in_rows = True

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        with open_text(path, dialect.encoding) as stream:
            sizes = [int(size) for size in re.findall(r"\d+", next(itertools.islice(stream, 1, 2), ""))]
        if len(sizes) == 4 and self.start > 2:
            self.annotation_columns = sizes[2]
            described = list(itertools.islice(self.records(), sizes[3]))
            self.sample_annotations = {clean(cells[0]): (row, cells) for row, cells in described}
            self.start = described[-1][0] if described else self.start


class SeriesMatrix(Grid):
    """A GEO series matrix: `!Series_` and `!Sample_` lines, then a table with a row for each probe."""

    unit, separator, has_features_in_rows = "line", "\t", True

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        lines = self._lines()
        above = list(itertools.takewhile(lambda record: record[1][0] != "!series_matrix_table_begin", lines))
        if (first := next(lines, None)) is None:
            raise FsregError(f"{path} has no table after !series_matrix_table_begin. Download it again.")
        self.find_header([first])
        characteristics: dict[str, Record] = {}
        others: dict[str, Record] = {}
        for row, cells in above:
            if not cells[0].startswith("!Sample_"):
                continue
            field = cells[0].removeprefix("!Sample_")
            for at, cell in enumerate(self.aligned(row, cells) or ()):
                found, key, value = others, field, cell
                # A characteristic is not always on the same line for all samples, so each cell names its own.
                if field.startswith("characteristics") and ":" in cell:
                    key, _, value = map(clean, cell.partition(":"))
                    found, key = characteristics, f"{key} (ch2)" if field.endswith("ch2") else key
                if at and cell:
                    values = found.setdefault(key, (row, [key] + [""] * (len(self.header) - 1)))[1]
                    values[at] = f"{values[at]}; {value}" if values[at] else value
        annotations = characteristics | {key: others[key] for key in others if key not in characteristics}
        self.sample_annotations = {
            key: (row, self.blanked(cells)) for key, (row, cells) in annotations.items()
        }

    def _lines(self) -> Iterator[Record]:
        # GEO does not escape a quotation mark inside a cell, so the csv module would misread some lines.
        with open_text(self.path, self.dialect.encoding) as stream:
            for row, line in enumerate(stream, 1):
                if line.strip():
                    yield row, [cell.strip(' "\n') for cell in line.split("\t")]

    def records(self) -> Iterator[Record]:
        n_probes = 0
        for row, cells in itertools.dropwhile(lambda record: record[0] <= self.start, self._lines()):
            if cells[0] == "!series_matrix_table_end":
                break
            if (aligned := self.aligned(row, cells)) is not None:
                n_probes += 1
                yield row, aligned
        else:
            raise FsregError(
                f"{self.path} is cut short: it lacks !series_matrix_table_end. Download it again."
            )
        if not n_probes:
            raise FsregError(
                f"{self.path} describes samples but holds no values, as is usual for sequencing. Set data.path "
                "to the series' supplementary table of counts, and data.labels_path to this file."
            )
