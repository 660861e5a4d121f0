"""The names, arguments and configuration keys of each release still exist. More may be added."""

import pytest

from fsreg import load
from tests.compatibility import inputs, interface
from tests.compatibility.records import RELEASES, differences, read

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def breaks(old, new):
    """Why a call that suited the old signature could fail, or mean something else, with the new one."""
    old_by_name, new_by_name = (
        {text.lstrip("*").partition("=")[0]: text for text in both} for both in (old, new)
    )
    for position, (name, text) in enumerate(old_by_name.items()):
        if name not in new_by_name:
            yield f"has lost {name}"
        elif "=" in text and text.lstrip("*") != new_by_name[name].lstrip("*"):
            yield f"had {text} and has {new_by_name[name]}"
        elif text[0] != "*" and (new_by_name[name][0] == "*" or list(new_by_name).index(name) != position):
            yield f"has moved {name}"
    yield from (
        f"requires {name}"
        for name, text in new_by_name.items()
        if name not in old_by_name and "=" not in text
    )


@each_release
def test_the_public_names_take_the_same_arguments(release):
    old = read(release, "signatures")
    new = interface.signatures({path.rpartition(".")[2] for path in old})
    assert not old.keys() - new.keys()
    assert not [f"{path} {why}" for path in old if old[path] for why in breaks(old[path], new[path] or [])]


@each_release
def test_the_configuration_keys_have_the_same_defaults(release):
    assert not list(differences(read(release, "configuration"), interface.configuration()))


def test_the_plots_of_a_tree_are_where_the_first_manual_said():
    from fsreg.reports.ldkl import plot_boundaries, plot_costs, plot_tree

    model, rows = load(RELEASES[0] / "kept/tree"), inputs.circles()
    X, y = rows[["a", "b"]], rows.label.to_numpy()
    figures = (
        plot_boundaries(model, X, y),
        plot_tree(model, X),
        plot_costs({"tried": [(3, 90)]}, "nodes", "accuracy"),
    )
    assert all(figure.axes for figure in figures)
