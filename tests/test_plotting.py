import warnings

import pytest
from matplotlib import font_manager

from fsreg.errors import FsregWarning
from fsreg.plotting import new_figure, save_png, svg


@pytest.fixture(autouse=True)
def _only_matplotlibs_own_fonts(monkeypatch):
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)


def test_a_png_takes_a_character_from_another_installed_font(tmp_path):
    with new_figure(2, 1) as figure:
        # Matplotlib warns of any character that it cannot draw.
        warnings.simplefilter("error")
        label = figure.suptitle("\N{MATHEMATICAL SCRIPT CAPITAL A}")
        save_png(figure, tmp_path / "plot.png")
    assert len(label.get_fontfamily()) == 2


def test_a_png_names_the_missing_font_and_an_svg_keeps_the_characters(tmp_path):
    with new_figure(2, 1) as figure:
        figure.subplots().set_yticks([0], ["音乐"])
        assert "音乐" in svg(figure)
        with warnings.catch_warnings(record=True) as caught:
            save_png(figure, tmp_path / "plot.png")
    assert [(each.category, "Noto Sans CJK" in str(each.message)) for each in caught] == [
        (FsregWarning, True)
    ]
