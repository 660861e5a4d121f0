"""A methods paragraph for a paper, from a training run's `result.json`."""

from typing import Any

from fsreg.tasks.configs import title_of

MOST_NAMED = 4


def methods(result: dict[str, Any]) -> str:
    return " ".join([*_data(result), *_model(result), *_validation(result)])


def _data(result: dict[str, Any]) -> list[str]:
    study = result["study"]
    names = [f"“{name}”" for name in study["outcome"]]
    outcome = f"{len(names):,} outcomes" if len(names) > MOST_NAMED else " and ".join(names) or "the outcome"
    summary = f" ({study['outcome_summary']})" if study["outcome_summary"] else ""
    sentences = [
        f"We developed a model of {outcome} on {result['rows']['train']:,} rows{summary}, "
        f"from {study['features_offered']:,} candidate features, with fsreg {result['versions']['fsreg']}."
    ]
    if study["covariates"]:
        sentences.append(
            f"The covariates ({', '.join(study['covariates'])}) were included without a penalty."
        )
    if cells := study["missing"]["cells"]:
        sentences.append(
            f"Missing values ({cells:,}, in {study['missing']['rows']:,} of the rows) were replaced by the "
            "training rows' means."
        )
    if study["batch"]:
        sentences.append(
            f"The batches in “{study['batch']}” were aligned in mean and variance, without the outcome. "
            "A batch that training had not seen was aligned on its own rows."
        )
    weighted = [kind for kind in ("class", "row") if study[f"has_{kind}_weights"]]
    if weighted:
        sentences.append(f"Training used {' and '.join(weighted)} weights, and the measures did not.")
    return sentences


def _model(result: dict[str, Any]) -> list[str]:
    study, signature = result["study"], result["signature"]
    loss = result["chosen"]["loss"].replace("_", " ").replace("cox", "Cox")
    final = f"{study['model']}, fitted with the {loss} loss (preprocessing: {study['preprocessing']})"
    if signature:
        ranking = {"importance": "by weight times covariance", "forward": "by forward selection"}
        sentences = [
            f"On all the features we first fitted {study['ranked_by']}.",
            *_tuning(result),
            f"That model ranked the features {ranking[signature['ranking']]}, and we kept the first "
            f"{signature['size']}.",
            f"On those, the final model was {final}.",
            "Its size and penalty were tuned on the inner folds, with the ranking made again inside each.",
            f"The features' stability was measured on {signature['refits']} refits, each on two thirds of the rows.",
        ]
    else:
        sentences = [f"The final model was {final}.", *_tuning(result)]
    if study["is_calibrated"]:
        sentences.append("Probabilities were calibrated on held-out training rows by Platt scaling.")
    return sentences


def _tuning(result: dict[str, Any]) -> list[str]:
    """How the model of all the features was chosen, and what it knew."""
    study, sentences = result["study"], []
    if result["chosen"]["uses_prior"] and result["side"]:
        weights = result["chosen"]["side_weights"] or [1] * len(result["side"])
        sources = "; ".join(
            f"{its['name']}, covering {its['described']:,} features"
            for its, weight in zip(result["side"], weights, strict=True)
            if weight
        )
        sentences.append(f"It drew on prior knowledge about the features ({sources}).")
    if learned := result["learned"]:
        how = "the marginal likelihood" if learned["criterion"] == "evidence" else "the leave-one-out error"
        how += "" if study["is_stacked"] else " of a least-squares fit"
        blocks = f", with a variance for each of {len(learned['blocks'])} blocks," * (
            len(learned["blocks"]) > 1
        )
        sentences.append(f"The prior covariance of the weights{blocks} was learned by {how}.")
    sentences += _unlabelled(result)
    if len(result["trials"]) > 1:
        folds, repeats = (
            next(its["folds"] for its in result["trials"] if its["chosen"]),
            study["inner_repeats"],
        )
        how = f"{folds // repeats} inner cross-validation folds{_repeated(repeats)}"
        sentences.append(
            f"Its settings were tuned by the {title_of(result['selection_metric'])}, "
            f"in {len(result['trials'])} trials on {how if folds > 1 else 'a validation split'}."
        )
    return sentences


def _unlabelled(result: dict[str, Any]) -> list[str]:
    used, lessons = result.get("unlabelled"), result["chosen"].get("student", {}).get("learns_from", ())
    sentences = []
    if "keywords" in lessons:
        sentences.append("Keywords for each class gave the prior mean of the student's weights.")
    if used and used["directions"]:
        sentences.append(
            f"The prior also drew on the leading directions of {used['rows']:,} unlabelled rows."
        )
    if used and used["pseudo_labels"]:
        teacher = ", by a teacher that also read the documents with a sentence encoder" * (
            "encoder" in lessons
        )
        sentences.append(
            f"The student learned from pseudo-labels for the unlabelled rows, made again inside each fold{teacher}."
        )
    return sentences


def _repeated(times: int) -> str:
    return f", repeated {times} times" * (times > 1)


def _validation(result: dict[str, Any]) -> list[str]:
    study, rows = result["study"], result["rows"]["test"]
    if "test" not in result["metrics"]:
        return ["Performance was not estimated."]
    repeats, folds = _repeated(study["repeats"]), study["splits"] // study["repeats"]
    design = {
        "test set": f"on a test set of {rows:,} rows whose outcomes played no part in any choice",
        "cross-validation": f"by nested cross-validation with {folds} outer folds{repeats}",
        "held-out rows": f"on a random fifth of the rows{repeats}",
        "held-out cohorts": f"by holding out each of the {study['splits']} values of “{study['by']}” in turn",
    }[result["estimate"]]
    sentences = [f"Performance was estimated {design}."]
    if study["is_restandardised"]:
        sentences.append("The test set's features were rescaled to the training rows' means and variances.")
    if result["estimate"] != "test set":
        sentences.append(
            "Preprocessing, feature selection and tuning were repeated on each training part alone."
        )
    if study["is_grouped"] and result["estimate"] in ("cross-validation", "held-out rows"):
        sentences.append("Rows of one group were held out together.")
    if measures := ", ".join(map(title_of, result["metrics"]["test"])):
        sentences.append(
            f"We report {measures}{', each as a mean over the test parts' * (study['splits'] > 1)}."
        )
    if "clinical" in result:
        sentences.append(
            "Sensitivity, specificity and predictive values are for a probability above "
            f"{result['clinical']['threshold']:.3g}."
        )
    return [*sentences, _intervals(result)] if result["intervals"] else sentences


def _intervals(result: dict[str, Any]) -> str:
    study = result["study"]
    if result["estimate"] == "held-out cohorts":
        return "The 95% intervals of the mean treat the cohorts as the sample."
    units = "groups" if study["is_grouped"] else "rows"
    delong = " (DeLong's for the AUC)" * ("auc" in result["intervals"])
    widened = (
        ", or from the variance between the test parts if that is larger, and are widened for the overlap of the "
        "training sets (Nadeau and Bengio 2003)"
    ) * (study["splits"] > 1)
    return f"The 95% intervals come from the sampling variance of the held-out {units}{delong}{widened}."
