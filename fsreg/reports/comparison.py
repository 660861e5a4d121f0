"""A comparison in the terminal and in its folder."""

from pathlib import Path
from typing import Any

from fsreg.evaluation.configs import NONE
from fsreg.reports import terminal, wording
from fsreg.reports.files import write_json, write_text

REPORT, RESULT = "report.html", "result.json"


def write_comparison(result: dict[str, Any], folder: Path) -> None:
    from fsreg.reports.html import comparison_page

    write_text(folder / REPORT, comparison_page(result))
    write_json(folder / RESULT, result)


def show_comparison(result: dict[str, Any]) -> None:
    header, rows = wording.arms_table(result, most=2)
    # McNemar's test is left to the report, so that the rest fits in 80 columns.
    width = len(header) - ("mcnemar" in result["gains"][NONE])
    terminal.show_learned(result)
    terminal.console.print(wording.design(result))
    terminal.show(terminal.table(header[:width], (row[:width] for row in rows)))
    terminal.console.print(f"Verdict: {result['verdict']}", *wording.verdict(result), sep="\n")
