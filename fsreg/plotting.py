"""The style of all plots. Labels stay text, set in the viewer's own fonts, and are never read as mathematics."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY, INK = "#1f63b5", "#d1731a", "#1b7f4d", "#b8322d", "#7a8391", "#1d2430"
WITH_PRIOR = (BLUE, "#3fa7c9", "#6a4fc0", "#2a9d8f")
WITHOUT_PRIOR = (ORANGE, GREY, "#8a5a2b", "#c9a227")
LONGEST_LABEL = 36
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fsreg",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b6bdc8",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
    "lines.markersize": 4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """A figure is both drawn and saved inside this."""
    # From the defaults, since a user's own settings may hand the labels to TeX.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@contextlib.contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    with styled():
        yield Figure((width, height), layout="constrained")


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def short(name: object) -> str:
    """On one line, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
