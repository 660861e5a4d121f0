import warnings

import numpy as np
import pandas as pd
import pytest

from fsreg import FsregWarning
from fsreg.api.arguments import inputs
from fsreg.evaluation.leaks import warn_of_leaks
from fsreg.search.workspace import Workspace

RANDOM = np.random.default_rng(0)
NOISE = pd.DataFrame(RANDOM.normal(size=(90, 300))).add_prefix("g")
TWO, THREE, AMOUNT = np.arange(90) % 3 == 0, np.arange(90) % 3, RANDOM.normal(size=90)


def check(y, target="y", rows=90, **columns):
    warn_of_leaks(Workspace(*inputs(NOISE.assign(**columns)[:rows], pd.Series(y[:rows], name=target))))


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (TWO, 5.0 * TWO + RANDOM.random(90)),
        (TWO, np.where(TWO, "yes", "no")),
        (TWO, np.where(TWO, RANDOM.random(90) * 100, np.nan)),
        (THREE, np.array([3, 9, 1])[THREE] + RANDOM.random(90)),
        (AMOUNT, np.exp(AMOUNT)),
    ],
)
def test_a_feature_that_gives_the_target_away_is_named(y, leak):
    with pytest.warns(FsregWarning, match="gives the target away: 'leak"):
        check(y, leak=leak)


@pytest.mark.parametrize("name", ["os_months", "follow_up_days", "time", "days_to_last_followup"])
def test_a_follow_up_time_beside_an_event_is_named(name):
    with pytest.warns(FsregWarning, match=f"'{name}' looks like a follow-up time.*task=survival"):
        check(TWO, "event", **{name: RANDOM.random(90)})


@pytest.mark.parametrize(
    "case",
    [
        {"y": TWO, "marker": 2.0 * TWO + RANDOM.normal(size=90)},
        {"y": THREE, "marker": 9.0 * (THREE == 0) + RANDOM.random(90)},
        {"y": TWO, "rows": 6},
        {"y": TWO, "target": "event", "TIMELESS": AMOUNT},
        {"y": TWO, "target": "subtype", "time": AMOUNT},
    ],
)
def test_a_good_marker_or_chance_is_no_leak(case):
    with warnings.catch_warnings(record=True, action="always") as caught:
        check(**case)
    assert not caught
