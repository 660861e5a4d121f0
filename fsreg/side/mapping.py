"""A table that says what the data's features are called in a file of side-information."""

import collections
from collections.abc import Callable

from fsreg.data.reading.cells import require_column
from fsreg.data.reading.tables import open_table, read_cells
from fsreg.errors import FsregError
from fsreg.side.configs import FileConfig
from fsreg.side.headings import counts_up


def read_mapping(config: FileConfig, features: set[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    """Map each feature's key to its names in the side-information. `features` are the data's keys."""
    path, named = str(config.mapping), [name for name in (config.mapping_from, config.mapping_to) if name]
    # An unrecognised header is read as one more pair. That is harmless, since it matches nothing.
    table = read_cells(path, header=bool(named) or not open_table(path).header[0], expected=named)
    # An unnamed column of 0, 1, 2... is the row index that pandas or R wrote.
    columns = [name for name in table.columns if name != "" or not counts_up(table[name].tolist())]
    if len(columns) < 2:
        raise FsregError(f"{path} needs two columns for side.mapping: the data's names, and the other names.")

    def column(option: str) -> str | None:
        name = getattr(config, option)
        return name and require_column(name, list(table.columns), f"side.{option}", path)

    ours, theirs = column("mapping_from"), column("mapping_to")
    if ours is None:
        hits = {c: len(features.intersection(map(key, table[c]))) for c in columns if c != theirs}
        ours = max(hits, key=hits.__getitem__)
        if not hits[ours]:
            raise FsregError(
                f"No column of {path} holds the data's feature names, so it cannot be side.mapping."
            )
        # The names are usually in the first column, so another column must match clearly more of them.
        if hits[ours] <= 2 * next(iter(hits.values())) and ours != next(iter(hits)):
            raise FsregError(
                f"Several columns of {path} hold feature names. Name one with side.mapping_from."
            )
    if theirs is None:
        theirs = next(other for other in columns if other != ours)

    mapping = collections.defaultdict(set)
    for name, other in zip(table[ours], table[theirs], strict=True):
        if name and other:
            mapping[key(name)].add(other)
    return {name: sorted(others) for name, others in mapping.items()}
