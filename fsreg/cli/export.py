"""`export`: write a saved model as C, ONNX or Python."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg.atomic import atomic_path
from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions
from fsreg.errors import FsregError
from fsreg.inference.export.c import to_c
from fsreg.inference.export.c_text import takes_text
from fsreg.inference.export.parts import what_to_supply
from fsreg.inference.export.python import to_python, usage
from fsreg.inference.storage import load
from fsreg.registry import AUTO
from fsreg.reports import terminal


@dataclass
class ExportOptions(RunOptions):
    format: str = "c"
    prefix: str = "fsreg"
    bits: int | None = None
    decimals: Any = AUTO
    arduino: bool = False

    def __post_init__(self) -> None:
        self.require_one_of("format", "c", "onnx", "python")
        self.require(
            "prefix",
            self.format == "c" or self.prefix == ExportOptions.prefix,
            f"left out for format={self.format}",
        )
        self.require("bits", self.bits in (None, 8, 16), "8 or 16, or left out for floats")
        self.require("bits", not self.bits or self.format == "c", f"left out for format={self.format}")
        self.require("arduino", bool(self.bits) or not self.arduino, "given with bits=8 or bits=16")
        if self.decimals != AUTO:
            places = self.decimals if isinstance(self.decimals, list) else [self.decimals]
            are_whole = all(type(count) is int and abs(count) <= 40 for count in places)
            self.require("decimals", are_whole, "auto, a whole number from -40 to 40, or a list of those")
            self.require("decimals", bool(self.bits), "given with bits=8 or bits=16")


def run(config: dict[str, Any], out: Path) -> None:
    given = config.pop("data", None) or {}
    options = ExportOptions.from_dict(config)
    model = load(options.run)
    if options.bits:
        from fsreg.cli.export_integer import export

        export(model, options, given, out)
        return
    if given:
        raise FsregError(
            "Only an integer export reads rows. Add bits=8 or bits=16, or leave out the data keys."
        )
    advice = " ".join(what_to_supply(model))
    if options.format == "c":
        files = {name: text.encode() for name, text in to_c(model, options.prefix).items()}
        if takes_text(model):
            advice = f"{options.prefix}_text_scores takes the text itself, in UTF-8. model.h lists the other functions."
    elif options.format == "python":
        files, advice = {"model.py": to_python(model).encode()}, usage(model)
    elif importlib.util.find_spec("onnx"):
        from fsreg.inference.export.onnx_model import to_onnx

        files = {"model.onnx": to_onnx(model)}
    else:
        raise FsregError("format=onnx needs the package onnx. Install it: pip install 'fsreg[onnx]'.")
    with claimed(out, list(files), options.overwrite):
        for name, content in files.items():
            with atomic_path(out / name) as draft:
                draft.write_bytes(content)
    terminal.console.print(advice)
    terminal.console.print(f"Wrote {' and '.join(files)} in {out}")
