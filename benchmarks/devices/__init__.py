"""Run an integer export on this machine and on an emulated Cortex-M0. The tests use this too."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsreg.inference.export.integer.model import IntegerModel
from fsreg.inference.export.integer.source import to_integer_c

HERE = Path(__file__).parent
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
M0_TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm")


class Emulated(NamedTuple):
    #: For each row, the scores and then the class.
    results: np.ndarray
    #: The bytes of each section of cortex-m0.ld.
    sections: dict[str, int]
    #: What the model needs from any library.
    imports: list[str]
    stack: int


def call(folder: Path, *words: object) -> str:
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout + done.stderr


def write(model: IntegerModel, readings: np.ndarray, folder: Path) -> None:
    for name, text in to_integer_c(model).items():
        (folder / name).write_text(text, encoding="utf-8")
    readings.astype("<i4").tofile(folder / "readings")


def on_host(model: IntegerModel, readings: np.ndarray, folder: Path, *flags: str) -> np.ndarray:
    write(model, readings, folder)
    call(folder, "cc", *STRICT, "-O1", *flags, "-I.", "model.c", HERE / "rows.c", "-o", "host")
    call(folder, folder / "host")
    return np.fromfile(folder / "results", "<i4").reshape(len(readings), -1)


def on_cortex_m0(model: IntegerModel, readings: np.ndarray, folder: Path) -> Emulated:
    """QEMU's micro:bit is given 4 MB of flash, so that it can run any model."""
    write(model, readings, folder)
    gcc = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-Os", "-fdata-sections"]
    call(folder, *gcc, *STRICT, "-c", "model.c")
    call(folder, *gcc, "-I.", "-c", HERE / "rows.c")
    call(folder, *gcc, "-nostdlib", "-T", HERE / "cortex-m0.ld", "rows.o", "model.o", "-o", "firmware")
    machine = ["-machine", "microbit", "-global", "nrf51-soc.flash-size=4194304", "-nodefaults"]
    call(folder, "qemu-system-arm", *machine, "-display", "none", "-semihosting", "-kernel", "firmware")
    lines = (line.split() for line in call(folder, "arm-none-eabi-size", "-A", "firmware").splitlines())
    sections = {words[0]: int(words[1]) for words in lines if words and words[0].startswith(".")}
    imports = call(folder, "arm-none-eabi-nm", "--undefined-only", "--format=just-symbols", "model.o").split()
    results = np.fromfile(folder / "results", "<i4")
    return Emulated(results[:-1].reshape(len(readings), -1), sections, imports, int(results[-1]))
