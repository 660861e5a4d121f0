"""A methods paragraph for a paper, from a training run's `result.json`."""

from typing import Any

from fsreg.tasks.configs import title_of


def methods(result: dict[str, Any]) -> str:
    return " ".join([*_data(result), *_model(result), *_validation(result)])


def _data(result: dict[str, Any]) -> list[str]:
    study = result["study"]
    outcome = f"“{'” and “'.join(study['outcome'])}”" if study["outcome"] else "the outcome"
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
            f"{cells:,} missing values in {study['missing']['rows']:,} rows were replaced by the training rows' means."
        )
    return sentences


def _model(result: dict[str, Any]) -> list[str]:
    study, chosen = result["study"], next((trial for trial in result["trials"] if trial["chosen"]), None)
    sentences = [f"The final model was {study['model']} (preprocessing: {study['preprocessing']})."]
    if chosen and len(result["trials"]) > 1:
        how = (
            f"on {chosen['folds']} inner cross-validation folds"
            if chosen["folds"] > 1
            else "on a validation split"
        )
        sentences.append(
            f"It was chosen among {len(result['trials'])} settings by the {study['criterion']} {how}."
        )
    if learned := result.get("learned"):
        how = "the marginal likelihood" if learned["criterion"] == "evidence" else "the leave-one-out error"
        sentences.append(f"The prior covariance of the weights was learned from the training rows by {how}.")
        if len(learned["stack"]) > 1:
            sentences.append(
                f"The weights are an average of {len(learned['stack'])} linear models under that prior."
            )
    if result["chosen"]["uses_prior"] and result["side"]:
        sources = " and ".join(
            f"{its['name']}, covering {its['described']:,} features" for its in result["side"]
        )
        sentences.append(f"It drew on prior knowledge about the features ({sources}).")
    if signature := result["signature"]:
        sentences.append(
            f"A model of all features ranked them inside each inner fold, and the first {signature['size']} were kept. "
            f"Their stability was measured on {signature['refits']} refits, each on two thirds of the rows."
        )
    if chosen and result["labels"]:
        sentences.append("Probabilities were calibrated on held-out training rows by Platt scaling.")
    return sentences


def _validation(result: dict[str, Any]) -> list[str]:
    study, rows = result["study"], result["rows"]["test"]
    if "test" not in result["metrics"]:
        return ["Performance was not estimated."]
    repeats = f", repeated {study['repeats']} times" * (study["repeats"] > 1)
    folds = study["splits"] // study["repeats"]
    design = {
        "test set": f"on a test set of {rows:,} rows that played no part in any choice",
        "cross-validation": f"by nested cross-validation with {folds} outer folds{repeats}",
        "held-out rows": f"on a random fifth of the rows{repeats}",
        "held-out cohorts": f"by holding out each of the {study['splits']} values of “{study['by']}” in turn",
    }[result["estimate"]]
    sentences = [f"Performance ({', '.join(map(title_of, result['intervals']))}) was estimated {design}."]
    if result["estimate"] != "test set":
        sentences.append(
            "Preprocessing, feature selection and tuning were repeated on each training part alone."
        )
    if study["is_grouped"] and result["estimate"] in ("cross-validation", "held-out rows"):
        sentences.append("Rows of one group were held out together.")
    delong = ", with DeLong's variance for the AUC" * ("auc" in result["intervals"])
    if result["estimate"] == "held-out cohorts":
        return [*sentences, "The 95% intervals of the mean are t intervals over the cohorts."]
    widened = ", widened for the overlap of the training sets (Nadeau and Bengio 2003)" * (
        study["splits"] > 1
    )
    return [
        *sentences,
        f"The 95% intervals come from the sampling variance of the held-out rows{delong}{widened}.",
    ]
