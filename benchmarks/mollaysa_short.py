"""How the benchmarks depart from the recipes of Mollaysa et al. (2017), to fit into about an hour of one core."""

SYNTHETIC_GRIDS = {"stochastic": [100, 1000], "analytical": [10], "l2": [0.001], "dropout": [0.3]}
TEXT_GRIDS = {"stochastic": [1], "analytical": [0.001], "l2": [0.001], "dropout": [0.3], "none": [0]}
# Deeper cuts, which leave about as many words as the paper's table 2 has.
MIN_COUNTS = {"amazon": 12, "20news": 36}
WMD_CORPORA = ("bbcsport", "twitter")


def departures(recipe: str, row: str, reg: str) -> list[str]:
    # The analytical penalty's batches are a quarter of the size.
    interval = 100 if reg == "analytical" else 50
    words = [f"validation.interval={interval}", "validation.stop=stall"]
    if recipe == "figure2":
        return [*words, "trainer.max_steps=5000"]
    if recipe == "table1":
        # The stochastic penalty's error goes on falling, noisily, long after the baselines have overfitted,
        # so it keeps the recipe's rule.
        stop = ["validation.stop=rise"] * (reg == "stochastic")
        return [*words, *stop, f"search.strengths={SYNTHETIC_GRIDS[reg]}"]
    words += ["search.folds=1", f"search.strengths={TEXT_GRIDS[reg]}"]
    if recipe == "table4":
        words.append("optimiser.row_wise=true")
    return words + [f"preprocess.min_count={count}" for corpus, count in MIN_COUNTS.items() if corpus == row]
