"""The packages under plugins/ and their guide, as text. `make test-plugins` runs their own tests."""

import ast
import importlib
import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*ROOT.glob("plugins/*/src/*/*.py"), *ROOT.glob("plugins/*/tests/*.py")])
PUBLIC = {name: importlib.import_module(name).__all__ for name in ("fsreg", "fsreg.plugins", "fsreg.testing")}
GUIDE = (ROOT / "docs/plugins.md").read_text()
# A block of Python or TOML, and the link to its file at the end of the line that introduces it.
EXCERPTS = re.findall(r"(?:\]\(\.\./([^)]+)\):\n\n)?```(?:python|toml)\n(.*?)```", GUIDE, re.S)


def private_uses(source):
    uses = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            uses += [
                f"{node.module}.{a.name}" for a in node.names if a.name not in PUBLIC.get(node.module, ())
            ]
        elif isinstance(node, ast.Import):
            uses += [alias.name for alias in node.names]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.]+:\w+", str(node.value)):
            uses.append(node.value)
    return [use for use in uses if re.match(r"fsreg\b", use)]


def test_the_plugins_use_the_public_interface_alone():
    assert (
        len(private_uses("import fsreg.cli; from fsreg.plugins import _HOMES, Model; x = 'fsreg.side:Y'"))
        == 3
    )
    assert SOURCES
    assert [(path.name, use) for path in SOURCES for use in private_uses(path.read_text())] == []


@pytest.mark.parametrize(("path", "excerpt"), EXCERPTS, ids=[path for path, _ in EXCERPTS])
def test_the_guide_shows_the_real_source(path, excerpt):
    assert path, "Introduce each excerpt with a link to its file, and a colon."
    source = (ROOT / path).read_text()
    assert excerpt in source or textwrap.indent(excerpt, "    ") in source


def test_the_guide_covers_the_interface():
    assert len(EXCERPTS) > 5
    names = PUBLIC["fsreg.plugins"] + PUBLIC["fsreg.testing"]
    assert [name for name in names if not re.search(rf"`{name}\b", GUIDE)] == []


def test_the_guide_shows_every_file_of_the_smallest_package_whole():
    package = ROOT / "plugins/spelling"
    files = [package / "pyproject.toml", *package.glob("src/*/*.py")]
    assert {(file.relative_to(ROOT).as_posix(), file.read_text()) for file in files} <= set(EXCERPTS)
