"""A table or figure of Mollaysa et al. (2017), beside the published one: python benchmarks/mollaysa.py table1

The recipes run in the shortened form that docs/reproduction.md describes, unless --full is given. Finished cells
are kept in outputs/benchmarks/mollaysa; delete that folder to run them again.
"""

import argparse
import sys
from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from mollaysa_cells import RESULTS, Result, cell, word_movers
from mollaysa_published import PUBLISHED, REGS, WMD
from mollaysa_short import WMD_CORPORA, departures
from printing import show

from fsreg.evaluation.significance import Units

LEVEL = 0.05
# The paper lacks the last, which shows what early stopping does alone.
TEXT_REGS = (*REGS, "none")


def on_synthetic_set(variant: str, reg: str, seed: int, options: argparse.Namespace) -> Result:
    """Shortened fits choose among the whole grid, and the recipe as it stands then trains their choice."""
    words = ["experiment=table1", f"reg={reg}", f"data.variant={variant}", f"seed={seed}", *options.set]
    if options.full:
        return cell(words)[0]
    (choice,) = cell([*words, *departures("table1", variant, reg)])
    (final,) = cell([*words, f"search.strengths=[{choice['strength']}]"])
    return final | {"validation": choice["validation"], "seconds": choice["seconds"] + final["seconds"]}


def results_of(table: str, row: str, reg: str, options: argparse.Namespace) -> list[Result]:
    """One for each seed of a synthetic set, or for each fold of a corpus."""
    if table == "table1":
        results = [on_synthetic_set(row, reg, seed, options) for seed in range(options.seeds)]
    else:
        changes = [] if options.full else departures(table, row, reg)
        words = [f"experiment={table}", f"reg={reg}", f"corpus={row}", *changes, *options.set]
        results = cell(words, options.folds)
    seconds = sum(result["seconds"] for result in results)
    print(f"{row}, {reg}: {seconds:.0f} CPU s, validation {results[0]['validation']}", file=sys.stderr)
    return results


def errors(results: list[Result]) -> np.ndarray:
    return np.array([100 * np.mean(result["wrong"]) for result in results])


def mark(results: list[Result], others: list[Result]) -> str:
    """McNemar's test over all the tested rows: + is significantly better, - worse, and = neither."""
    wrong, other = (np.concatenate([result["wrong"] for result in its]) > 0 for its in (results, others))
    test = Units([(np.arange(0), np.arange(len(wrong)))]).mcnemar(wrong, other)
    return "=" if test["p"] >= LEVEL else "+" if test["won"] > test["lost"] else "-"


def beside(ours: str, published: float) -> str:
    return ours if np.isnan(published) else f"{ours} ({published:.2f})"


def table(name: str, options: argparse.Namespace) -> None:
    regs, lay_out = (REGS, synthetic_table) if name == "table1" else (TEXT_REGS, text_table)
    rows = options.rows or PUBLISHED[name]
    found = {row: [results_of(name, row, reg, options) for reg in regs] for row in rows}
    lay_out(name, found, options)
    show(["Chosen strength", *regs], ([row, *map(strengths, cells)] for row, cells in found.items()))


def strengths(results: list[Result]) -> str:
    counts = sorted(Counter(result["strength"] for result in results).items())
    return ", ".join(f"{strength:g}" + f" ({count})" * (len(results) > 1) for strength, count in counts)


def synthetic_table(name: str, found: dict[str, list[list[Result]]], options: argparse.Namespace) -> None:
    def mean(values: np.ndarray) -> str:
        spread = f" ± {values.std(ddof=1) / len(values) ** 0.5:.1f}" if len(values) > 1 else ""
        return f"{values.mean():.2f}{spread}"

    lines = []
    for row, cells in found.items():
        ours, theirs, l2 = [errors(results) for results in cells], PUBLISHED[name][row], REGS.index("l2")
        gains = [beside(mean(ours[l2] - ours[i]), theirs[l2] - theirs[i]) for i in range(l2)]
        lines.append([row, *map(beside, map(mean, ours), theirs), *gains])
    show(["% error (published)", *REGS, *(f"gain of {reg} over l2" for reg in REGS[:2])], lines)


def text_table(name: str, found: dict[str, list[list[Result]]], options: argparse.Namespace) -> None:
    def marked(results: list[Result], *later: list[Result]) -> str:
        marks = "".join(mark(results, others) for others in later)
        return f"{errors(results).mean():.2f}" + (f" `{marks}`" if marks else "")

    header, lines = ["% error (published)", *TEXT_REGS], []
    theirs = np.array([[*PUBLISHED[name][row], np.nan] for row in found])
    for (row, cells), published in zip(found.items(), theirs, strict=True):
        lines.append([row, *(beside(marked(*cells[i:]), published[i]) for i in range(len(cells)))])
    ours = np.mean([[errors(results).mean() for results in cells] for cells in found.values()], axis=0)
    lines.append(["mean", *map(beside, (f"{mean:.2f}" for mean in ours), theirs.mean(axis=0))])
    if name == "table3":
        column = ["WMD", *(beside(word_movers_error(row, options), WMD[row]) for row in found), ""]
        header, *lines = ([*line, last] for line, last in zip([header, *lines], column, strict=True))
    show(header, lines)


def word_movers_error(corpus: str, options: argparse.Namespace) -> str:
    if not options.full and corpus not in WMD_CORPORA:
        return "not run"
    # Unlike `heat`, `knn` lets a test document keep the words that no training document has.
    words = [
        "experiment=table3",
        f"corpus={corpus}",
        "similarity=knn",
        *["search.folds=1"] * (not options.full),
    ]
    return f"{errors(cell(words, options.folds, word_movers)).mean():.2f}"


def figure2(options: argparse.Namespace) -> None:
    """Each regulariser at the strength that table 1 chose, for the first seed of A1."""
    figure = Figure((9, 3.6), layout="constrained")
    by_epoch, by_step = figure.subplots(1, 2, sharey=True)
    for reg in REGS:
        strength = on_synthetic_set("A1", reg, 0, options)["strength"]
        changes = [] if options.full else departures("figure2", "A1", reg)
        (result,) = cell(
            ["experiment=figure2", f"reg={reg}", f"reg.strength={strength}", *changes, *options.set]
        )
        steps, error = np.transpose(result["curve"])
        by_epoch.plot(
            steps / result["steps_per_epoch"], 100 * error, label=f"{reg}, {strength:g}", linewidth=1
        )
        by_step.plot(steps, 100 * error, linewidth=1)
    by_epoch.set(xlabel="epoch", ylabel="validation error on A1, %", ylim=(38, 70))
    by_step.set(xlabel="step")
    by_epoch.legend(frameon=False)
    figure.savefig(RESULTS / "figure2.png", dpi=100)
    print(RESULTS / "figure2.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*PUBLISHED, "figure2"])
    parser.add_argument("--full", action="store_true", help="the paper's protocol, which takes days")
    parser.add_argument("--rows", nargs="+", help="some of the table's data sets")
    parser.add_argument("--seeds", type=int, default=5, help="for the synthetic sets")
    parser.add_argument("--folds", type=int, help="of a corpus's five: 1, or all with --full")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for every network")
    arguments = parser.parse_args()
    arguments.folds = arguments.folds or (5 if arguments.full else 1)
    if unknown := set(arguments.rows or ()) - set(known := PUBLISHED.get(arguments.what, ())):
        parser.error(f"{arguments.what} has no row {unknown.pop()}. Its rows: {', '.join(known) or 'none'}.")
    figure2(arguments) if arguments.what == "figure2" else table(arguments.what, arguments)
