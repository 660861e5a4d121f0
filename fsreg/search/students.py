"""The student of a workspace, from its unlabelled rows, its keywords and its encoder."""

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.targets.labels import respelled
from fsreg.errors import FsregError, suggest
from fsreg.evidence.terms import terms_of
from fsreg.priors.covariances import Diagonal, Directions
from fsreg.priors.keywords import Keywords
from fsreg.priors.names import KEYWORDS, UNLABELLED
from fsreg.priors.prior import Prior
from fsreg.priors.unlabelled import LeadingDirections
from fsreg.search.knowledge import Mix
from fsreg.search.monitor import Monitor
from fsreg.search.workspace import Workspace
from fsreg.side.embeddings import Embeddings
from fsreg.student.clusters import cluster_features
from fsreg.student.guess import Guess, standardised
from fsreg.student.student import Student
from fsreg.tasks.base import Task

# Wide rows are clustered along so many leading directions.
DIMENSIONS = 30


def teaching_encoder(space: Workspace, mix: Mix | None) -> Embeddings | None:
    """The encoder that reads whole documents. The shuffled control has none."""
    can_teach = space.unlabelled and space.data.has_documents and space.settings.unlabelled.weight
    encoders = space.knowledge.encoders(mix) if mix and can_teach and not space.is_shuffled else []
    return encoders[0] if encoders else None


def can_learn(space: Workspace, mix: Mix | None) -> bool:
    """Whether a student would know anything that the model of the labelled rows does not."""
    if "squared" not in space.task.config.losses or np.isnan(space.y).any():
        return False
    return bool(_weight(space, mix) or (mix and KEYWORDS in space.prior(mix, space.everything).knows))


def _weight(space: Workspace, mix: Mix | None) -> float:
    """Of a pseudo-labelled row. A regression learns nothing from its own predictions."""
    learns = space.unlabelled and (space.task.needs_calibration or teaching_encoder(space, mix))
    return space.settings.unlabelled.weight if learns else 0.0


def student_of(space: Workspace, preprocess: PreprocessConfig, mix: Mix | None, monitor: Monitor) -> Student:
    problem, X = space.problem(preprocess, mix, space.everything), space.with_unlabelled(preprocess)
    # The graph's term is left out. It costs most of the time, and the unlabelled rows do the same work.
    terms = [term.covariance for term in terms_of(problem.prior, problem.is_sparse)]
    if problem.prior.rarity is not None:
        # That term would also have given rare words more variance.
        terms.append(Diagonal(problem.prior.rarity**4 * ~problem.prior.free))
    keywords, guess, teachers_guess = problem.prior.other.get(KEYWORDS), None, None
    weight = _weight(space, mix)
    views = [cluster_features(_points(X, problem.prior))] if weight and isinstance(X, np.ndarray) else []
    if isinstance(keywords, Keywords):
        signs = _signs(keywords, space.task)
        guess = Guess.of(keywords.values @ signs, X, _likenesses(problem.prior))
    if encoder := teaching_encoder(space, mix):
        views.append(embedded(space, encoder, monitor))
        if isinstance(keywords, Keywords):
            teachers_guess = standardised(views[-1] @ encoder.documents(keywords.texts).T @ signs)
    return Student(
        problem,
        X,
        [term for term in terms if isinstance(term, Diagonal)],
        [term.vectors.astype(np.float32, copy=False) for term in terms if isinstance(term, Directions)],
        weight,
        guess,
        views,
        teachers_guess,
    )


def embedded(space: Workspace, encoder: Embeddings, monitor: Monitor) -> np.ndarray:
    """The labelled documents, followed by the unlabelled ones."""
    assert space.unlabelled
    texts = [text if isinstance(text, str) else "" for text in space.data.documents]
    return encoder.documents(
        [*texts, *space.unlabelled.documents], lambda done: monitor.report("embedding documents", done)
    )


def _points(X: np.ndarray, prior: Prior) -> np.ndarray:
    """The rows as they are clustered. Distances in many noisy dimensions say little, so wide rows are projected."""
    leading = prior.other.get(UNLABELLED)
    return (
        X @ leading.values[:, :DIMENSIONS] if leading and X.shape[1] > 2 * DIMENSIONS else X[:, ~prior.free]
    )


def _likenesses(prior: Prior) -> list[np.ndarray]:
    """The vectors by which a keyword also speaks for other features."""
    found = (
        []
        if prior.vectors is None
        else [prior.vectors * (1 if prior.rarity is None else prior.rarity[:, None])]
    )
    leading = prior.other.get(UNLABELLED)
    return [*found, leading.cooccurrences] if isinstance(leading, LeadingDirections) else found


def _signs(keywords: Keywords, task: Task) -> np.ndarray:
    """(the keywords' labels, the task's outputs): 1 where those words raise the output, and -1 where they lower it."""
    names = [str(name) for name in task.classes or task.output_names]
    labels = [
        str(label) for label in respelled(np.array(keywords.labels, object), np.array(task.classes or names))
    ]
    for label in labels:
        if label not in names:
            raise FsregError(
                f"side=keywords names the {task.output_noun} {label!r}, which no training row has. "
                f"{suggest(label, names)} A class needs at least one labelled row."
            )
    signs = np.array(labels)[:, None] == np.array(names)
    return np.diff(signs.astype(np.float32)) if len(names) > task.n_outputs else signs.astype(np.float32)
