"""Tables as the docs have them."""

from collections.abc import Iterable


def show(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    print("", *(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows)), sep="\n")
