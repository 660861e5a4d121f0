import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fsreg
from fsreg.data.configs import TableConfig
from fsreg.data.dataset import Dataset
from fsreg.errors import FsregError, FsregWarning
from fsreg.evaluation.attribution import attribution
from fsreg.evaluation.run import train
from fsreg.inference import storage
from fsreg.relevance.effects import standardised_effects
from fsreg.settings import Settings
from fsreg.side.configs import StudyConfig

GENES = [f"g{i}" for i in range(60)]
QUICK = {"model": "linear", "reg": "l2", "reg.strength": 1.0, "reg.focus": 0.0, "search.folds": 2}
RELEASED = Path(__file__).parents[1] / "compatibility" / "releases" / "0.1.0" / "models"


def cohort(seed, labels=(0, 1), n=60):
    """g0 rises and g1 falls with the second of `labels`."""
    rng, ill = np.random.default_rng(seed), np.arange(n) % len(labels)
    X = rng.normal(size=(n, 60)) + np.outer(ill == 1, [2, -2] + [0] * 58)
    return pd.DataFrame(X.round(4), columns=GENES), np.array(labels)[ill]


def saved(folder, X, y, estimator=fsreg.FSRegClassifier, **options):
    return str(estimator(options=QUICK | options).fit(X, y).save(folder))


def effects(run, X, y, ids=None, blocks=()):
    source = StudyConfig(path=run).build(None)
    source.attach(Dataset(X, y, tuple(X.columns), ids=ids, blocks=blocks))
    return {
        column.name: column.values for column in source.describe(tuple(X), None).other["relevance"].columns
    }


def test_effects_are_matched_by_name_and_do_not_depend_on_the_earlier_scale(tmp_path):
    X, y = cohort(0)
    units = 10.0 ** np.random.default_rng(0).uniform(-2, 3, 60)
    standard = {"preprocess.scale": "standard", "preprocess.log": False}
    plain, scaled = (
        saved(tmp_path / "plain", X, y, **standard),
        saved(tmp_path / "scaled", X * units + 5, y, **standard),
    )
    new, labels = cohort(1)
    new = new[GENES[::-1]].assign(other=1.0)
    (first,), (second,) = (effects(run, new, labels).values() for run in (plain, scaled))
    np.testing.assert_allclose(first, second, rtol=1e-2, atol=1e-4)
    assert (np.nanargmax(first), np.nanargmin(first), np.isnan(first[-1])) == (59, 58, True)


def test_effects_under_a_logarithm_are_close_to_those_on_the_training_rows(tmp_path):
    X, y = cohort(0)
    counts = np.exp(X * np.linspace(0.3, 1.2, 60) + np.linspace(6, 2, 60)).round()
    model = fsreg.load(saved(tmp_path, counts, y, **{"preprocess.log": True}))
    exact = attribution(model, counts.to_numpy()).effect
    np.testing.assert_allclose(standardised_effects(model), exact, rtol=0.35)
    assert np.corrcoef(standardised_effects(model).ravel(), exact.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("earlier", "present"),
    [
        (("control", "case"), (0, 1)),
        ((0, 1), ("normal", "Tumour")),
        (("ER-", "ER+"), ("no", "yes")),
        (("control", "AD"), ("Control", "dementia")),
        (("b", "A"), ("B", "a")),
        ((0, 1), (1, 2)),
        (("m", "z", "a"), ("m", "z")),
    ],
)
def test_the_sign_follows_the_classes(earlier, present, tmp_path):
    (found,) = effects(saved(tmp_path, *cohort(0, earlier)), *cohort(1, present)).values()
    # The effect is on the second of the sorted present labels.
    sign = 1 if present[1] == max(present) else -1
    assert sign * found[0] > 0 > sign * found[1]


def test_classes_whose_names_tell_nothing_are_left_to_the_fit(tmp_path, caplog):
    effects(saved(tmp_path, *cohort(0, ("Z", "W"))), *cohort(1, ("p", "q")))
    assert "which of its classes 'W', 'Z' goes with the class 'q' is learned" in caplog.text


def test_several_classes_give_an_effect_each_and_an_amount_gives_one(tmp_path):
    found = effects(saved(tmp_path / "a", *cohort(0, tuple("abc"))), *cohort(1, tuple("xyz")))
    assert list(found) == ["earlier effect on a", "earlier effect on b", "earlier effect on c"]
    assert found["earlier effect on b"].argmax() == 0
    X, _ = cohort(0)
    run = saved(tmp_path / "b", X, X["g5"] * 100, fsreg.FSRegRegressor)
    assert effects(run, *cohort(1, ("control", "case")))["earlier effect"].argmin() == 5


def test_a_blocks_suffix_is_ignored(tmp_path):
    run, (X, y) = saved(tmp_path, *cohort(0)), cohort(1)
    suffixed = effects(run, X.add_suffix("_rna"), y, blocks=("*_rna",))
    np.testing.assert_array_equal(suffixed["earlier effect"], effects(run, X, y)["earlier effect"])


@pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_every_released_model_gives_its_slopes(folder):
    model = fsreg.load(folder)
    found = standardised_effects(model)
    assert found.shape == (len(model.featuriser.names), model.task.n_outputs)
    if not model.featuriser.is_text:
        rows = model.featuriser.transform(pd.read_csv(folder / "rows.csv"))
        assert np.corrcoef(found.ravel(), attribution(model, rows).effect.ravel())[0, 1] > 0.6
    assert np.isfinite(found).all()
    assert found.any()


@pytest.fixture
def from_file(tmp_path):
    """A run on a file with ids, and that file's rows."""
    X, y = cohort(0)
    ids = np.array([f"TCGA-{i:02X}-{7 * i}" for i in range(60)], dtype=object)
    X.assign(id=ids, y=y).to_csv(tmp_path / "old.csv", index=False)
    config = TableConfig(path=str(tmp_path / "old.csv"))
    settings = Settings.from_options(QUICK | {"data": config, "evaluation.folds": 0})
    storage.save(train(config.build(0), settings).outcome.model, tmp_path / "run")
    return str(tmp_path / "run"), X, y, ids


def as_released(run):
    storage.save(dataclasses.replace(storage.load(run), fingerprints=None), run, overwrite=True)


@pytest.mark.parametrize("is_released", [False, True])
def test_shared_rows_are_counted_among_others_and_with_fewer_columns(is_released, from_file):
    run, X, y, _ = from_file
    if is_released:
        as_released(run)
    new, labels = cohort(1)
    effects(run, new, labels)
    pooled = pd.concat([new, X[:7]])[GENES[:15:-1]]
    with pytest.warns(FsregWarning, match="7 of the 67 rows were among this run's training rows"):
        effects(run, pooled, np.append(labels, y[:7]))


def test_the_same_samples_on_another_platform_are_known_by_their_ids(from_file):
    run, X, y, ids = from_file
    with pytest.warns(FsregWarning, match="20 of the 20 rows have the id of one"):
        effects(run, X[:20] * 3 + 1, y[:20], ids[:20])
    stored = b"".join(path.read_bytes() for path in Path(run, "model").iterdir())
    assert b"TCGA" not in stored
    assert not any(np.array(X.iloc[0, 2], kind).tobytes() in stored for kind in ("f4", "f8"))
    assert json.loads(Path(run, "model", "model.json").read_text())["format_version"] == 1


def test_a_released_run_without_its_file_is_known_by_its_means(from_file, tmp_path, caplog):
    run, X, y, _ = from_file
    as_released(run)
    (tmp_path / "old.csv").unlink()
    with pytest.warns(FsregWarning, match="trained on the same rows"):
        effects(run, X[::-1], y[::-1])
    effects(run, *cohort(1))
    assert "cannot be compared with these" in caplog.text


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    with pytest.raises(FsregError, match="holds no saved model"):
        effects(str(tmp_path), *cohort(0))
