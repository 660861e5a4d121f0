import importlib
import sys
from pathlib import Path

import pytest
from hydra.core.config_store import ConfigStore

from fsreg import registry

# Looking for doctests there would import the plugin, and so register it for every test.
collect_ignore = ["plugin"]


@pytest.fixture
def released_plugin(own_registry, monkeypatch):
    """Installs the plugin in plugin/ for one test."""
    store = ConfigStore.instance()
    monkeypatch.setattr(
        store, "repo", {key: value for key, value in store.repo.items() if key not in registry.KINDS}
    )
    monkeypatch.syspath_prepend(Path(__file__).parent / "plugin")
    own_registry()
    yield importlib.import_module("released_plugin.configs")
    for module in [module for module in sys.modules if module.startswith("released_plugin")]:
        del sys.modules[module]
