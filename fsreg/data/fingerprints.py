"""Short hashes of training rows, by which a later run notices that it has some of the same rows.

A saved model keeps no id and no value. It keeps 32 bits for a row's id, and 32 for each of a few groups of its
values. With small groups, rows are still recognised when the later data have only some of the columns.
"""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.dataset import Matrix

# Of more rows than this, a sample is kept.
MAX_ROWS = 2000
GROUPS, GROUP_SIZES = 24, (4, 8, 16, 32, 64)
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


@dataclass(frozen=True)
class Fingerprints:
    #: A hash of each row's id. Empty if there are no ids, or if they only number the rows.
    ids: np.ndarray
    #: (groups, size): the positions, among the model's features, of each group.
    groups: np.ndarray
    #: (groups, rows): the hashes of the groups or, if there are none, of the whole rows.
    values: np.ndarray

    @classmethod
    def of(cls, X: Matrix, names: Sequence[str], ids: np.ndarray | None) -> "Fingerprints":
        """Hash training rows that have been through the featuriser."""
        if X.shape[0] > MAX_ROWS:
            rows = np.linspace(0, X.shape[0] - 1, MAX_ROWS).astype(np.intp)
            X, ids = X[rows], None if ids is None else ids[rows]
        groups = _groups(X, names) if isinstance(X, np.ndarray) else np.empty((0, 0), np.int64)
        values = np.array([row_hashes(part) for part in [X[:, group] for group in groups] or [X]])
        return cls(_id_hashes([] if ids is None or _only_count(ids) else ids), groups, values)

    def same_ids(self, ids: np.ndarray | None) -> int:
        """Count the ids that a training row had too."""
        return 0 if ids is None else int(np.isin(_id_hashes(ids), self.ids).sum())

    def same_values(self, X: Matrix, present: np.ndarray) -> int | None:
        """Count the `matches`."""
        found = self.matches(X, present)
        return None if found is None else int(found.sum())

    def matches(self, X: Matrix, present: np.ndarray) -> np.ndarray | None:
        """Mark the rows of `X` that were training rows, or return None if too few features are shared to tell.

        `X` has the model's features, and `present` marks those that hold real values.
        """
        pairs = zip(list(self.groups) or [np.arange(len(present))], self.values, strict=True)
        votes = [np.isin(row_hashes(X[:, group]), known) for group, known in pairs if present[group].all()]
        return np.mean(votes, axis=0) > 0.5 if votes else None

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"kind": "blake2b"}, dict(vars(self))

    @classmethod
    def from_state(cls, values: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Fingerprints":
        return cls(**tensors)


def _hashes(contents: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(part, digest_size=4).digest() for part in contents), "<u4")


def _id_hashes(ids: Iterable[Any]) -> np.ndarray:
    return _hashes(str(name).encode(errors="replace") for name in ids)


def row_hashes(X: Matrix) -> np.ndarray:
    """Hash each row in float32, in which a value is the same from a file and from memory."""
    if isinstance(X, np.ndarray):
        # NaN and zero each have more than one bit pattern.
        return _hashes(row.tobytes() for row in (np.where(np.isnan(X), np.inf, X) + 0).astype("<f4"))
    rows = X.sorted_indices()
    rows.eliminate_zeros()
    pairs = np.column_stack([rows.indices, rows.data]).astype("<f4")
    return _hashes(part.tobytes() for part in np.split(pairs, rows.indptr[1:-1]))


def _only_count(ids: np.ndarray) -> bool:
    """Tell whether the ids are 1, 2, 3... or S001, S002..., which unrelated cohorts have in common."""
    matches = [match for name in ids if (match := _NUMBERED.fullmatch(str(name)))]
    is_one_series = len(matches) == len(ids) and len({match[1] for match in matches}) == 1
    return is_one_series and max(int(match[2]) for match in matches) <= 10 * len(ids) + 100


def _groups(X: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Choose groups so large that half of one tells all the rows apart. Other rows then do not match by chance."""
    # By a hash of the name, so that the groups are spread over the whole table.
    order = np.argsort([zlib.crc32(name.encode(errors="replace")) for name in names])[
        : GROUPS * GROUP_SIZES[-1]
    ]
    ordered = np.sort(X[:, order], axis=0)
    order = order[np.argsort(-(ordered[1:] > ordered[:-1]).sum(axis=0), kind="stable")]

    def distinct_rows(columns: np.ndarray) -> int:
        part = X.take(columns, axis=1)
        return len(set(part.view(f"V{part.strides[0]}").ravel().tolist())) if part.size else 1

    most = distinct_rows(order)
    for size in GROUP_SIZES:
        count = min(GROUPS, len(order) // size)
        groups = order[: count * size].reshape(count, size)
        tells_apart = [distinct_rows(group[: size // 2]) == most for group in groups]
        if sum(tells_apart) > count / 2:
            return groups[tells_apart]
    return np.empty((0, 0), np.int64)
