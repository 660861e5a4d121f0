"""What the fit learned about its side-information and blocks, as tables for the terminal and the report."""

from typing import Any

#: A title, a header and rows of text.
TextTable = tuple[str, list[str], list[list[str]]]
MAX_COLUMNS = 8


def shares(result: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """Return the `label` and `share` of each source, block and leading set, under a title for each kind."""
    learned = result.get("learned") or {}
    verdicts = {source["name"]: source["verdict"] for source in result.get("sources") or ()}
    kinds = {
        "source": [
            {
                "label": "no side-information" if its["name"] == "none" else its["name"],
                "share": its["share"],
                "remark": verdicts.get(its["name"], ""),
            }
            for its in learned.get("sources", ())
        ],
        "block": [
            {"label": its["name"], "share": its["share"], "remark": f"{its['features']:,} features"}
            for its in learned.get("blocks", ())
        ],
    }
    sets = [
        {"label": its["name"], "share": its["share"], "remark": ""} for its in learned.get("sets", ())[:5]
    ]
    # A single source or block has the whole signal, which says nothing.
    return {kind: rows for kind, rows in kinds.items() if len(rows) > 1} | ({"set": sets} if sets else {})


def columns(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the columns of relevance that carry most of the signal, the largest share first."""
    found = (result.get("learned") or {}).get("columns", ())
    return sorted((its for its in found if its["variances"]), key=lambda its: -its["share"])[:MAX_COLUMNS]


def limits(chosen: list[dict[str, Any]]) -> tuple[float, float]:
    """Return one range of variances for all the plots. On a range of its own, mere noise would look like a trend."""
    found = [its["variance"] for column in chosen for its in column["variances"]]
    return max(min([0.5, *found]) / 1.3, 0.01), 1.3 * max([2.0, *found])


def tables(result: dict[str, Any]) -> list[TextTable]:
    """Return what the terminal shows. It is nothing if the chosen model learned no variances."""
    found: list[TextTable] = []
    parts = [
        [kind, row["label"], f"{row['share']:.0%}", row["remark"]]
        for kind, rows in shares(result).items()
        for row in rows
    ]
    if parts:
        found.append(("Learned shares of the signal", ["", "name", "share", ""], parts))
    if chosen := columns(result):
        rows = [[its["name"], its["kind"], f"{its['share']:.0%}", _ends(its)] for its in chosen]
        header = ["column", "kind", "share", "prior variance, relative to the mean"]
        found.append(("What each column says", header, rows))
    return found


def _ends(column: dict[str, Any]) -> str:
    """Describe the variance at a score's two ends, or in the classes with the most and the least."""
    bins = column["variances"]
    if column["kind"] == "class":
        bins = sorted(bins, key=lambda its: -its["variance"])
    ends = bins[:1] + bins[1:][-1:]
    return ", ".join(f"{its['variance']:.1f} at {label(its['value'])}" for its in ends)


def label(value: float | str) -> str:
    """
    >>> label(0.000012345), label(1234.5), label("island")
    ('1.2e-05', '1,234', 'island')
    """
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.2g}"
