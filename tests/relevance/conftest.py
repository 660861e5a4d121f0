import logging
import warnings

import pytest

from fsreg.errors import FsregWarning
from fsreg.side.configs import RelevanceConfig


@pytest.fixture(autouse=True)
def _notes_and_no_unexpected_warnings(caplog):
    caplog.set_level(logging.INFO, "fsreg")
    with warnings.catch_warnings():
        warnings.simplefilter("error", FsregWarning)
        yield


@pytest.fixture
def columns(tmp_path):
    """Read this text with side=relevance, and return the columns by name."""

    def columns(content, names, **options):
        (tmp_path / "results.txt").write_text(content)
        source = RelevanceConfig(path=str(tmp_path / "results.txt"), **options).build(None)
        return {
            column.name: column for column in source.describe(tuple(names), None).other["relevance"].columns
        }

    return columns
