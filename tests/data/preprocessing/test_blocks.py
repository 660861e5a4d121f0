import numpy as np
import pytest

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.variants import variants, warn_of_lost_logarithm
from fsreg.errors import FsregError, FsregWarning

RNG = np.random.default_rng(0)
PARTS = {
    "rna": RNG.poisson(np.exp(RNG.normal(2, 1.5, (50, 40)))).astype(float),
    "scores": RNG.normal(size=(50, 5)),
    "nir": RNG.normal(size=(50, 4)) @ np.cos(np.outer(range(1, 5), np.linspace(0, 3, 60))) + 20,
    "lipids": np.exp(RNG.normal(-5, 1.5, (50, 40))),
}
X = np.hstack([*PARTS.values(), RNG.normal(60, 10, (50, 1))])
BLOCKS = dict(zip(PARTS, np.split(np.arange(145), [40, 45, 105]), strict=True))
FREE = np.arange(146) == 145


def fitted(rows=X, **options):
    return Preprocessing.fit(rows, PreprocessConfig(**options), FREE, True, BLOCKS)


def test_each_block_is_treated_as_it_would_be_alone():
    together = fitted().transform(X)
    assert variants(PreprocessConfig(), X, False, FREE, BLOCKS)[0].describe() == (
        "rna: log, standard scale; scores: standard scale; nir: snv, standard scale; lipids: log, standard scale"
    )
    for name, part in PARTS.items():
        alone = Preprocessing.fit(part, PreprocessConfig()).transform(part)
        own = together[:, BLOCKS[name]]
        np.testing.assert_allclose(own - own.mean(axis=0), alone, atol=1e-4)
    np.testing.assert_allclose([together[:, -1].mean(), together[:, -1].std()], [0, 1], atol=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"scale": "none"}, {"blocks": {"rna": {"rank": True}, "lipids": {"clr": True}}}]
)
@pytest.mark.parametrize("name", PARTS)
def test_a_row_that_lacks_a_block_is_zero_there_and_changes_no_other_row(name, options):
    rows = X.copy()
    rows[:10, BLOCKS[name]] = np.nan
    block = fitted(rows, **options).transform(rows)[:, BLOCKS[name]]
    np.testing.assert_allclose(block[:10], 0, atol=1e-9)
    np.testing.assert_allclose(
        block[10:], fitted(X[10:], **options).transform(X[10:])[:, BLOCKS[name]], atol=1e-5
    )


def test_only_a_repeated_step_needs_the_second_format():
    two_offsets = fitted()
    assert (list(two_offsets.named_steps), two_offsets.format_version) == (
        ["impute", "log", "log_2", "snv", "scale"],
        2,
    )
    np.testing.assert_array_equal(
        Preprocessing.from_state(*two_offsets.to_state()).transform(X), two_offsets.transform(X)
    )
    counts = X.copy()
    counts[:, BLOCKS["lipids"]] = PARTS["rna"][::-1]
    assert (list(fitted(counts).named_steps), fitted(counts).format_version) == (
        ["impute", "log", "snv", "scale"],
        1,
    )


def test_a_key_for_one_block_overrides_the_key_for_all():
    config = PreprocessConfig(log=True, blocks={"scores": {"log": False}})
    logs = {name: own["log"] for name, own in variants(config, X, False, FREE, BLOCKS)[0].blocks.items()}
    assert logs == {"rna": True, "scores": False, "nir": True, "lipids": True}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": True}, "In the block 'scores'.*preprocess.blocks.NAME.KEY"),
        ({"blocks": {"rnaa": {"log": True}}}, "names no block. Did you mean .rna"),
        ({"blocks": {"rna": {"logs": True}}}, "with KEY one of rank, clr, log"),
        ({"blocks": {"rna": {"scale": "big"}}}, "must be one of"),
        ({"tfidf": True}, "takes whole rows"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(FsregError, match=message):
        fitted(**options)


@pytest.mark.filterwarnings("error")
def test_signed_columns_that_cost_counts_their_logarithm_are_named():
    names, free = [f"c{i}" for i in range(45)], np.zeros(45, dtype=bool)
    with pytest.warns(
        FsregWarning, match="because 'c40', 'c41', 'c42', 'c43', 'c44' have negative.*data.blocks"
    ):
        warn_of_lost_logarithm(PreprocessConfig(), X[:, :45], names, free)
    warn_of_lost_logarithm(PreprocessConfig(), X[:, :45], names, np.arange(45) >= 40)
    warn_of_lost_logarithm(PreprocessConfig(), RNG.normal(3.2, 1, (50, 45)), names, free)
