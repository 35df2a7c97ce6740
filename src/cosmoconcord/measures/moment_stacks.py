"""Means and covariances as stacks: row 0 holds the estimate and the rest its replicates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.core.marginal import Marginal
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Moments:
    """Stacked means (1 + replicates, d) and covariances (1 + replicates, d, d)."""

    mean: Floats
    cov: Floats

    @classmethod
    def of(cls, marginal: Marginal, *, replicated: bool) -> Self:
        mean, cov = marginal.mean[None], marginal.cov[None]
        if not replicated:
            return cls(mean, cov)
        means, covs = marginal.replicate_moments
        return cls(np.concatenate([mean, means]), np.concatenate([cov, covs]))

    @property
    def mean_noise(self) -> Floats:
        """The Monte Carlo covariance of the mean."""
        offsets = self.mean[1:] - self.mean[0]
        return np.asarray(offsets.T @ offsets / max(len(offsets), 1))


def stacked_moments(pair: Pair) -> tuple[Moments, Moments]:
    """The moments of a and b, with replicates if any input is a chain."""
    a, b = (Moments.of(run, replicated=pair.has_chain) for run in (pair.a, pair.b))
    return a, b
