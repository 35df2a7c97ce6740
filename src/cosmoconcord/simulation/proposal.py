"""The density from which a bank of points is drawn."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.moments import kish_size
from cosmoconcord.simulation.quasi_random import systematic_picks, unit_points
from cosmoconcord.simulation.space import Space

_PRIOR_SHARE = 1 / 32
_WIDE_SHARE, _WIDE_VARIANCE = 1 / 8, 4.0
_MOST_FITTED_ROWS = 6000
_RADII = np.linspace(-6.2, 6.2, 249)  # normal quantiles at which the radial law is tabulated


@dataclass(frozen=True, eq=False)
class Proposal:
    """Student-t components, with a share of the prior so that no weight is unbounded.

    It is not cut to the prior's edges: a point outside simply has no weight.
    """

    space: Space
    mixture: Mixture

    @classmethod
    def of(cls, space: Space, weights: Floats, means: Floats, covs: Floats) -> Self:
        return cls(space, Mixture(weights / weights.sum(), means, covs, dof=4.0 + space.size))

    @classmethod
    def fitted(
        cls, space: Space, x: Floats, weights: Floats, n_components: int, rng: np.random.Generator
    ) -> Self:
        """Follows weighted rows, with as many of `n_components` as they support, and wide tails."""
        d, size = space.size, kish_size(weights)
        picks = systematic_picks(weights[None], _MOST_FITTED_ROWS, rng)
        rows, counts = np.unique(picks, return_counts=True)
        supported = int(np.clip(size / (12 + d * (d + 3)), 1, n_components))
        fit = fit_mixture(x[rows], counts.astype(float), n_components=supported, rng=rng, steps=25)
        core = cls.of(space, fit.weights, fit.means, fit.covs)
        wide = cls.of(space, fit.weights, fit.means, _WIDE_VARIANCE * fit.covs)
        return core.mixed_with(wide, _WIDE_SHARE)

    def mixed_with(self, other: "Proposal", share: float) -> Self:
        a, b = self.mixture, other.mixture
        mixture = replace(
            a,
            weights=np.concatenate([(1 - share) * a.weights, share * b.weights]),
            means=np.concatenate([a.means, b.means]),
            covs=np.concatenate([a.covs, b.covs]),
        )
        return replace(self, mixture=mixture)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """n evenly spread rows. Each component gets its own run of the Sobol sequence."""
        mixture, d = self.mixture, self.space.size
        shares = np.append((1 - _PRIOR_SHARE) * mixture.weights, _PRIOR_SHARE)
        counts = np.bincount(systematic_picks(shares[None], n, rng)[0], minlength=len(shares))
        unit = unit_points(n, d + 1, rng)
        radii = np.sqrt(mixture.dof / special.chdtri(mixture.dof, special.ndtr(_RADII)))
        normal = special.ndtri(unit)
        x = normal[:, :d] * np.exp(np.interp(normal[:, d:], _RADII, np.log(radii)))
        *groups, last = np.split(np.arange(n), np.cumsum(counts)[:-1])
        roots = np.linalg.cholesky(mixture.covs)
        for rows, mean, root in zip(groups, mixture.means, roots, strict=True):
            x[rows] = mean + x[rows] @ root.T
        x[last] = self.space.from_unit(unit[last, :d])
        return np.asarray(x)

    def log_pdf(self, x: Floats) -> Floats:
        """ln density at rows (n, d) that the prior allows."""
        uncut_prior = self.space.log_prior(x) + math.log(self.space.volume * _PRIOR_SHARE)
        fitted = self.mixture.log_pdf(x) + math.log(1 - _PRIOR_SHARE)
        return np.asarray(np.logaddexp(fitted, uncut_prior))
