"""The recorded runs: programs written against the release, which use only its public interface.

Each returns plain values, and runs in a folder that holds the files of `inputs.write_files`. A run that has been
recorded is never edited. Add another instead.
"""

import contextlib
import io
import json
import shlex
import shutil
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

import fsreg
from fsreg.cli.main import main
from tests.compatibility import inputs

FEW = 4
#: Stands for a value that is not compared. Its key must still exist.
ANY = "*"
#: Prose, and values that depend on the clock or the installation.
UNSTEADY = {"notes", "title", "timings", "seconds", "versions"}
TABLE = inputs.table()
X = TABLE[inputs.NAMES]
SETS = {"side": "sets", "side.path": "sets.gmt"}
VECTORS = {"side": "vectors", "side.path": "vectors.csv"}
ADAM = {"trainer.max_steps": 12, "batch_size": 16}
SMALL = {"model.hidden": [4]}
TREE = {"model.depth": 2, "model.steps": 40, "model.noise": 0.1}


def plain(value):
    """As JSON, with seven digits."""
    if isinstance(value, dict):
        return {str(key): blank(item) if key in UNSTEADY else plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else str(value)
    return value


def blank(value):
    return dict.fromkeys(value, ANY) if isinstance(value, dict) else ANY


def outputs(model, rows):
    found = {"predict": model.predict(rows)}
    if hasattr(model, "predict_proba"):
        found |= {"decision_function": model.decision_function(rows), "proba": model.predict_proba(rows[:1])}
    return found


def fitted(model, rows):
    losses = [trial["loss"] for trial in model.trials_]
    return outputs(model, rows[:FEW]) | {"chosen": model.chosen_, "losses": losses}


def fit(target, model, reg, strength=None, options=(), *, rows=X, side=None, **by_row):
    """`target` is a column of the table, several of them, or the values themselves."""
    y = TABLE[target] if isinstance(target, str | list) else target
    kind = fsreg.FSRegRegressor if np.asarray(y).dtype.kind == "f" else fsreg.FSRegClassifier
    keys = {"search.folds": 2} | ({} if strength is None else {"reg.strength": strength}) | dict(options)
    return fitted(kind(model, reg, side=side, options=keys, random_state=1).fit(rows, y, **by_row), rows)


def conjugate_gradients():
    rows, y = inputs.large_sparse()
    return fit(y, "linear", "l2", 0.01, {"reg.focus": 0, "search.folds": 1}, rows=rows)


def text(model, reg, strength=None, options=()):
    rows = inputs.documents()
    return fit(rows.label, model, reg, strength, options, rows=list(rows.text), side=inputs.word_vectors())


def ldkl(target, options=(), **parameters):
    kind = fsreg.LDKLRegressor if target == "value" else fsreg.LDKLClassifier
    keys = {"model.steps": 40, "model.noise": 0.1, "search.folds": 1} | dict(options)
    model = kind(**{"depth": 2} | parameters, options=keys, random_state=1).fit(X, TABLE[target])
    return fitted(model, X) | {"nodes": len(model.tree_), "depth": model.tree_.depth}


def ldkl_distil_and_prune():
    circles = inputs.circles()
    rows, y = circles[["a", "b"]].to_numpy(), circles.label.to_numpy()
    model = fsreg.LDKLClassifier(2, options={"model.steps": 40, "model.noise": 0.1, "search.folds": 1})
    model.distil(rows, y, KNeighborsClassifier().fit(rows, y), points=200)
    smaller = model.prune(rows[:100], y[:100], tolerance=0.05, held_out=(rows[100:], y[100:]))
    return outputs(smaller, rows[:FEW]) | {"distillation": model.distillation_, "pruning": smaller.pruning_}


def attributes_and_saving():
    options = {"search.folds": 2, "search.strengths": [0.1], "reg.focus": 0}
    model = fsreg.FSRegClassifier("linear", "diffusion", side=inputs.vectors(), options=options)
    loaded = fsreg.load(model.fit(X, TABLE.three).save("from-python"))
    names = "chosen_", "trials_", "coverage_", "classes_", "n_features_in_", "feature_names_in_"
    return {name: getattr(model, name) for name in names} | outputs(loaded, X[:FEW])


def compare_in_python():
    options = {"search.folds": 2, "reg.strength": 0.1, "compare.baselines": "none", "compare.shuffles": 2}
    result = fsreg.compare(
        X.to_numpy(),
        TABLE.three,
        inputs.graph(),
        reg="diffusion",
        test=np.arange(40, 60),
        sample_weight=TABLE.weight,
        estimators={"knn": KNeighborsClassifier()},
        options=options,
        random_state=1,
    )
    return {"result": dict(result), "verdict": result.verdict}


def penalties():
    import torch

    from fsreg.functional import jacobian_laplacian, stochastic_penalty

    rows, weights = torch.tensor(X.to_numpy()).float(), torch.tensor(inputs.vectors().to_numpy()).float()
    arguments = (lambda x: (x @ weights).tanh()), rows, inputs.graph()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return [
            jacobian_laplacian(*arguments),
            jacobian_laplacian(*arguments, normalised=True),
            stochastic_penalty(*arguments, p=3, c=0.5, normalised=True),
        ]


def _save_no_figure(figure, target, **options):
    """Drawing would take most of the runs' time, and no picture is compared."""
    if hasattr(target, "write"):
        target.write("<svg></svg>")
    else:
        Path(target).touch()


def command(line):
    """Run `fsreg LINE`, and return what it printed."""
    with (
        mock.patch("matplotlib.figure.Figure.savefig", _save_no_figure),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        assert main(shlex.split(line)) == 0, line
    return printed.getvalue()


def products(line, out="out"):
    """The files that a command writes: JSON whole, the first rows of tables, and the names of the rest."""
    command(f"{line} out={out}")
    found = {}
    for path in sorted(Path(out).glob("[!.]*")):
        found[path.name] = ANY
        if path.suffix == ".json":
            found[path.name] = json.loads(path.read_text(encoding="utf-8"))
        elif path.suffix == ".csv":
            found[path.name] = pd.read_csv(path)[:FEW].to_dict("list")
    return found


def train_and_predict(line, file):
    return {
        "train": products(f"train data.path={file} search.folds=2 {line}", "run"),
        "predict": products(f"predict run=run data.path={file}"),
    }


def after_training(training, line):
    command(f"train data=table search.folds=1 evaluation.folds=0 {training} out=run")
    return products(f"{line} run=run")


def exported(training):
    import onnxruntime

    files = after_training(training, "export format=onnx") | products("export run=run prefix=mine", "c")
    session = onnxruntime.InferenceSession("out/model.onnx")
    scores = session.run(None, {session.get_inputs()[0].name: X[:FEW].to_numpy(np.float32)})
    header = Path("c/model.h").read_text(encoding="utf-8").splitlines()
    return files | {
        "onnx": dict(zip([output.name for output in session.get_outputs()], scores, strict=True)),
        "declarations": {line: ANY for line in header if "mine_" in line and line.endswith(";")},
    }


def listed():
    return {
        line.split()[0]: line.split()[1] for line in command("list").splitlines() if "released" not in line
    }


def sweep():
    command(
        f"-m data=table data.path=two.csv {LINEAR} reg.strength=0.1,1 search.folds=2 evaluation.folds=1 out=out"
    )
    results = [json.loads(path.read_text(encoding="utf-8")) for path in Path("out").glob("*/result.json")]
    return {str(result["chosen"]["reg"]["strength"]): result["metrics"] for result in results}


LINEAR = "model=linear reg=l2 reg.focus=0"
QUICK_TREE = "model=ldkl reg=none model.depth=2 model.steps=40 model.noise=0.1"
COMPARE = "compare search.folds=2 evaluation.repeats=1 evaluation.folds=2 reg=diffusion reg.focus=0"
ROLES = "data.target=two data.id=id data.weight=weight data.group=family data.covariates=[age,site]"

SOLVERS = {
    "ridge": partial(fit, "value", "linear", "l2"),
    "ridge-targets-diffusion": partial(
        fit, ["value", "second"], "linear", "diffusion", side=inputs.vectors()
    ),
    "ridge-classes": partial(fit, "three", "linear", "l2", 0.1, {"loss": "squared"}),
    "ridge-weights": partial(fit, "value", "linear", "l2", sample_weight=TABLE.weight, groups=TABLE.family),
    "conjugate-gradients": conjugate_gradients,
    "logistic": partial(fit, "two", "linear", "l2", None, {"reg.focus": 0.5}),
    "logistic-diffusion": partial(fit, "three", "linear", "diffusion", 0.1, side=inputs.graph()),
    "logistic-class-weight": partial(fit, "three", "linear", "l2", 0.1, {"class_weight": "balanced"}),
    "logistic-text": partial(text, "linear", "diffusion", 0.1),
    "squared-hinge": partial(fit, "three", "linear", "l2", 0.1, {"loss": "squared_hinge"}),
    "lasso": partial(fit, "two", "linear", "group_lasso"),
    "lasso-targets": partial(fit, ["value", "second"], "linear", "group_lasso", 0.1),
    "lasso-sets": partial(fit, "three", "linear", "group_lasso", 0.18, SETS | {"reg.over": "sets"}),
    "numpy-lbfgs": partial(fit, "two", "mlp", "l2", 1, SMALL),
    "numpy-lbfgs-diffusion": partial(fit, "value", "mlp", "diffusion", 1, SMALL | VECTORS),
    "torch-lbfgs": partial(fit, "three", "mlp", "l2", 1, SMALL | {"model.activation": "sigmoid"}),
    "torch-lbfgs-regression": partial(fit, "value", "mlp", "l2", 1, SMALL | {"model.init": "glorot"}),
    "ldkl": partial(ldkl, "two"),
    "ldkl-classes": partial(ldkl, "three", class_weight="balanced"),
    "ldkl-regression": partial(ldkl, "value"),
    "ldkl-targets": partial(fit, ["value", "second"], "ldkl", "l2", 0.1, TREE),
    "ldkl-hinge": partial(
        ldkl, "two", loss="hinge", optimiser="sgd", sigma=0.5, lambda_w=0.01, lambda_v=0.01
    ),
    "ldkl-grown": partial(ldkl, "two", grow=4),
    "ldkl-text": partial(text, "ldkl", "none", None, TREE),
    "lightning-ldkl": partial(fit, "two", "ldkl", "analytical", 0.15, ADAM | VECTORS | {"model.depth": 1}),
    "lightning-text": partial(text, "mlp", "swap", 0.3, ADAM | SMALL),
    "lightning-targets": partial(
        fit,
        ["value", "second"],
        "mlp",
        "stochastic",
        0.15,
        ADAM | SMALL | VECTORS,
        sample_weight=TABLE.weight,
    ),
    "lightning-sgd": partial(fit, "value", "linear", "l2", 0.1, ADAM | {"optimiser.name": "sgd"}),
    "lightning-two-regularisers": partial(
        fit, "two", "mlp", "l2", 0.1, ADAM | SMALL | {"reg.also": "dropout", "reg.also.strength": 0.1}
    ),
    "lightning-none": partial(fit, "three", "mlp", "none", None, ADAM | {"model.hidden": [4, 3]}),
}
for reg in ("l2", "diffusion", "group_lasso", "dropout", "analytical", "stochastic", "swap"):
    SOLVERS[f"lightning-{reg}"] = partial(fit, "three", "mlp", reg, 0.1, ADAM | SMALL | VECTORS)
for loss in ("logistic", "sigmoid", "hinge", "squared_hinge", "squared"):
    for classes in ("two", "three"):
        SOLVERS[f"lightning-{loss}-{classes}"] = partial(
            fit, classes, "linear", "none", None, ADAM | {"loss": loss}
        )

PRIORS = {
    "sets": SETS,
    "graph": {"side": "graph", "side.path": "edges.csv"},
    "attributes": {"side": "attributes", "side.path": "attributes.csv"},
    "grid": {"side": "grid", "side.shape": [3, 4]},
    "correlation": {"side": "correlation"},
    "two-sources": SETS | {"side.also": "graph", "side.also.path": "edges.csv"},
    "jaccard": SETS | {"similarity": "jaccard"},
    **{name: VECTORS | {"similarity": name} for name in ("cosine", "heat", "learned")},
}
SOURCES = {
    f"prior-{name}": partial(fit, "value", "linear", "diffusion", 0.1, keys) for name, keys in PRIORS.items()
}

SELECTION = {
    f"metric-{metric}": partial(
        fit, target, "linear", "l2", None, {"metric": metric, "search.strengths": [0.01, 3]}
    )
    for metric, target in {
        "brier": "three",
        "error": "two",
        "auc": "three",
        "macro_f1": "three",
        "mae": "value",
    }.items()
}

PYTHON = {
    "python-attributes": attributes_and_saving,
    "python-compare": compare_in_python,
    "python-distil-prune": ldkl_distil_and_prune,
    "python-penalties": penalties,
}

VERBS = {
    "train-roles": partial(
        train_and_predict,
        f"data=table {ROLES} {LINEAR} search.strengths=[0.1,1] evaluation.folds=2",
        "roles.csv",
    ),
    "train-classes": partial(
        train_and_predict,
        "data=table model=mlp model.hidden=[4] reg=none trainer.max_steps=6 evaluation.folds=1",
        "three.csv",
    ),
    "train-targets": partial(
        train_and_predict,
        f"data=table data.target=[value,second] {LINEAR} reg.strength=0.1 evaluation.folds=2",
        "values.csv",
    ),
    "train-spectra": partial(
        train_and_predict,
        "data=table side=axis model=linear reg=diffusion reg.strength=0.01 reg.steps=3 reg.focus=0 evaluation.folds=1 "
        "preprocess.scatter=msc preprocess.derivative=1 preprocess.window=5",
        "spectra.csv",
    ),
    "train-text": partial(
        train_and_predict,
        "data=text data.unlabelled=unlabelled.txt side=vectors side.path=words.txt model=linear reg=diffusion "
        "reg.strength=0.1 reg.focus=0 reg.rarity=1 evaluation.folds=1",
        "documents.csv",
    ),
    "train-libsvm": partial(train_and_predict, f"data=libsvm {QUICK_TREE} evaluation.folds=1", "rows.libsvm"),
    "train-synthetic": partial(
        products,
        "data.n_rows=60 data.n_features=16 data.n_classes=3 model=linear reg=diffusion reg.strength=0.1 "
        "search.folds=1 evaluation.folds=1",
    ),
    "sweep": sweep,
    "compare-classes": partial(
        products,
        f"{COMPARE} reg.strength=0.1 data=table data.path=two.csv side=sets side.path=sets.gmt "
        "compare.baselines=[linear_svm,elastic_net,kernel_ridge,pls]",
    ),
    "compare-regression": partial(
        products,
        f"{COMPARE} reg.strength=0.1 data=table data.path=value.csv side=vectors side.path=vectors.csv "
        "evaluation.folds=1 search.folds=1 compare.baselines=[ridge,elastic_net,random_forest,kernel_ridge,pls]",
    ),
    "compare-text": partial(
        products,
        f"{COMPARE} reg.strength=0.1 data=text data.path=documents.csv side=vectors side.path=words.txt "
        "evaluation.folds=1 search.folds=1 compare.baselines=[linear_svm,averaged_vectors,wmd]",
    ),
    "explain-linear": partial(
        after_training,
        "data.path=three.csv side=sets side.path=sets.gmt model=linear reg=diffusion reg.strength=0.1",
        "explain refits=3 top=4",
    ),
    "explain-mlp": partial(
        after_training,
        "data.path=value.csv model=mlp model.hidden=[4] reg=l2 reg.strength=1",
        "explain refits=0",
    ),
    "export-linear": partial(exported, f"data.path=three.csv {LINEAR} reg.strength=0.1"),
    "export-ldkl": partial(exported, f"data.path=value.csv {QUICK_TREE}"),
    "prune": partial(after_training, f"data.path=circles.csv {QUICK_TREE}", "prune tolerance=0.05"),
    "distil": partial(
        products,
        f"distil data=table data.path=circles.csv {QUICK_TREE} points=200 search.folds=1 evaluation.folds=0",
    ),
    "list": listed,
}

#: Commands whose folders are kept with the record, as a user keeps them.
KEPT = {
    "roles": f"data=table data.path=roles.csv {ROLES} side=sets side.path=sets.gmt model=linear reg=diffusion "
    "reg.strength=0.1 class_weight=balanced",
    "targets": "data=table data.path=values.csv data.target=[value,second] model=mlp model.hidden=[3] reg=l2 "
    "reg.strength=1",
    "tree": f"data=table data.path=circles.csv {QUICK_TREE}",
    "words": "data=text data.path=documents.csv side=vectors side.path=words.txt model=linear reg=diffusion "
    "reg.strength=0.1",
    "plugin": "data=waves side=alphabet model=smoothed reg=shrink reg.strength=0.1",
}
STORED = {
    "stored-predict": partial(products, "predict run=kept/roles data.path=roles.csv"),
    "stored-predict-targets": partial(products, "predict run=kept/targets data.path=values.csv"),
    "stored-predict-text": partial(products, "predict run=kept/words data.path=documents.csv"),
    "stored-explain": partial(products, "explain run=kept/roles refits=2 top=4"),
    "stored-export": partial(products, "export run=kept/targets"),
    "stored-prune": partial(products, "prune run=kept/tree tolerance=0.05"),
}

#: These leave the model and the regulariser to the search, as the arm without a prior does in `compare`.
AUTO = {
    "auto-classes": partial(fit, "two", "auto", "auto", None, SETS),
    "auto-regression": partial(fit, "value", "auto", "auto"),
    "auto-text": partial(text, "auto", "auto"),
}

#: These need the folder plugin/ on the path.
PLUGIN = {
    "plugin-command": partial(
        products,
        "data=waves side=alphabet model=smoothed reg=shrink reg.strength=0.1 +reg@reg.also=l2 reg.also.strength=1 "
        "search.folds=2 evaluation.folds=1",
    ),
    "plugin-source": partial(
        products,
        "data=waves side=heights side.path=heights.txt similarity.k=2 model=linear reg=diffusion reg.strength=0.1 "
        "search.folds=2 evaluation.folds=0",
    ),
    "plugin-stored": partial(products, "explain run=kept/plugin refits=0"),
    "plugin-module": partial(fit, "three", "sequential", "analytical", 0.15, ADAM | {"side": "alphabet"}),
    "plugin-regulariser": partial(
        fit, "value", "linear", "fused", None, {"side": "alphabet", "similarity": "chain"}
    ),
}

RUNS = SOLVERS | SOURCES | SELECTION | PYTHON | VERBS | STORED | AUTO | PLUGIN


def result_of(name, folder, release):
    """Run one in an empty folder. `release` is the folder of a release's record."""
    inputs.write_files(folder)
    shutil.copytree(release / "kept", folder / "kept")
    with contextlib.chdir(folder):
        return plain(RUNS[name]())
