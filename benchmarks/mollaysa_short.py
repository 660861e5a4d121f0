"""How the benchmarks depart from the recipes of Mollaysa et al. (2017), to take hours and not days."""

# Every other value of the paper's grids.
STRENGTHS = [0.001, 0.1, 10]
TEXT_GRIDS = {"dropout": [0.1, 0.3, 0.5], "none": [0]}
# Deeper cuts, which leave about as many words as the paper's table 2 has.
MIN_COUNTS = {"amazon": 12, "20news": 36}
WMD_CORPORA = ("bbcsport", "twitter")


def departures(recipe: str, row: str, reg: str) -> list[str]:
    # The analytical penalty's batches are a quarter of the size.
    interval = 100 if reg == "analytical" else 50
    words = [f"validation.interval={interval}", "validation.stop=stall"]
    if recipe in ("table1", "figure2"):
        return words
    words += ["search.folds=1", f"search.strengths={TEXT_GRIDS.get(reg, STRENGTHS)}"]
    if recipe == "table4":
        words.append("optimiser.row_wise=true")
    return words + [f"preprocess.min_count={count}" for corpus, count in MIN_COUNTS.items() if corpus == row]
