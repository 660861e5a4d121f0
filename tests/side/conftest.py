import warnings
import zipfile

import pytest

from fsreg.errors import FsregWarning


@pytest.fixture(autouse=True)
def _own_cache_and_no_unexpected_warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path / "cache"))
    with warnings.catch_warnings():
        warnings.simplefilter("error", FsregWarning)
        yield


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def zipped(tmp_path):
    def zipped(members):
        with zipfile.ZipFile(tmp_path / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return str(tmp_path / "download.zip")

    return zipped


@pytest.fixture
def describe():
    return lambda config, names, X=None: config.build(None).describe(tuple(names), X)
