"""The covariance of the weights that some training rows support."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fsreg.data.dataset import Matrix
from fsreg.evidence import weights as weighing
from fsreg.evidence.kernels import Kernel, SetKernels, column_variances, in_working_precision, stacked
from fsreg.evidence.laplace import Likelihood
from fsreg.evidence.terms import SetTerms, Term, set_terms_of, terms_of
from fsreg.priors.covariances import Diagonal
from fsreg.priors.prior import Prior
from fsreg.tasks.loss import Loss

# Side-information gets half of its weight when it gains this much log evidence. Shuffled, it gains 0.4 on average.
CHANCE_GAIN = 0.75
# With a smaller share than this, the side-information counts as unused.
LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class FittedCovariance:
    """The terms of a prior with their learned shares, which add up to 1."""

    X: Matrix
    prior: Prior
    likelihood: Likelihood
    terms: list[Term]
    kernels: list[Kernel]
    shares: np.ndarray
    #: The learned variance of the outputs.
    total: float
    #: The fitted outputs of the training rows, from which Newton's method can start.
    outputs: np.ndarray
    criterion: str
    #: The fit of the terms without side-information, which come first.
    plain: weighing.Weighing

    @classmethod
    def fit(cls, X: Matrix, loss: Loss, prior: Prior, by_leave_one_out: bool) -> "FittedCovariance":
        """The model with side-information and the one without are averaged, each by how well it explains the rows."""
        X, likelihood = in_working_precision(X), Likelihood(loss, unpenalised_columns(X, prior.free))
        pairs = [
            (term, Kernel(term.covariance, X)) for term in terms_of(prior, not isinstance(X, np.ndarray))
        ]
        pairs = [pair for i, pair in enumerate(pairs) if not i or pair[1].size]
        learn = weighing.by_leave_one_out if by_leave_one_out else weighing.by_evidence

        def plainly(some: list[tuple[Term, Kernel]]) -> weighing.Weighing:
            own = [kernel for term, kernel in some if term.source is None]
            return learn(stacked(own), weighing.pseudo_counts(np.ones(len(own), bool)), likelihood)

        best = plain = plainly(pairs)
        # The unlabelled rows are left out unless they gain more than chance would.
        others = [pair for pair in pairs if not pair[0].is_from_unlabelled]
        if len(others) < len(pairs) and (alone := plainly(others)).score + CHANCE_GAIN > plain.score:
            pairs, best, plain = others, alone, alone
        terms, kernels = [term for term, _ in pairs], [kernel for _, kernel in pairs]
        is_plain = np.array([term.source is None for term in terms])
        weights = np.zeros(len(terms))
        weights[is_plain] = plain.weights
        if not is_plain.all():
            best = learn(stacked(kernels), weighing.pseudo_counts(is_plain), likelihood)
            trust = special.expit(2 * (best.score - plain.score - CHANCE_GAIN))
            weights = trust * best.weights + (1 - trust) * weights
        criterion = "leave-one-out" if by_leave_one_out else "evidence"
        total = float(weights.sum())
        return cls(
            X, prior, likelihood, terms, kernels, weights / total, total, best.outputs, criterion, plain
        )

    def without_side(self, prior: Prior) -> "FittedCovariance":
        """What `fit` would give for `prior`, which is this prior without its side-information."""
        weights, count = self.plain.weights, len(self.plain.weights)
        return replace(
            self,
            prior=prior,
            terms=self.terms[:count],
            kernels=self.kernels[:count],
            shares=weights / weights.sum(),
            total=float(weights.sum()),
            outputs=self.plain.outputs,
        )

    @functools.cached_property
    def factors(self) -> np.ndarray:
        """What each term's covariance is multiplied by, so that outputs have a variance of 1."""
        return self.shares / np.array([kernel.size or np.inf for kernel in self.kernels])

    @functools.cached_property
    def matrix(self) -> np.ndarray:
        return np.sum(
            [factor * kernel.matrix for factor, kernel in zip(self.factors, self.kernels, strict=True)], 0
        )

    @functools.cached_property
    def parts(self) -> list[tuple[float, Kernel]]:
        """The sum with its diagonal terms merged into the first part."""
        pairs = list(zip(self.factors.tolist(), self.kernels, strict=True))
        diagonal = [pair for pair in pairs if isinstance(pair[1].covariance, Diagonal)]
        others = [pair for pair in pairs if pair not in diagonal]
        if len(diagonal) > 1:
            merged = np.sum([factor * kernel.covariance.variances for factor, kernel in diagonal], axis=0)
            diagonal = [(1.0, Kernel(Diagonal(merged), self.X))]
        return diagonal + others

    @functools.cached_property
    def data_variances(self) -> np.ndarray:
        return column_variances(self.X)

    @functools.cached_property
    def variances(self) -> np.ndarray:
        """Each weight's own prior variance. Every term adds to them in proportion to its share."""
        return self.variances_without(())

    def variances_without(self, kinds: type | tuple[type, ...]) -> np.ndarray:
        total = np.zeros(self.X.shape[1])
        for share, term in zip(self.shares, self.terms, strict=True):
            if not isinstance(term.covariance, kinds):
                own = term.covariance.variances
                total += share * own / (own @ self.data_variances or np.inf)
        return total

    @property
    def uses_side(self) -> bool:
        share = self.shares[[term.source is not None for term in self.terms]].sum()
        return bool(share >= LEAST_SHARE or self.set_terms)

    def share_of(self, kind: type) -> float:
        return float(self.shares[[isinstance(term.covariance, kind) for term in self.terms]].sum())

    @functools.cached_property
    def set_terms(self) -> SetTerms | None:
        return set_terms_of(self.prior)

    @functools.cached_property
    def sets(self) -> SetKernels | None:
        sets = self.set_terms and SetKernels.of(self.set_terms, self.X)
        return sets if sets and len(sets.positions) else None

    def set_weights(self, rows: np.ndarray) -> np.ndarray:
        """The weight of this whole covariance and then each set's, learned from these rows alone."""
        assert self.sets
        kernel, likelihood = self.matrix[np.ix_(rows, rows)], self.likelihood.on_rows(rows)
        return weighing.of_sets(kernel, self.sets.on_rows(rows), likelihood, self.total)

    @functools.cached_property
    def all_set_weights(self) -> np.ndarray:
        return self.set_weights(np.arange(self.X.shape[0]))

    def set_variances(self, weights: np.ndarray) -> np.ndarray:
        """What the sets add to each feature's variance, given `set_weights`."""
        assert self.sets
        variances = np.zeros(self.X.shape[1])
        variances[self.sets.positions] = self.sets.members @ weights[1:]
        return variances


def unpenalised_columns(X: Matrix, free: np.ndarray) -> np.ndarray:
    """A column of ones, and the standardised covariates."""
    covariates = X[:, np.flatnonzero(free)].astype(np.float64)
    covariates = covariates if isinstance(covariates, np.ndarray) else covariates.toarray()
    spread = covariates.std(axis=0)
    standard = (covariates - covariates.mean(axis=0))[:, spread > 0] / spread[spread > 0]
    return np.hstack([np.ones((X.shape[0], 1)), standard])
