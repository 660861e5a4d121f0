import dataclasses
import json
import os

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, load
from fsreg.inference import storage


def random_rows(kind, random):
    X = random.normal(size=(40, 6)) * 10.0 ** random.integers(-3, 4, 6) + random.choice([0, 1e6], 6)
    if kind == "text":
        return [" ".join(random.choice(["été", "犬犬", "null", "=sum", "good"], 4)) for _ in X]
    if kind == "frame":
        frame = pd.DataFrame(X, columns=["NA", "007", "é", "${x", "a b", "1e3"])
        return frame.mask(random.random(X.shape) < 0.1).assign(site=random.choice(["a", "b", "c"], 40))
    return sparse.csr_array(np.abs(X) * (random.random(X.shape) < 0.5)) if kind == "sparse" else X


@pytest.mark.parametrize("kind", ["array", "frame", "sparse", "text"])
@pytest.mark.parametrize("model", ["linear", "mlp", "ldkl"])
def test_saving_and_loading_changes_no_prediction(tmp_path, kind, model):
    random = np.random.default_rng(list(f"{kind}{model}".encode()))
    targets = [np.arange(40) % 2 == 0, np.array(["é", "NA", "=1", "007"] * 10), random.normal(size=(40, 2))]
    X, y = random_rows(kind, random), targets[random.integers(3)]
    estimator = FSRegRegressor if y.ndim == 2 else FSRegClassifier
    fitted = estimator(model, "none", options={"trainer.max_steps": 2, "search.folds": 1}).fit(X, y)
    loaded, new = load(fitted.save(tmp_path)), random_rows(kind, random)
    np.testing.assert_array_equal(loaded.scores(new), fitted.model_.scores(new))
    assert loaded.predict(new).tolist() == fitted.predict(new).tolist()


@pytest.fixture(scope="module")
def model():
    X = np.random.default_rng(0).normal(size=(20, 30))
    return FSRegClassifier("linear", "l2", options={"search.folds": 2}).fit(X, X[:, 0] > 0).model_


def rewrite(folder, change):
    """As another version would have written it, with a valid checksum."""
    description = json.loads((folder / "model.json").read_bytes())
    del description["sha256"]
    change(description)
    description["sha256"] = storage._digest(description, (folder / "tensors.safetensors").read_bytes())
    (folder / "model.json").write_text(json.dumps(description))


@pytest.mark.parametrize("name", ["model.json", "tensors.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: None,
        lambda raw: b"",
        lambda raw: b"[]",
        lambda raw: raw[: len(raw) // 2],
        lambda raw: raw.replace(b"x1", b"x2")[:-1] + (b"}" if raw[0] == ord("{") else bytes([raw[-1] ^ 1])),
    ],
    ids=["absent", "empty", "other", "cut", "changed"],
)
def test_a_damaged_model_is_refused_and_can_be_replaced(tmp_path, model, name, damage):
    file = storage.save(model, tmp_path) / name
    content = damage(file.read_bytes())
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(FsregError, match="is damaged"):
        load(tmp_path)
    assert load(storage.save(model, tmp_path, overwrite=True)).config == model.config


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"format_version": storage.FORMAT_VERSION + 1}, "newer than this program"),
        ({"model": {"name": "forest", "plugin": "fsreg-forest"}}, "Install fsreg-forest"),
        ({"model": {"name": "forest"}}, "comes from fsreg, but the installed version lacks it"),
    ],
)
def test_a_model_that_needs_another_program_says_which(tmp_path, model, changes, said):
    rewrite(storage.save(model, tmp_path), lambda description: description.update(changes))
    with pytest.raises(FsregError, match=said):
        load(tmp_path)


def test_options_that_have_gone_or_come_do_not_stop_a_load(tmp_path, model):
    def change(description):
        description["model"]["retired"] = 1
        del description["data"]["header"]

    rewrite(storage.save(model, tmp_path), change)
    assert (load(tmp_path).config, load(tmp_path).data) == (model.config, model.data)


def test_a_failed_overwrite_keeps_the_old_model(tmp_path, model, monkeypatch):
    def rename(source, target, rename=os.rename):
        if ".draft-" in str(source):
            raise OSError("gone")
        rename(source, target)

    storage.save(model, tmp_path)
    other = dataclasses.replace(model, settings={"other": object()})
    with pytest.raises(FsregError, match="exists"):
        storage.save(other, tmp_path)
    monkeypatch.setattr(os, "rename", rename)
    with pytest.raises(OSError, match="gone"):
        storage.save(other, tmp_path, overwrite=True)
    assert load(tmp_path).settings["seed"] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_sweeps_folder_points_to_its_runs(tmp_path, model):
    storage.save(model, tmp_path / "seed=0")
    with pytest.raises(FsregError, match=r"such as .*seed=0$"):
        load(tmp_path)
