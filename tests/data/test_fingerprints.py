import numpy as np
import pytest
from scipy import sparse

from fsreg.data.fingerprints import Fingerprints

NAMES = [f"g{i}" for i in range(400)]
KINDS = {
    "rounded": lambda rng: rng.normal(size=(200, 400)).round(2),
    "genotypes": lambda rng: rng.binomial(2, 0.2, (200, 400)).astype(float),
    "mostly zeros": lambda rng: rng.poisson(0.03, (200, 400)).astype(float),
    "gaps": lambda rng: np.where(rng.random((200, 400)) < 0.3, np.nan, rng.normal(size=(200, 400))),
    "sparse": lambda rng: sparse.csr_array(rng.poisson(0.03, (200, 400)).astype(float)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_training_rows_are_recognised_and_other_rows_are_not(kind):
    old, new = (KINDS[kind](np.random.default_rng(seed)) for seed in (0, 1))
    prints, present = (
        Fingerprints.from_state(*Fingerprints.of(old, NAMES, None).to_state()),
        np.ones(400, bool),
    )
    assert prints.same_values(old[50:80].astype(np.float32), present) == 30
    assert prints.same_values(new, present) == 0
    assert prints.same_values(new, np.arange(400) < 3) is None


@pytest.mark.parametrize(
    ("form", "shared"), [("{}", 0), ("S{:03}", 0), ("GSM4711{:03}", 200), ("{0}-{0}", 200)]
)
def test_ids_that_only_number_the_rows_are_not_compared(form, shared):
    ids = np.array([form.format(i) for i in range(200)], dtype=object)
    assert Fingerprints.of(KINDS["rounded"](np.random.default_rng(0)), NAMES, ids).same_ids(ids) == shared
