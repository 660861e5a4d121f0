import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy import special, stats

from fsreg.tasks.classification import clinical

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(-0.5, 1.5, 200)
P, Y = special.expit(LOGITS), RANDOM.random(200) < special.expit(0.6 * LOGITS + 0.4)


def test_the_calibration_slope_and_intercept_are_statsmodels():
    found = clinical.calibration(P, Y)
    fits = {
        "slope": sm.GLM(Y, sm.add_constant(LOGITS), sm.families.Binomial()).fit(),
        "intercept": sm.GLM(Y, np.ones(200), sm.families.Binomial(), offset=LOGITS).fit(),
    }
    for name, fit in fits.items():
        assert list(found[name].values()) == pytest.approx([fit.params[-1], *fit.conf_int()[-1]], abs=1e-4)


def test_separated_classes_and_a_constant_model_have_no_slope():
    assert clinical.calibration(P, P > 0.5)["slope"] is None
    assert clinical.calibration(np.full(200, 0.3), Y)["slope"] is None


def test_the_measures_at_a_threshold_have_wilsons_intervals():
    (tn, fp), (fn, tp) = pd.crosstab(Y, P > 0.3).to_numpy()
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, found in clinical.at_threshold(P, Y, 0.3).items():
        test = stats.binomtest(counts[name][0], sum(counts[name]))
        assert list(found.values()) == pytest.approx(
            [test.statistic, *test.proportion_ci(method="wilson")], abs=1e-4
        )
    assert clinical.at_threshold(P, Y, 0.9999)["ppv"] is None


def test_the_decision_curve_is_that_of_dcurves():
    curve = clinical.clinical_figures(P, Y, 0.5)["decision_curve"]
    wanted = dca(pd.DataFrame({"y": Y.astype(int), "p": P}), "y", ["p"], thresholds=curve["threshold"])
    for ours, theirs in (("model", "p"), ("treat_all", "all")):
        assert curve[ours] == pytest.approx(
            wanted["net_benefit"][wanted["model"] == theirs].tolist(), abs=1e-4
        )
