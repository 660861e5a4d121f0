import numpy as np
import pytest

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.alignment import UNNAMED
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.errors import FsregWarning

RNG = np.random.default_rng(0)
TRUE = RNG.normal(size=(240, 200))
CODES = np.repeat([7, 3, 11], 80)
MEASURED = TRUE * np.repeat([1, 3, 0.2], 80)[:, None] + np.repeat(RNG.normal(0, 5, (3, 200)), 80, axis=0)
TRAIN, NEW = np.arange(160), np.arange(160, 240)


def fitted(X=MEASURED[TRAIN], free=None):
    return Preprocessing.fit(X, PreprocessConfig(scale="standard"), free, True, batches=CODES[TRAIN])


def distance(aligned, rows):
    return np.sqrt(np.mean((aligned - TRUE[rows]) ** 2))


def test_known_and_new_batches_come_out_on_one_scale():
    assert distance(fitted().transform(MEASURED, CODES)[TRAIN], TRAIN) < 0.16
    assert distance(fitted().transform(MEASURED, CODES)[NEW], NEW) < 0.16


def test_a_row_of_a_known_batch_does_not_depend_on_the_other_rows():
    steps = Preprocessing.from_state(*fitted().to_state())
    np.testing.assert_array_equal(
        steps.transform(MEASURED[:1], CODES[:1]), fitted().transform(MEASURED, CODES)[:1]
    )


def test_a_new_batch_may_come_in_parts():
    steps = fitted().adapted([(MEASURED[part], CODES[part]) for part in np.array_split(NEW, 3)])
    whole = fitted().transform(MEASURED[NEW], CODES[NEW])
    np.testing.assert_allclose(steps.transform(MEASURED[NEW[:2]], CODES[NEW[:2]]), whole[:2], atol=1e-5)


def test_a_small_batch_that_needs_no_alignment_keeps_its_values():
    with pytest.warns(FsregWarning, match="2 are too few"):
        aligned = fitted(TRUE[TRAIN]).transform(TRUE[NEW[:2]], np.full(2, UNNAMED))
    # Centring two rows on their own mean would give 0.7.
    assert distance(aligned, NEW[:2]) < 0.25


def test_covariates_stay_unaligned_and_empty_cells_are_zero():
    free, rows = np.arange(200) == 0, np.where(np.arange(200) > 150, np.nan, MEASURED[NEW])
    aligned = fitted(free=free).transform(rows, CODES[NEW])
    covariate = MEASURED[TRAIN, 0]
    np.testing.assert_allclose(aligned[:, 0], (rows[:, 0] - covariate.mean()) / covariate.std(), atol=1e-5)
    np.testing.assert_allclose(aligned[:, 151:], 0, atol=0.02)
