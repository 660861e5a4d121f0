"""`export`: write a saved model as C or as ONNX."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg.atomic import atomic_path
from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions
from fsreg.errors import FsregError
from fsreg.inference.export.c import to_c
from fsreg.inference.export.parts import what_to_supply
from fsreg.inference.storage import load
from fsreg.reports import terminal


@dataclass
class ExportOptions(RunOptions):
    format: str = "c"
    prefix: str = "fsreg"

    def __post_init__(self) -> None:
        self.require_one_of("format", "c", "onnx")
        self.require(
            "prefix", self.format == "c" or self.prefix == ExportOptions.prefix, "left out for format=onnx"
        )


def run(config: dict[str, Any], out: Path) -> None:
    options = ExportOptions.from_dict(config)
    model = load(options.run)
    if options.format == "c":
        files = {name: text.encode() for name, text in to_c(model, options.prefix).items()}
    elif importlib.util.find_spec("onnx"):
        from fsreg.inference.export.onnx_model import to_onnx

        files = {"model.onnx": to_onnx(model)}
    else:
        raise FsregError("format=onnx needs the package onnx. Install it: pip install 'fsreg[onnx]'.")
    with claimed(out, list(files), options.overwrite):
        for name, content in files.items():
            with atomic_path(out / name) as draft:
                draft.write_bytes(content)
    terminal.console.print(" ".join(what_to_supply(model)))
    terminal.console.print(f"Wrote {' and '.join(files)} in {out}")
