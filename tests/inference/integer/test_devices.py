"""The exported C on this machine, a Cortex-M0 and an AVR. All must give Python's whole numbers."""

import dataclasses
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks import devices
from benchmarks.devices import call
from fsreg.inference.export.integer.model import quantised
from fsreg.inference.export.integer.source import Footprint, cells, to_integer_c
from fsreg.ldkl.configs import LDKLConfig
from tests.inference.integer.cases import BITS, CASES, PIXELS, expected, hard_readings, integer, model_of

ARDUINO = Path("/usr/share/arduino/hardware")
AVR_MAIN = """
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "model.h"

static const int32_t readings[] PROGMEM = {%s};

static void send(char character) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = character; }

static void show(uint32_t value)
{
    send('<');
    for (int i = 28; i >= 0; i -= 4) send("0123456789abcdef"[value >> i & 15]);
    send('\\n');
}

int main(void)
{
    UCSR0B = 1 << TXEN0;
    for (const int32_t *next = readings; next < readings + sizeof readings / 4;) {
        int16_t x[FSREG_N_FEATURES];
        int32_t scores[FSREG_N_SCORES], label = 0;
        for (int j = 0; j < FSREG_N_FEATURES; j++) x[j] = fsreg_input(j, pgm_read_dword(next++));
        fsreg_scores(x, scores);
        for (int k = 0; k < FSREG_N_SCORES; k++) show(scores[k]);
#ifdef FSREG_N_CLASSES
        label = fsreg_predict(x);
#endif
        show(label);
    }
    sleep_mode();
}
"""


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"Install {' and '.join(missing)}, as .ci/devices does")


@needs("cc")
@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize("case", CASES)
def test_the_c_gives_pythons_numbers_and_never_overflows(case, bits, tmp_path):
    model = integer(case, bits)
    readings = hard_readings(model, CASES[case][1], usual=300)
    traps = ("-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    np.testing.assert_array_equal(
        devices.on_host(model, readings, tmp_path, *traps), expected(model, readings)
    )


@needs("cc")
def test_the_c_keeps_the_threshold(tmp_path):
    saved, X = CASES["balanced sum"]
    p = saved.predict_proba(X)[:, 1]
    saved = dataclasses.replace(saved, task=saved.task.with_threshold(float(np.sort(p)[29:31].mean())))
    model = quantised(saved, X, 16)
    assert devices.on_host(model, model.readings(X), tmp_path)[:, -1].tolist() == saved.predict(X).tolist()
    assert saved.predict(X).sum() == 270 != (p > 0.5).sum()


@needs(*devices.M0_TOOLS)
@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize("case", CASES)
def test_a_cortex_m0_gives_the_same_without_libraries_in_the_stated_memory(case, bits, tmp_path):
    model = integer(case, bits)
    readings, stated = hard_readings(model, CASES[case][1]), Footprint.of(model)
    run = devices.on_cortex_m0(model, readings, tmp_path)
    np.testing.assert_array_equal(run.results, expected(model, readings))
    # No floating-point helper, libm, heap or anything else. The firmware is linked without libc and libgcc.
    assert run.imports == []
    assert run.sections.get(".static", 0) == 0
    # The compiler may put the tables of a very small model into the code.
    assert run.sections.get(".tables", stated.tables if stated.tables < 100 else 0) == stated.tables
    assert stated.code / 4 < run.sections[".code"] <= stated.code
    assert stated.stack - 128 <= run.stack <= stated.stack


@needs("avr-gcc", "simavr")
@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize("case", ["balanced", "pruned", "uneven sum", "many nodes", "steep", "relu", "tanh"])
def test_an_avr_with_16_bit_int_gives_the_same_from_flash(case, bits, tmp_path):
    model = integer(case, bits)
    readings = hard_readings(model, CASES[case][1], usual=10)
    devices.write(model, readings, tmp_path)
    (tmp_path / "main.c").write_text(AVR_MAIN % cells(readings))
    gcc = ["avr-gcc", "-mmcu=atmega328p", "-Os"]
    call(tmp_path, *gcc, *devices.STRICT, "-c", "model.c")
    call(tmp_path, *gcc, "main.c", "model.o", "-o", "firmware")
    words = re.findall(
        r"<([0-9a-f]{8})", call(tmp_path, "simavr", "-m", "atmega328p", "-f", 16_000_000, "firmware")
    )
    results = np.frombuffer(bytes.fromhex("".join(words)), ">i4").reshape(len(readings), -1)
    np.testing.assert_array_equal(results, expected(model, readings))
    sizes = dict(re.findall(r"^(\.\S+) +(\d+)", call(tmp_path, "avr-size", "-A", "model.o"), re.M))
    assert 0 <= model.table_bytes - int(sizes[".progmem.data"]) < 4
    assert {sizes.get(name, "0") for name in (".data", ".bss", ".rodata")} == {"0"}


@needs("avr-gcc")
def test_a_model_too_large_for_an_avr_says_so(tmp_path):
    model = quantised(*model_of(LDKLConfig(depth=4), X=PIXELS[:, :250], scale="shared"), 16)
    devices.write(model, np.zeros(0), tmp_path)
    with pytest.raises(RuntimeError, match="Export a smaller model"):
        call(tmp_path, "avr-gcc", "-mmcu=atmega2560", "-c", "model.c")


@needs("arduino-builder")
@pytest.mark.skipif(not ARDUINO.exists(), reason="Install arduino-core-avr, as .ci/devices does")
def test_the_arduino_library_builds_for_an_uno_without_floats_or_heap(tmp_path):
    for path, text in to_integer_c(integer("balanced", 8), "Tilt", arduino=True).items():
        (tmp_path / "libraries" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "libraries" / path).write_text(text, encoding="utf-8")
    (tmp_path / "build").mkdir()
    folders = ["-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"]
    folders += ["-libraries", "libraries", "-build-path", tmp_path / "build"]
    # Debian's core uses DECIMAL_DIG, which its compiler defines only for C.
    board = ["-fqbn", "arduino:avr:uno", "-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]
    said = call(
        tmp_path, "arduino-builder", *folders, *board, "libraries/Tilt_model/examples/Predict/Predict.ino"
    )
    assert "WARNING" not in said
    symbols = call(tmp_path, "avr-nm", "build/Predict.ino.elf")
    assert " tables" in symbols
    assert not re.search(r"sf3|__fp_|malloc", symbols)
