"""`compare`, `explain` and the reports, on a table whose names and labels look like markup."""

import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fsreg
from fsreg.cli.main import main

NAMES = ["<b>", "=1+1", "$x$", "[red]", "犬 & </svg>", *(f"g{i}" for i in range(15))]
LABELS = np.array(["<i>no</i>", "=$y_1$ [blue]"])
FIXED = ["search.folds=2", "evaluation.folds=1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((120, 20)), columns=NAMES)
    signal = frame.iloc[:, :5].sum(axis=1)
    frame["<b>"] = 100 * frame["<b>"] + 5000
    frame.assign(label=LABELS[1 * (signal > 0)]).to_csv(folder / "classes.csv", index=False)
    frame.assign(**{"$<u>$": 2 * signal + 7}).to_csv(folder / "values.csv", index=False)
    sets = {"=<s>$z$": NAMES[:5], "second": NAMES[5:10], "third": NAMES[8:15], "fourth": NAMES[15:]}
    lines = ("\t".join([name, "na", *members]) + "\n" for name, members in sets.items())
    (folder / "sets.gmt").write_text("".join(lines), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSREG_CACHE", str(folder / "cache"))
        yield folder


def table(folder, name="classes"):
    return ["data=table", f"data.path={folder / name}.csv"]


def sets(folder):
    return ["side=sets", f"side.path={folder / 'sets.gmt'}"]


@pytest.fixture(scope="module")
def run(folder):
    assert main([*table(folder), *sets(folder), *FIXED, "model=linear", f"out={folder / 'run'}"]) == 0
    return folder / "run"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)
        assert not {"b", "i", "u", "s", "script", "link", "img"} & set(self.tags)
        assert all(link.startswith("#") for link in self.links)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def explained(run, out, *words):
    assert main(["explain", f"run={run}", f"out={out}", *words]) == 0
    return rows_of(out / "features.csv")


def test_the_training_report_is_whole_and_keeps_text_as_text(run):
    page, result = Page(run / "report.html"), json.loads((run / "result.json").read_text())
    assert {*LABELS, *NAMES[:5]} <= set(page.texts)
    assert (
        f"Brier score is {result['metrics']['test']['brier']:.2f} on held-out rows (95% interval" in page.text
    )
    for part in ("Confusion matrix", "Discrimination", "Learning curve", "20 of 20 features"):
        assert part in page.text
    # The evidence sets the strength, so there is no path to draw.
    assert "against strength" not in page.text


def test_a_strength_that_the_folds_choose_is_plotted(folder, tmp_path):
    assert main([*table(folder), *FIXED, "model=linear", "reg=l2", f"out={tmp_path}"]) == 0
    assert "Brier score against strength" in Page(tmp_path / "report.html").text


def test_regression_has_residuals_and_coefficients_in_original_units(folder, tmp_path):
    words = [*table(folder, "values"), "data.target=$<u>$", "model=linear", "reg=l2", *FIXED]
    assert main([*words, f"out={tmp_path}"]) == 0
    page = Page(tmp_path / "report.html")
    assert {"observed $<u>$", "It uses no side-information."} <= set(page.texts)
    found = {row["feature"]: float(row["coefficient"]) for row in explained(tmp_path, tmp_path)}
    assert (found["<b>"], found["$x$"], found["g3"]) == pytest.approx((0.02, 2, 0), abs=1e-3)
    assert json.loads((tmp_path / "explanation.json").read_text())["intercept"] == pytest.approx(
        [-93], abs=0.1
    )


def test_a_run_without_an_estimate_or_a_search_has_a_report(folder, tmp_path):
    fixed = ["model=linear", "reg=l2", "reg.strength=1", "loss=logistic", "early_stopping=false"]
    assert main([*table(folder), *fixed, "evaluation.folds=0", f"out={tmp_path}"]) == 0
    assert "its error was not estimated" in Page(tmp_path / "report.html").text


def test_compare_writes_its_verdict(folder, tmp_path, capsys):
    knn = [
        "compare.estimators.knn.class=sklearn.neighbors.KNeighborsClassifier",
        "compare.estimators.knn.p=[1,2]",
    ]
    words = ["compare", *table(folder), *sets(folder), *FIXED, "evaluation.repeats=1", f"out={tmp_path}"]
    assert main([*words, "compare.baselines=[pls]", "compare.shuffles=2", *knn]) == 0
    result, page = json.loads((tmp_path / "result.json").read_text()), Page(tmp_path / "report.html")
    assert list(result["arms"])[3:] == ["pls", "knn"]
    assert f"Verdict: {result['verdict']}" in capsys.readouterr().out
    assert {result["verdict"], "McNemar p", *LABELS, *NAMES[:5]} <= set(page.texts)
    assert main(words) == 1
    assert "overwrite=true" in capsys.readouterr().err


def test_compare_without_side_information_says_so_once(folder, tmp_path, capsys):
    assert main(["compare", *table(folder), f"out={tmp_path / 'out'}"]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert "no side-information" in message
    assert not (tmp_path / "out").exists()


def test_explain_ranks_features_and_sets_and_keeps_text_as_text(run, tmp_path, capsys):
    rows = explained(run, tmp_path, "top=5")
    assert {row["feature"] for row in rows[:5]} == {"'=1+1", *NAMES[:5]} - {"=1+1"}
    assert {row["class"] for row in rows} == {f"'{LABELS[1]}"}
    assert [float(row["stability"]) for row in rows] == [1] * 5 + [0] * 15
    assert all(float(row["effect_low"]) > 0 for row in rows[:5])
    assert all(float(row["effect_low"]) <= float(row["effect"]) <= float(row["effect_high"]) for row in rows)
    first = rows_of(tmp_path / "sets.csv")[0]
    assert (first["set"], first["members"], first["stability"]) == ("'=<s>$z$", "5", "1")
    assert set(NAMES[:5]) <= set(ElementTree.parse(tmp_path / "features.svg").getroot().itertext())
    assert "=<s>$z$" in ElementTree.parse(tmp_path / "sets.svg").getroot().itertext()
    shown = capsys.readouterr().out
    assert all(text in shown for text in (*NAMES[:5], "[blue]", "original units"))


def test_a_run_with_a_test_set_is_explained_without_a_warning(fsreg, quick, monkeypatch):
    monkeypatch.setattr("fsreg.cli.explain.write_explanation", lambda *_: None)
    assert fsreg(*quick, "data.test_path=rows.csv", "out=a").code == 0
    said = fsreg("explain", "run=a", "refits=1")
    assert "over 30 rows" in said.out
    assert (said.code, said.err) == (0, "")


def test_other_rows_need_labels_only_for_stability(run, folder, tmp_path, capsys):
    pd.read_csv(folder / "classes.csv")[NAMES[::-1]].to_csv(tmp_path / "new.csv", index=False)
    rows = explained(run, tmp_path / "a", f"data.path={tmp_path / 'new.csv'}")
    assert "Stability is left out" in capsys.readouterr().err
    labelled = explained(run, tmp_path / "b", f"data.path={folder / 'classes.csv'}", "refits=2")
    assert [row["importance"] for row in rows] == [row["importance"] for row in labelled]
    assert "stability" in labelled[0].keys() - rows[0].keys()


@pytest.mark.parametrize("model", [["model=mlp", "model.hidden=[3]"], ["model=ldkl", "model.depth=1"]])
def test_any_model_is_explained(model, folder, tmp_path):
    reg = ["reg=l2", "reg.strength=0.1"]
    assert (
        main([*table(folder), *model, *reg, "search.folds=1", "evaluation.folds=0", f"out={tmp_path}"]) == 0
    )
    assert "during one fit" in Page(tmp_path / "report.html").text
    rows = explained(tmp_path, tmp_path, "refits=1", *sets(folder))
    assert not any(row["feature"].startswith("g") or float(row["effect"]) < 0 for row in rows[:4])
    assert "coefficient" not in rows[0]
    assert rows_of(tmp_path / "sets.csv")[0]["set"] == "'=<s>$z$"


def test_words_are_ranked_for_each_class(tmp_path, capsys):
    texts = [
        (f"the {topic} number{i % 4}", k)
        for i in range(9)
        for k, topic in enumerate(["cat", "dog", "owl"], -1)
    ]
    pd.DataFrame(texts, columns=["text", "label"]).to_csv(tmp_path / "texts.csv", index=False)
    assert (
        main(
            [
                "data=text",
                f"data.path={tmp_path / 'texts.csv'}",
                "model=linear",
                "reg=l2",
                *FIXED,
                f"out={tmp_path}",
            ]
        )
        == 0
    )
    first = [row for row in explained(tmp_path, tmp_path, "refits=3") if row["rank"] == "1"]
    assert [(row["class"], row["feature"]) for row in first] == [("-1", "cat"), ("0", "dog"), ("1", "owl")]
    assert first[0]["multiplies"] == "tfidf(value)"
    (tmp_path / "texts.csv").unlink()
    assert main(["explain", f"run={tmp_path}", f"out={tmp_path / 'again'}"]) == 1
    assert "data.path=FILE" in capsys.readouterr().err


def test_a_model_from_python_asks_for_its_rows(folder, tmp_path, capsys):
    frame = pd.read_csv(folder / "classes.csv")
    estimator = fsreg.FSRegClassifier("linear", "l2", options={"search.folds": 2})
    estimator.fit(frame[NAMES], frame["label"]).save(tmp_path)
    assert main(["explain", f"run={tmp_path}", f"out={tmp_path}"]) == 1
    assert "not trained from a file" in capsys.readouterr().err
    assert explained(tmp_path, tmp_path, f"data.path={folder / 'classes.csv'}")[0]["stability"] == "1"
