import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _cache_in_a_temporary_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSREG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def real_data():
    if not os.environ.get("FSREG_DATA"):
        pytest.skip("FSREG_DATA is not set")
    return Path(os.environ["FSREG_DATA"])
