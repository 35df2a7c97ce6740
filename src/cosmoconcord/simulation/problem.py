"""A prior and the likelihood of some data sets, evaluated for many mocks at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.validation import check_known, numbers
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import whitener
from cosmoconcord.simulation.dataset import (
    UNNAMED,
    Constraint,
    Dataset,
    Priors,
    is_positive_definite,
)
from cosmoconcord.simulation.space import Space
from cosmoconcord.simulation.term import Term

_VALUES_A_PASS = 1 << 17  # keeps the temporaries in the processor's cache
_ORDINALS = ("first", "second")


@dataclass(frozen=True, eq=False)
class Problem:
    """The shared parameters come first in `space`, then each data set's private ones.

    `data` arguments are (mocks, k): all data sets side by side, whitened where Gaussian.
    """

    space: Space
    terms: tuple[Term, ...]
    n_shared: int

    @classmethod
    def of(
        cls,
        datasets: Sequence[Dataset],
        prior: Priors,
        constraint: Constraint | None = None,
        cross_cov: ArrayLike | None = None,
    ) -> Self:
        """`datasets` have distinct names; see `named`."""
        check_prior(prior)
        priors, terms = dict(prior), []
        for dataset in datasets:
            shared = tuple(prior) if dataset.params is None else dataset.params
            check_known(shared, tuple(prior), f"params of {dataset.name}", "The prior")
            private = {
                f"{name} ({dataset.name})" if name in priors else name: distribution
                for name, distribution in dataset.nuisance.items()
            }
            priors |= private
            names = (*shared, *private)
            white = None if dataset.cov is None else np.tril(whitener(dataset.cov))
            terms.append(Term(dataset, [list(priors).index(n) for n in names], names, white))
        if cross_cov is not None:
            terms[-1] = _conditional(terms, cross_cov)
        problem = cls(Space.of(priors, constraint), tuple(terms), len(prior))
        problem._try_models()
        return problem

    def over_support(self) -> Self:
        """The likelihood alone, within the prior's bounds: what a χ² fit maximizes."""
        return replace(self, space=self.space.support())

    def without_last(self) -> Self:
        """The same parameters, before the last data set is known."""
        return replace(self, terms=self.terms[:-1])

    @property
    def label(self) -> str:
        return " + ".join(term.dataset.name for term in self.terms)

    @property
    def block_size(self) -> int:
        """The mocks that are worked on together; few for a slow model, which shares out better."""
        return 250 if all(term.dataset.vectorized for term in self.terms) else 25

    @cached_property
    def observed(self) -> Floats:
        """The real data, (1, k)."""
        data = np.empty((1, 0))
        for term in self.terms:
            data = np.hstack([data, term.whiten(term.dataset.data[None], data)])
        return data

    def parts(self, data: Floats) -> Iterator[tuple[Term, Floats]]:
        """Each term with its columns of the data."""
        start = 0
        for term in self.terms:
            yield term, data[:, start : start + term.size]
            start += term.size

    def with_last(self, data: Floats) -> Floats:
        """The real data of every term but the last, beside these (mocks, k) for the last."""
        fixed = self.observed[:, : -self.terms[-1].size]
        return np.hstack([np.repeat(fixed, len(data), axis=0), data])

    def simulate(self, theta: Floats, n: int, rng: np.random.Generator) -> Floats:
        """n mocks of all the data, at one row of parameters or at a row each."""
        points, mocks = np.broadcast_to(theta, (n, theta.shape[1])), []
        for term in self.terms:
            predictions = np.repeat(term.predict(theta), n // len(theta), axis=0)
            mocks.append(term.simulate(predictions, points, rng))
        return np.hstack(mocks)

    def raw(self, data: Floats, index: int) -> Floats:
        """One term's columns of the data, in the user's own units."""
        parts = list(self.parts(data))
        term, part = parts[index]
        return term.unwhiten(part, parts[0][1])

    def evaluate(self, x: Floats, data: Floats) -> tuple[Floats, Floats]:
        """ln prior (mocks, p) and each term's ln L (terms, mocks, p) at points (mocks, p, d).

        Outside the prior the model is not called: ln prior is −inf there and ln L zero.
        """
        m, p, d = x.shape
        points = x.reshape(m * p, d)
        inside = self.space.contains(points)
        log_prior = np.where(inside, self.space.log_prior(points), -np.inf)
        log_l = np.zeros((len(self.terms), m * p))
        valid = np.flatnonzero(inside)
        step = max(_VALUES_A_PASS // max(data.shape[1], 16), 64)
        for start in range(0, len(valid), step):
            rows = valid[start : start + step]
            theta = self.space.theta(points.take(rows, axis=0))
            for index, (term, part) in enumerate(self.parts(data)):
                own = part if len(part) == 1 else part.take(rows // p, axis=0)
                log_l[index, rows] = term.log_likelihood(own, term.predict(theta), theta)
        impossible = np.isinf(log_l).any(axis=0)
        log_prior[impossible], log_l[:, impossible] = -np.inf, 0
        return log_prior.reshape(m, p), log_l.reshape(len(self.terms), m, p)

    def log_likelihood(self, x: Floats, data: Floats) -> Floats:
        """The total ln L (mocks, p), which is −inf outside the prior."""
        log_prior, log_l = self.evaluate(x, data)
        return np.where(np.isfinite(log_prior), log_l.sum(axis=0), -np.inf)

    def _try_models(self) -> None:
        """Call each model on a number of points that no transposed output can match."""
        sizes = {n for term in self.terms for n in (term.size, len(term.columns))}
        n = next(n for n in count(3) if n not in sizes)
        self.evaluate(self.space.draw(n, np.random.default_rng(0))[None], self.observed)


def check_prior(prior: object) -> None:
    if not isinstance(prior, Mapping) or not prior:
        raise InputError(
            "prior must map each parameter's name to a frozen scipy.stats distribution, such as "
            '{"omegam": scipy.stats.uniform(0.1, 0.5)}.'
        )


def named(datasets: object) -> tuple[Dataset, ...]:
    """The data sets, with a name of its own for each."""
    sets: tuple[Any, ...] = tuple(datasets) if isinstance(datasets, Sequence) else (datasets,)
    if not sets or not all(isinstance(dataset, Dataset) for dataset in sets):
        kinds = ", ".join(type(dataset).__name__ for dataset in sets) or "nothing"
        raise InputError(f"Expected Dataset(data, cov, predict), but got {kinds}.")
    if len(sets) == 1:
        return sets
    names = [dataset.name for dataset in sets]
    for index, dataset in enumerate(sets):
        if dataset.name == UNNAMED and len(sets) == len(_ORDINALS):
            names[index] = _ORDINALS[index]
        elif dataset.name == UNNAMED or dataset.name in names[:index]:
            names[index] = f"{dataset.name} {index + 1}"
    return tuple(
        dataset if name == dataset.name else replace(dataset, name=name)
        for dataset, name in zip(sets, names, strict=True)
    )


def _conditional(terms: Sequence[Term], cross_cov: ArrayLike) -> Term:
    """The second term, given the noise of the first."""
    covs = [t.dataset.cov for t in terms if t.dataset.cov is not None and not t.dataset.simulate]
    if len(terms) != 2 or len(covs) != 2:
        raise InputError(
            "cross_cov needs exactly two data sets, both with Gaussian noise and no simulator. "
            "Otherwise leave it out, or join the correlated data in one Dataset."
        )
    first, second = terms
    cross = np.atleast_2d(numbers(cross_cov, "the matrix", "cross_cov"))
    if cross.shape != (first.size, second.size) or not np.isfinite(cross).all():
        raise InputError(
            f"cross_cov has shape {cross.shape}. Give finite numbers, ({first.size}, "
            f"{second.size}): a row for each datum of {first.dataset.name}."
        )
    cov = np.block([[covs[0], cross], [cross.T, covs[1]]])
    if not is_positive_definite(cov):
        raise InputError(
            "With cross_cov, the covariance of both data sets is singular or not positive "
            "definite. Correct it; the second set must not repeat data of the first."
        )
    rows = np.tril(whitener(cov))[first.size :]
    gain = rows[:, : first.size] @ np.linalg.cholesky(covs[0])
    return replace(second, whitener=rows[:, first.size :], given=first, gain=gain)
