"""The report's sections on a model for two classes, from `clinical.clinical_figures`."""

import functools
from typing import Any

from matplotlib.figure import Figure

from fsreg.plotting import BLUE, GREY, INK, ORANGE
from fsreg.rounding import with_range
from fsreg.tasks.base import Section

AT_THRESHOLD = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
}


def clinical_sections(figures: dict[str, Any], positive: Any) -> list[Section]:
    calibration, threshold = figures["calibration"], figures["threshold"]
    slope, intercept = (with_range(calibration[name]) for name in ("slope", "intercept"))
    measures = [with_range(figures["at_threshold"][name], percent=True) for name in AT_THRESHOLD]
    return [
        Section(
            "Discrimination",
            f"The positive class is “{positive}”, with {figures['prevalence']:.0%} of the rows. "
            f"The average precision is {figures['average_precision']:.2f}.",
            plots=[functools.partial(_draw_discrimination, figures=figures)],
        ),
        Section(
            f"At a threshold of {threshold:.3g}",
            f"A row is called “{positive}” if its probability is above {threshold:.3g}. The key threshold sets this. "
            "The predictive values hold only at this prevalence. Intervals are Wilson's, at 95%.",
            table=[list(AT_THRESHOLD.values()), measures],
        ),
        Section(
            "Calibration and net benefit",
            f"The calibration slope is {slope}, and should be 1. The intercept is {intercept}, and should be 0. "
            "The model is worth using at the thresholds where its net benefit is above both other lines.",
            plots=[functools.partial(_draw_usefulness, figures=figures)],
        ),
    ]


def _draw_discrimination(figure: Figure, figures: dict[str, Any]) -> None:
    left, right = figure.subplots(1, 2)
    at = {name: (its or {}).get("value", float("nan")) for name, its in figures["at_threshold"].items()}
    limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    left.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    left.plot(*figures["roc"].values(), color=BLUE)
    left.plot(1 - at["specificity"], at["sensitivity"], "o", color=INK, label="at the threshold")
    left.set(title="ROC curve", xlabel="1 - specificity", ylabel="sensitivity", **limits)
    left.legend(loc="lower right")
    right.axhline(figures["prevalence"], linestyle="--", color=GREY, linewidth=0.8)
    right.step(*figures["precision_recall"].values(), where="post", color=BLUE)
    right.plot(at["sensitivity"], at["ppv"], "o", color=INK)
    right.set(title="Precision-recall curve", xlabel="recall (sensitivity)", ylabel="precision", **limits)


def _draw_usefulness(figure: Figure, figures: dict[str, Any]) -> None:
    left, right = figure.subplots(1, 2)
    x, y, low, high = (
        [point[key] for point in figures["calibration"]["bins"]]
        for key in ("predicted", "value", "low", "high")
    )
    left.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    left.vlines(x, low, high, color=BLUE, alpha=0.5)
    left.plot(x, y, "o-", color=BLUE)
    left.set(title="Calibration", xlabel="predicted probability", ylabel="observed share")
    curve, prevalence = figures["decision_curve"], figures["prevalence"]
    right.plot(curve["threshold"], curve["model"], color=BLUE, label="the model")
    right.plot(curve["threshold"], curve["treat_all"], color=ORANGE, label="treat all")
    right.axhline(0, color=GREY, label="treat none")
    right.set(title="Decision curve", xlabel="threshold", ylabel="net benefit")
    right.set(xlim=(0, 1), ylim=(-0.15 * prevalence, 1.15 * prevalence))
    right.legend()
