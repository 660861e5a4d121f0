import os
from pathlib import Path

import pytest

from fsreg import registry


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


@pytest.fixture
def own_registry(monkeypatch):
    """Registries that the test may add to. Calling it forgets every plugin, so that they are discovered anew."""
    built_in = {kind: registry.registered(kind) for kind in registry.ALL_KINDS}

    def reset():
        monkeypatch.setattr(registry, "_registries", {kind: dict(known) for kind, known in built_in.items()})
        monkeypatch.setattr(registry, "_discovery", registry._Discovery())

    reset()
    return reset
