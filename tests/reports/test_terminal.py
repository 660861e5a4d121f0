from fsreg.reports import terminal


def shown(table):
    with terminal.console.capture() as captured:
        terminal.show(table)
    return captured.get()


def test_users_text_reaches_the_terminal_as_text():
    text = shown(terminal.table(["[red]a"], [["\x1b[2Jb"]], title="\x9bc"))
    assert [line.strip() for line in text.splitlines() if "─" not in line and line.strip()] == [
        "c",
        "[red]a",
        "[2Jb",
    ]


def test_a_diverged_trial_is_left_out():
    usual = {"reg": "l2", "strength": 1, "preprocess": "", "side_weights": None, "folds": 3, "rows": 50}
    trials = [
        usual | {"model": model, "loss": loss, "error": loss, "chosen": model == "best"}
        for model, loss in (("diverged", None), ("next", 0.4), ("best", 0.2))
    ]
    result = {"trials": trials, "selection_metric": "brier", "task": "classification"}
    assert list(map(str, terminal.trials_table(result).columns[1].cells)) == ["best", "next"]


def test_trials_name_the_sources_that_they_used():
    usual = {"model": "linear", "reg": "l2", "strength": 1, "preprocess": "", "folds": 3, "rows": 50}
    trials = [
        usual | {"side_weights": weights, "loss": i, "error": i, "chosen": not i}
        for i, weights in enumerate([[0, 1], [1, 1], None])
    ]
    result = {"trials": trials, "selection_metric": "brier", "task": "classification"}
    table = terminal.trials_table(result | {"side": [{"name": "sets"}, {"name": "graph"}]})
    assert list(map(str, table.columns[2].cells)) == ["l2 (graph)", "l2 (sets + graph)", "l2"]
