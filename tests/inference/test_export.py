"""The C is compiled and the ONNX is run, and both must give Python's scores."""

import ctypes
import dataclasses
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from fsreg import FsregError, FsregWarning
from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.preprocessing.pipeline import STEPS, Preprocessing
from fsreg.inference.export import c
from fsreg.inference.ldkl.tree import Tree, balanced
from fsreg.inference.model import SavedModel
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import ACTIVATIONS, LinearConfig, MLPConfig
from fsreg.tasks.base import task_named
from fsreg.tasks.classification.scores import class_indices

RNG = np.random.default_rng(0)
SPECTRA = (1 + RNG.random((40, 19))).astype(np.float32)
GAPS = np.where(RNG.random(SPECTRA.shape) < 0.1, np.nan, SPECTRA)
ODD = ["*/ int x; /*", 'a"b\\', "??/", "é\n%s", "\u202e"]
PLAIN = {"log": False, "tfidf": False, "scatter": "none", "derivative": 0, "window": 5, "scale": "standard"}
TASKS = {
    "two": (np.arange(40) % 2, "classification"),
    "odd": (np.array(ODD * 8), "classification"),
    "values": (RNG.normal(500, 20, (40, 2)), "regression"),
}


def model_of(
    config, task="two", X=SPECTRA, nodes=None, covariates=(), patterns=(), text=(), rng=RNG, **preprocess
):
    def normal(*shape):
        return (rng.normal(size=shape) / shape[0] ** 0.5).astype(np.float32)

    options = PreprocessConfig(**PLAIN | preprocess)
    featuriser, target = (
        fit_featuriser(Dataset(X, blocks=patterns, text=text), options),
        task_named(TASKS[task][1]).fit(TASKS[task][0]),
    )
    d, m = len(featuriser.names), target.n_outputs
    if isinstance(config, LDKLConfig):
        nodes = balanced(config.depth) if nodes is None else np.array(nodes)
        weights = Tree(nodes, normal(d + 1, 2 + m, len(nodes)).T, config.sigma).to_weights()
    else:
        widths = [*getattr(config, "hidden", ()), m]
        weights = {"input.weight": normal(d, widths[0]), "input.bias": normal(widths[0])}
        for i, width in enumerate(widths[1:]):
            weights |= {f"layers.{i}.weight": normal(width, widths[i]), f"layers.{i}.bias": normal(width)}
    free = featuriser.mask(covariates)
    blocks = featuriser.block_positions(free)
    fitted = Preprocessing.fit(featuriser.transform(X), options, free, featuriser.imputes, blocks)
    if target.classes:
        target = dataclasses.replace(target, scale=np.full(m, 1.7), offset=np.linspace(0.2, -0.2, m))
    return SavedModel(featuriser, fitted, config, weights, target), X


FRAME = pd.DataFrame(SPECTRA[:, :5], columns=ODD).assign(site=["a", "b", None, "c"] * 10)
TEXTS = np.array(["Good good film", "bad plot", "", "a film, a plot"] * 10, dtype=object)
BLOCKS = pd.DataFrame(GAPS.copy(), columns=[f"{'abcde'[i // 4]}{i}" for i in range(19)])
BLOCKS.iloc[1::4, 4:12] = np.nan
CASES = {
    "linear": model_of(LinearConfig(), scale="none"),
    "linear odd names": model_of(LinearConfig(), "odd", FRAME),
    "linear text": model_of(LinearConfig(), "odd", TEXTS, tfidf=True, scale="none"),
    "linear text and columns": model_of(
        LinearConfig(),
        X=FRAME.assign(note=TEXTS),
        text=("note",),
        covariates=("??/",),
        tfidf=True,
        scale="auto",
    ),
    "linear msc": model_of(LinearConfig(), "values", scatter="msc", derivative=1, covariates=("x0", "x7")),
    "linear rank": model_of(LinearConfig(), X=GAPS.round(1), rank=True, covariates=("x2",)),
    "linear clr": model_of(LinearConfig(), "values", GAPS * (SPECTRA > 1.1), clr=True),
    "linear blocks": model_of(
        LinearConfig(),
        X=BLOCKS,
        patterns=("a*", "b*", "c*", "d*"),
        blocks={"a": {"log": True}, "b": {"log": True}, "c": {"scatter": "snv"}, "d": {"scatter": "snv"}},
    ),
    "ldkl root": model_of(LDKLConfig(depth=0), X=SPECTRA[:, :2]),
    "ldkl gaps": model_of(LDKLConfig(sigma=0.5), "odd", GAPS, log=True, covariates=("x3",)),
    "ldkl pruned": model_of(LDKLConfig(), "values", nodes=[0, 2, 5, 6, 11, 24], scatter="snv", derivative=2),
    "ldkl sum": model_of(LDKLConfig(), "odd", nodes=[0, 2, 5, 6, 0, 0, 1, 2]),
    **{
        f"mlp {name}": model_of(MLPConfig([7, 4], name), list(TASKS)[i % 3])
        for i, name in enumerate(ACTIVATIONS)
    },
}


def compiled(model, folder, prefix="fsreg", more_flags=()):
    if not shutil.which("cc"):
        pytest.skip("There is no C compiler")
    for name, text in c.to_c(model, prefix).items():
        (folder / name).write_text(text, encoding="utf-8")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O1", "-shared", "-fPIC"]
    subprocess.run(
        ["cc", *flags, *more_flags, "-include", "model.h", "model.c", "-o", "model.so", "-lm"],
        cwd=folder,
        check=True,
    )
    return ctypes.CDLL(str(folder / "model.so"))


def run_c(model, rows, folder):
    library, scores = compiled(model, folder), np.empty((len(rows), model.task.n_outputs), np.float32)
    for row, out in zip(rows, scores, strict=True):
        library.fsreg_scores(row.ctypes, out.ctypes)
    return scores, None if not model.task.classes else [library.fsreg_predict(row.ctypes) for row in rows]


def session(model):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    from fsreg.inference.export.onnx_model import to_onnx

    content = to_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    return runtime.InferenceSession(content, providers=["CPUExecutionProvider"])


def run_onnx(model, rows, folder):
    scores, *rest = session(model).run(None, {"x": rows})
    return scores, rest[1] if rest else None


@pytest.mark.parametrize("run", [run_c, run_onnx])
def test_the_export_keeps_the_threshold(run, tmp_path):
    model, X = CASES["linear"]
    p = model.predict_proba(X)[:, 1]
    model = dataclasses.replace(model, task=model.task.with_threshold(float(np.sort(p)[3:5].mean())))
    indices = run(model, np.array(X, np.float32, order="C"), tmp_path)[1]
    assert list(indices) == (p > model.task.threshold).tolist() != (p > 0.5).tolist()


@pytest.mark.parametrize("run", [run_c, run_onnx])
@pytest.mark.parametrize("case", CASES)
def test_the_export_gives_pythons_scores_and_nan_for_infinity(case, run, tmp_path):
    model, X = CASES[case]
    model = model.folded() if "mlp" in case else model
    rows = model.featuriser.transform(X)
    rows = np.array(rows.toarray() if model.featuriser.vocabulary else rows, np.float32, order="C")
    # A flat spectrum has no spread to divide by.
    rows[0] = 1
    wanted = model.scores_of_features(rows)
    rows[-1, 0] = np.inf
    if "rank" in case and run is run_onnx:
        with pytest.raises(FsregError, match=r"cannot be exported to ONNX\. Use format=c"):
            run(model, rows, tmp_path)
        return
    scores, indices = run(model, rows, tmp_path)
    np.testing.assert_allclose(scores[:-1], wanted[:-1], rtol=1e-4, atol=1e-4)
    assert np.isnan(scores[-1]).all()
    if indices is not None:
        assert list(indices) == [*class_indices(wanted[:-1]), -1]


@pytest.mark.parametrize("run", [run_c, run_onnx])
def test_a_row_of_no_counts_gets_the_empty_scores(run, tmp_path):
    model = dataclasses.replace(CASES["linear text"][0], empty_scores=np.arange(5.0))
    rows = model.featuriser.transform(["", "good"]).toarray()
    np.testing.assert_allclose(run(model, rows, tmp_path)[0], [range(5), *model.scores(["good"])], atol=1e-5)


def test_the_cases_cover_every_step():
    covered = {step.kind() for model, _ in CASES.values() for step in model.preprocessing.steps}
    assert covered == STEPS.keys() - {"align"}


def test_a_model_that_aligns_batches_is_refused():
    model = CASES["linear"][0]
    aligning = dataclasses.replace(model, featuriser=dataclasses.replace(model.featuriser, batch="site"))
    with pytest.raises(FsregError, match="cannot be exported, since it aligns a new batch"):
        c.to_c(aligning)


def test_labels_stay_text_and_the_prefix_names_everything(tmp_path):
    library = compiled(CASES["linear odd names"][0], tmp_path, prefix="Spam2")
    assert [label.decode() for label in (ctypes.c_char_p * 5).in_dll(library, "Spam2_labels")] == sorted(ODD)
    assert hasattr(library, "Spam2_scores")
    assert not hasattr(library, "fsreg_scores")
    assert 'x[5] "site=a"' in (tmp_path / "model.h").read_text(encoding="utf-8")


def test_onnx_has_the_names_and_the_probabilities():
    model, X = CASES["ldkl root"]
    runtime = session(model)
    notes = runtime.get_modelmeta().custom_metadata_map
    assert (json.loads(notes["features"]), json.loads(notes["labels"])) == (["x0", "x1"], [0, 1])
    np.testing.assert_allclose(
        runtime.run(["probabilities"], {"x": X.copy()})[0], model.predict_proba(X), atol=1e-5
    )


def test_a_text_model_says_what_to_supply():
    notes = session(CASES["linear text"][0]).get_modelmeta().custom_metadata_map
    assert (notes["lower_case"], notes["prefix"]) == ("true", "0")
    header = c.to_c(CASES["linear text"][0])["model.h"]
    assert "the caller must count the words" in header
    assert 'x[0] "bad"' in header


def test_what_cannot_be_exported_well_is_named():
    model = CASES["linear"][0]
    with pytest.raises(FsregError, match="must be a C name"):
        c.to_c(model, "2x")
    with pytest.warns(FsregWarning, match="too coarse for the column 'x0'"):
        c.to_c(model_of(LinearConfig(), X=SPECTRA[:, :1].astype(float) + 1e9)[0])
    other = dataclasses.replace(model)
    vars(other)["predictor"] = np.tanh
    with pytest.raises(FsregError, match="cannot be exported"):
        c.to_c(other)
