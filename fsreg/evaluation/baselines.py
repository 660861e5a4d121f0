"""The baselines of the built-in tasks: what a user would otherwise pick."""

import importlib.util
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fsreg.evaluation import learners
from fsreg.evaluation.baseline import Baseline, Family
from fsreg.evaluation.forest import Link, out_of_bag
from fsreg.evaluation.word_movers import word_movers
from fsreg.search.workspace import Workspace
from fsreg.tasks.classification.scores import logits_of_votes
from fsreg.tasks.configs import TaskConfig

COSTS = (1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1e6)
# Beyond this many values, a second setting of the forest would take longer than all the other arms.
LARGE = 2_000_000


def _linear_svm(space: Workspace) -> list[Family]:
    return [Family(partial(learners.linear_svm, seed=space.settings.seed), COSTS, "C={:g}", 2)]


def _logistic(space: Workspace) -> list[Family]:
    return [Family(learners.logistic, COSTS[2:], "C={:g}", 2)]


def _ridge(space: Workspace) -> list[Family]:
    return [Family(learners.ridge, COSTS, "C={:g}", 3)]


def _averaged_vectors(learner: learners.Learner, space: Workspace) -> list[Family]:
    return [Family(partial(learners.averaged_vectors, learner=learner), COSTS[3:], "C={:g}", 2)]


def _encoder(learner: learners.Learner, space: Workspace) -> list[Family]:
    return [Family(learner, COSTS[3:], "C={:g}", 2)]


def _elastic_net(space: Workspace) -> list[Family]:
    shares = [0.7 * 0.6**step for step in range(18)]
    return [
        Family(partial(learners.elastic_net, l1_ratio=r), shares, f"l1_ratio={r}, {{:.2g}} of the most", 3)
        for r in (0.9, 0.2)
    ]  # fmt: skip


def _random_forest(forest: type, link: Link, space: Workspace) -> list[Family]:
    """scikit-learn's default for classes and, unless the data are large, three times that."""
    (n, d), seed = space.X.shape, space.settings.seed
    grid = sorted({min(round(times * d**0.5), d) for times in ((1, 3) if n * d <= LARGE else (1,))})
    learner = partial(learners.random_forest, forest=forest, seed=seed)
    return [Family(learner, grid, "max_features={}", out_of_bag=partial(out_of_bag, link=link, seed=seed))]


def _logits(shares: np.ndarray) -> np.ndarray:
    return logits_of_votes(shares if shares.shape[1] > 1 else np.hstack([1 - shares, shares]))


def _kernel_ridge(space: Workspace) -> list[Family]:
    grid = list(itertools.product((0.03, 0.3, 1.5, 8), np.logspace(2, -8, 11).tolist()))
    return [
        Family(partial(learners.kernel_ridge, seed=space.settings.seed), grid, "gamma={0[0]}, alpha={0[1]:g}")
    ]


def _pls(space: Workspace) -> list[Family]:
    return [Family(learners.pls, range(1, 31), "{} components")]


def _word_movers(space: Workspace) -> list[Family]:
    """On the vectors as their source gives them, since the prior's are centred and whitened."""
    learner = partial(word_movers, vectors=np.hstack(given_vectors(space)))
    return [Family(learner, range(1, 20, 2), "k={}")]


def _lack_for_word_movers(space: Workspace) -> str | None:
    if not space.data.is_text:
        return "data=text"
    return None if importlib.util.find_spec("ot") else "the package POT (pip install 'fsreg[wmd]')"


def given_vectors(space: Workspace) -> list[np.ndarray]:
    """Each source's embeddings, zero for the features that it does not know. No graph is built for this."""
    sources = zip(space.knowledge.sources, space.knowledge.mixes()[0], strict=True)
    infos = [source.describe(space.featuriser.names, space.X) for source, weight in sources if weight]
    is_served = space.featuriser.is_word | (not space.data.has_documents)
    return [
        info.vectors * (info.known & is_served)[:, None]
        for info in infos
        if info.vectors is not None and info.metric == "cosine" and info.known.any()
    ]


def _on_request(space: Workspace) -> bool:
    return False


def _is_sparse(space: Workspace) -> bool:
    return not _is_dense(space)


def _is_dense(space: Workspace) -> bool:
    return isinstance(space.X, np.ndarray)


def _is_table(space: Workspace) -> bool:
    return not space.data.has_documents


def _is_spectra_or_wide(space: Workspace) -> bool:
    if not _is_dense(space):
        return False
    is_spectra = space.preprocessings[0].scatter != "none"
    return is_spectra or space.X.shape[1] > space.X.shape[0]


def _shared(
    linear: learners.Learner, forest: type, link: Link, suits_pls: Callable[[Workspace], bool]
) -> list[Baseline]:
    return [
        Baseline("elastic_net", "elastic net", _elastic_net, _is_table),
        Baseline(
            "random_forest",
            "random forest",
            partial(_random_forest, forest, link),
            _is_dense,
            is_ordinal=True,
        ),
        Baseline("kernel_ridge", "kernel ridge", _kernel_ridge, _is_dense),
        Baseline("pls", "PLS", _pls, suits_pls),
        Baseline(
            "averaged_vectors", "averaged vectors", partial(_averaged_vectors, linear), _is_sparse, "vectors"
        ),
        Baseline("encoder", "document encoder", partial(_encoder, linear), needs="documents"),
    ]


FOR_CLASSES = [
    Baseline("linear_svm", "linear SVM", _linear_svm),
    *_shared(learners.logistic, RandomForestClassifier, _logits, _is_spectra_or_wide),
    Baseline(
        "wmd", "Word Mover's Distance", _word_movers, _on_request, "vectors", lack=_lack_for_word_movers
    ),
]
FOR_LABELS = [
    Baseline("logistic", "logistic regression", _logistic),
    Baseline("linear_svm", "linear SVM", _linear_svm, _is_sparse),
    *(
        baseline
        for baseline in _shared(learners.logistic, RandomForestClassifier, _logits, _on_request)
        if baseline.name in ("random_forest", "averaged_vectors", "encoder")
    ),
]
FOR_AMOUNTS = [
    Baseline("ridge", "ridge regression", _ridge),
    *_shared(learners.ridge, RandomForestRegressor, np.asarray, _is_dense),
]


def baselines_of(task: TaskConfig) -> list[Baseline]:
    return list(task.resolve(task.baselines)) if task.baselines else []
