"""The fast path for delimited text: a block of plain lines, with no Python object made for a number."""

import io

import numpy as np

from fsreg.data.reading.cells import NOT_A_NUMBER


def parse_lines(
    text: str, separator: str, decimal: str, width: int, numeric: list[int], literal: list[int]
) -> tuple[np.ndarray, np.ndarray] | None:
    """The numeric and the literal columns, or None unless every line is one faultless row.

    pandas pads short rows without a word and pays for every column, so the cells are counted here, and
    it is given all the numbers as one column.
    """
    import pandas as pd

    if not separator.isascii() or separator in " \n" or "\0" in text:
        return None
    raw = text.removesuffix("\n").encode() + b"\n"
    chars = np.frombuffer(raw, np.uint8)
    is_line_end = chars == ord("\n")
    ends = np.flatnonzero(is_line_end | (chars == ord(separator)))
    n_rows = np.count_nonzero(is_line_end)
    if len(ends) != n_rows * width or not is_line_end[ends[width - 1 :: width]].all():
        return None
    lengths = np.diff(ends, prepend=-1)
    if '"' in text:
        if not _only_enclose_cells(np.flatnonzero(chars == ord('"')), ends, lengths):
            return None
        return parse_lines(text.replace('"', ""), separator, decimal, width, numeric, literal)
    is_numeric = np.zeros(width, dtype=bool)
    is_numeric[numeric] = True
    column = (
        chars[np.repeat(np.tile(is_numeric, n_rows), lengths)].tobytes().replace(separator.encode(), b"\n")
    )
    options = {"na_values": list(NOT_A_NUMBER), "keep_default_na": False, "skip_blank_lines": False}
    try:
        parsed = pd.read_csv(
            io.BytesIO(column), sep=separator, decimal=decimal, names=[0], dtype=float, **options
        )
        values = parsed.to_numpy().reshape(n_rows, len(numeric))
    except ValueError:
        return None
    # A row without any number may be an empty row, which the slow path knows how to tell.
    if np.isinf(values).any() or (np.isnan(values[:, 0]).any() and np.isnan(values).all(axis=1).any()):
        return None
    stops = ends.reshape(n_rows, width)[:, literal].ravel()
    starts = stops + 1 - lengths.reshape(n_rows, width)[:, literal].ravel()
    cells = [raw[start:stop].decode() for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
    if numeric != sorted(numeric):
        values = values[:, (np.cumsum(is_numeric) - 1)[numeric]]
    return values, np.array(cells, dtype=object).reshape(n_rows, len(literal))


def _only_enclose_cells(quotes: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether each pair of quotation marks is the first and the last character of one cell."""
    cell = np.searchsorted(ends, quotes[::2])
    return np.array_equal(quotes[::2], (ends + 1 - lengths)[cell]) and np.array_equal(
        quotes[1::2], ends[cell] - 1
    )
