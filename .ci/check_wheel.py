"""Builds the wheel, checks what it holds, and trains from it and a plugin outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def build(folder: Path) -> Path:
    """From a copy, since what an earlier build left in the checkout would hide a missing file."""
    leftovers = shutil.ignore_patterns("__pycache__", "build", "*.egg-info", ".*")
    for name in ("fsreg", "conf", "plugins"):
        shutil.copytree(ROOT / name, folder / name, ignore=leftovers)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    wanted = {
        path.relative_to(folder).as_posix().replace("conf/", "fsreg/conf/", name == "conf")
        for name in ("fsreg", "conf")
        for path in (folder / name).rglob("*")
        if path.is_file()
    }
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, folder], check=True)
    (wheel,) = folder.glob("*.whl")
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    if held != wanted:
        sys.exit(f"The wheel lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}.")
    return wheel


def train(packages: list[Path], folder: Path) -> None:
    site = folder / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, *packages], check=True)
    rows = (f"{i % 2 + i % 5 / 9},{i % 2 + i % 7 / 9},{i % 3},{i % 11},{'xy'[i % 2]}\n" for i in range(40))
    (folder / "rows.csv").write_text("a,b,c,d,label\n" + "".join(rows))
    (folder / "tree.nwk").write_text("((a,b),(c,d));")
    # PYTHONPATH comes before an editable install.
    code = (
        f"import fsreg.cli.main as m; assert m.__file__.startswith({str(site)!r}); raise SystemExit(m.main())"
    )
    words = "data=table data.path=rows.csv side=tree side.path=tree.nwk model=linear reg=diffusion out=run"
    environment = os.environ | {"PYTHONPATH": str(site), "FSREG_CACHE": str(folder / "cache")}
    subprocess.run(
        [sys.executable, "-c", code, *words.split()],
        cwd=folder,
        env=environment,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    error = json.loads((folder / "run/result.json").read_text())["metrics"]["test"]["error"]
    if error > 0.1 or not (folder / "run/report.html").stat().st_size:
        sys.exit(f"The run from the wheel has no report, or an error of {error}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as elsewhere:
        train([build(Path(source)), Path(source, "plugins/tree")], Path(elsewhere))
