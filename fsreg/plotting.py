"""The style of all plots. Labels stay text, set in the viewer's own fonts, and are never read as mathematics."""

import contextlib
import io
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from fsreg.errors import warn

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


def save_png(figure: Figure, path: Path) -> None:
    """Save the figure with whichever installed fonts its labels need. Warn of characters that no font has."""
    texts = figure.findobj(Text)
    missing = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    families = []
    for file in (
        font_manager.findfont(font_manager.FontProperties()),
        *sorted(f.fname for f in font_manager.fontManager.ttflist),
    ):
        if not missing:
            break
        font = font_manager.get_font(file)
        # Matplotlib's Last Resort font has a placeholder for every character.
        if "Last Resort" not in font.family_name and (
            found := {c for c in missing if font.get_char_index(ord(c))}
        ):
            families.append(font.family_name)
            missing -= found
    for text in texts if families else ():
        text.set_fontfamily(["sans-serif", *families])
    if missing:
        warn(
            f"{path.name} shows boxes for characters such as {min(missing)} ({unicodedata.name(min(missing), '?')}), "
            "which no installed font has. Install the Noto font of that script (Noto Sans CJK for Chinese, Japanese "
            f"and Korean), and delete Matplotlib's list of fonts in {matplotlib.get_cachedir()}."
        )
    figure.savefig(path, dpi=130)


def short(name: object) -> str:
    """On one line, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
