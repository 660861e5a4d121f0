"""A program written against a release gives the results that it gave then."""

import pytest

from fsreg.testing import check_component
from tests.compatibility import inputs, runs
from tests.compatibility.records import IS_EXACT, RELEASES, differences, read

#: Results that have changed on purpose: a corrected error, or a better choice by `auto`. Each entry gives the
#: patterns of the paths that may differ in a run, under a comment that says why. Their keys must still exist.
CHANGED = {
    # `prune` takes away trees and levels before nodes, and is more cautious. `distil` prunes, and has a second teacher.
    **dict.fromkeys(("prune", "stored-prune", "distil", "python-distil-prune"), ("*",)),
    # On few rows `auto` now takes reg=evidence. The arm without a prior always uses `auto`.
    **dict.fromkeys(("auto-classes", "auto-regression", "auto-text"), ("*",)),
    **dict.fromkeys(
        ("compare-classes", "compare-regression", "compare-text"), ("*/no_prior/*", "*/best_baseline/*")
    ),
}
#: The same, for paths that any run may have.
CHANGED_EVERYWHERE = (
    # It was half the interval, which a true gain of that size shows only half the time. It now has 80% power.
    "*/smallest_gain/*",
    # Sets of one feature came first when sets were ranked by their mean importance. They are now ranked against chance.
    "*/sets.csv/*",
    # It divided by n, where a sweep's table divides by n - 1. Both are now the sample standard deviation.
    "*test_spread*",
)
#: Values that depend on the processor's rounding, so that only the exact check compares them. They come from
#: networks that L-BFGS fits with a weak penalty, and from a ranking with a near tie.
SENSITIVE = {
    "auto-regression": ["/losses*"],
    "explain-mlp": ["/features.csv/feature/*", "/features.csv/effect/*"],
    "plugin-command": ["/result.json/history*"],
}

RECORDS = [
    pytest.param(release, name, result, id=f"{release.name}-{name}")
    for release in RELEASES
    for name, result in read(release, "runs").items()
]


@pytest.mark.parametrize(("release", "name", "recorded"), RECORDS)
def test_a_recorded_run_gives_the_same_result(release, name, recorded, tmp_path, request):
    if name in runs.PLUGIN:
        request.getfixturevalue("released_plugin")
    changed = [*CHANGED.get(name, ()), *CHANGED_EVERYWHERE, *(() if IS_EXACT else SENSITIVE.get(name, ()))]
    found = list(differences(recorded, runs.result_of(name, tmp_path, release), changed))
    assert not found, "\n".join(found)


def test_every_run_is_recorded():
    assert {record.values[1] for record in RECORDS} == set(runs.RUNS)


def test_the_released_plugin_keeps_the_contracts(released_plugin, tmp_path):
    inputs.write_files(tmp_path)
    plugin, names = released_plugin, list("fedcba")
    for config in (
        plugin.WavesConfig(),
        plugin.AlphabetConfig(),
        plugin.FusedConfig(),
    ):
        check_component(config)
    check_component(plugin.HeightsConfig(path=str(tmp_path / "heights.txt")), names=names)
    check_component(plugin.ChainConfig(), names=names, side=plugin.AlphabetConfig())


@pytest.mark.parametrize(
    ("new", "changed", "found"),
    [
        ({"a": [1.0, "x"], "b": 7, "new": 0}, (), []),
        ({"a": [1.1, "x"], "b": 7}, (), ["/a/0 was 1.0 and is 1.1"]),
        ({"a": [1.0], "b": 7}, (), ["/a was [1.0, 'x'] and is [1.0]"]),
        ({"a": [1.1, "y"]}, ["*"], ["/b is missing"]),
    ],
)
def test_the_comparison_finds_changed_values_and_lost_keys(new, changed, found):
    assert list(differences({"a": [1.0, "x"], "b": runs.ANY}, new, changed)) == found
