"""The density from which a bank of points is drawn."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.bends import Bend, fit_bend, whiten
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.moments import kish_size
from cosmoconcord.simulation.quasi_random import systematic_picks, unit_points
from cosmoconcord.simulation.space import Space

_PRIOR_SHARE = 1 / 32
_WIDE_SHARE, _WIDE_VARIANCE = 1 / 8, 4.0
_MOST_FITTED_ROWS = 4000
_LEAST_BEND = 0.02  # the fall in ln volume for which a bend is kept
_RADII = np.linspace(-6.2, 6.2, 249)  # normal quantiles at which the radial law is tabulated


@dataclass(frozen=True, eq=False)
class Part:
    """Student-t components, in coordinates where curved degeneracies are straight."""

    share: float
    mixture: Mixture
    centre: Floats
    white: Floats
    bends: tuple[Bend, ...] = ()

    def straightened(self, x: Floats) -> Floats:
        z = self.white @ (x - self.centre).T
        for bend in self.bends:
            z = z - bend.displacement(z)
        return np.asarray(z.T)

    def curved(self, rows: Floats) -> Floats:
        """The inverse of `straightened`."""
        z = rows.T
        for bend in reversed(self.bends):
            z = z + bend.displacement(z)
        return np.asarray(self.centre + z.T @ np.linalg.inv(self.white).T)

    def log_pdf(self, x: Floats) -> Floats:
        log_scale = np.linalg.slogdet(self.white)[1] + math.log(self.share)
        return np.asarray(self.mixture.log_pdf(self.straightened(x)) + log_scale)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """n evenly spread rows. Each component gets its own run of the Sobol sequence."""
        mixture, d = self.mixture, len(self.centre)
        radii = np.sqrt(mixture.dof / scipy.special.chdtri(mixture.dof, scipy.special.ndtr(_RADII)))
        normal = scipy.special.ndtri(unit_points(n, d + 1, rng))
        z = normal[:, :d] * np.exp(np.interp(normal[:, d:], _RADII, np.log(radii)))
        groups = np.split(z, np.cumsum(_counts(mixture.weights, n, rng))[:-1])
        components = zip(groups, mixture.means, np.linalg.cholesky(mixture.covs), strict=True)
        return self.curved(np.vstack([mean + rows @ root.T for rows, mean, root in components]))


@dataclass(frozen=True, eq=False)
class Proposal:
    """Parts whose shares sum to 1, and a little of the prior so that no weight is unbounded.

    It is not cut to the prior's edges: a point outside simply has no weight.
    """

    space: Space
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, space: Space, weights: Floats, means: Floats, covs: Floats) -> Self:
        mixture = _heavy_tailed(weights, means, covs)
        return cls(space, (Part(1.0, mixture, np.zeros(space.size), np.eye(space.size)),))

    @classmethod
    def fitted(
        cls, space: Space, x: Floats, weights: Floats, n_components: int, rng: np.random.Generator
    ) -> Self:
        """Follows weighted rows, with as many of `n_components` as they support, and wide tails."""
        d, size = space.size, kish_size(weights)
        counts = _counts(weights, _MOST_FITTED_ROWS, rng)
        share = counts[counts > 0] / counts.sum()
        centre, white, z = whiten(x[counts > 0].T, share)
        bends, z = _straightening(z, share, size)
        supported = int(np.clip(size / (12 + d * (d + 3)), 1, n_components))
        fit = fit_mixture(z.T, share, n_components=supported, rng=rng, steps=25)
        mixture = _heavy_tailed(
            np.kron([1 - _WIDE_SHARE, _WIDE_SHARE], fit.weights),
            np.vstack([fit.means, fit.means]),
            np.vstack([fit.covs, _WIDE_VARIANCE * fit.covs]),
        )
        return cls(space, (Part(1.0, mixture, centre, white, bends),))

    def mixed_with(self, other: "Proposal", share: float) -> Self:
        own = (replace(part, share=part.share * (1 - share)) for part in self.parts)
        added = (replace(part, share=part.share * share) for part in other.parts)
        return replace(self, parts=(*own, *added))

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        shares = [(1 - _PRIOR_SHARE) * part.share for part in self.parts]
        *counts, n_prior = _counts(np.array([*shares, _PRIOR_SHARE]), n, rng).tolist()
        fitted = (part.draw(count, rng) for part, count in zip(self.parts, counts, strict=True))
        return np.vstack(
            [*fitted, self.space.from_unit(unit_points(n_prior, self.space.size, rng))]
        )

    def log_pdf(self, x: Floats) -> Floats:
        """ln density at rows (n, d) that the prior allows."""
        values = self.space.log_prior(x) + math.log(self.space.volume * _PRIOR_SHARE)
        for part in self.parts:
            values = np.logaddexp(values, part.log_pdf(x) + math.log(1 - _PRIOR_SHARE))
        return values


def _heavy_tailed(weights: Floats, means: Floats, covs: Floats) -> Mixture:
    return Mixture(weights / weights.sum(), means, covs, dof=4.0 + means.shape[1])


def _counts(weights: Floats, n: int, rng: np.random.Generator) -> Ints:
    return np.bincount(systematic_picks(weights[None], n, rng)[0], minlength=len(weights))


def _straightening(z: Floats, share: Floats, size: float) -> tuple[tuple[Bend, ...], Floats]:
    """The bends that shrink columns (d, n) by more than chance would, and the straight columns."""
    d = len(z)
    bends: list[Bend] = []
    while d > 1 and len(bends) < d and size > 6 * d:
        bend = fit_bend(z, share)
        straight = z - bend.displacement(z)
        before, after = (np.linalg.slogdet(whiten(each, share)[1])[1] for each in (z, straight))
        if after - before < _LEAST_BEND + 2 * min(d, 8) ** 2 / size:
            break
        bends.append(bend)
        z = straight
    return tuple(bends), z
