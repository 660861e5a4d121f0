"""Record a release into releases/VERSION, for every later version to be tested against.

Unpack the release's commit somewhere, and run this from the root of the repository:

    python -m tests.compatibility.record FOLDER_OF_THE_RELEASE

It imports fsreg from that folder. What a release's record already holds is left as it is, so running it again only
adds the runs that are new in runs.py.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

HERE = Path(__file__).resolve().parent


def write_json(path, entries):
    """One entry on each line."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in entries.items()
    )
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def record(source, scratch):
    import fsreg
    from tests.compatibility import inputs, interface, models, runs

    assert Path(fsreg.__file__).is_relative_to(source), f"fsreg was imported from {fsreg.__file__}"
    version = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    release = HERE / "releases" / version
    if not (release / "models").exists():
        models.write(release / "models")
    if not (release / "signatures.json").exists():
        manual = "".join(
            (source / "docs" / page).read_text("utf-8") for page in ("plugins.md", "python.md", "ldkl.md")
        )
        code = " ".join(re.findall(r"```.*?```|`.*?`", manual, re.DOTALL))
        write_json(release / "signatures.json", interface.signatures(set(re.findall(r"\w+", code))))
        write_json(release / "configuration.json", interface.configuration())

    inputs.write_files(scratch)
    for name, line in runs.KEPT.items():
        if not (folder := release / "kept" / name).exists():
            # The saved paths stay relative, so that the runs find their files in any test's folder.
            with contextlib.chdir(scratch), mock.patch.object(Path, "absolute", lambda path: path):
                runs.command(f"train {line} search.folds=1 evaluation.folds=1 out={folder}")
            (folder / "report.html").unlink()

    path = release / "runs.json"
    results = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    for name in runs.RUNS:
        if name not in results:
            (scratch / name).mkdir()
            results[name] = runs.result_of(name, scratch / name, release)
    write_json(path, results)


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    # Imported first, since the release has a folder `tests` too.
    import tests.compatibility  # noqa: F401

    sys.path[:0] = [str(source), str(HERE / "plugin")]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FSREG_CACHE"] = str(Path(scratch) / "cache")
        record(source, Path(scratch))
