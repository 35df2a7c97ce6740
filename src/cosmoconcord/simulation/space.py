"""The prior, in working coordinates where it is simple.

A uniform parameter becomes uniform on [−½, ½], and any other a unit normal. Fits that ignore the
prior's shape use `Space.support`, which only shifts and scales.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from cosmoconcord.core.errors import InputError
from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.simulation.dataset import Constraint, Priors
from cosmoconcord.simulation.limits import MOST_PARAMETERS
from cosmoconcord.simulation.quasi_random import unit_points

_FARTHEST = 30.0  # standard deviations; quantile functions fail beyond
_FLAT_PRECISION = 4.0  # of the Gaussian that stands in for a flat prior in a search
_VOLUME_POINTS = 1 << 17
_SMALLEST_VOLUME = 0.002


@dataclass(frozen=True, eq=False)
class Space:
    """Parameters and their prior. `x` is in working coordinates and `theta` in the user's."""

    names: tuple[str, ...]
    distributions: tuple[Any, ...]
    constraint: Constraint | None
    centre: Floats
    scale: Floats
    lower: Floats
    upper: Floats
    is_normal: Bools  # the prior is a unit normal in x
    warped: tuple[int, ...]  # the columns where theta is not linear in x
    precision: Floats  # of the Gaussian that a search for the mode takes as the prior

    @classmethod
    def of(cls, priors: Priors, constraint: Constraint | None = None) -> Self:
        if len(priors) > MOST_PARAMETERS:
            raise InputError(
                f"The model has {len(priors)} parameters, more than the limit of "
                f"{MOST_PARAMETERS}. Fix some, or fold linear ones into the covariance."
            )
        families = np.array([_family(name, prior) for name, prior in priors.items()])
        is_normal = families != "uniform"
        low, centre, high = np.array(
            [p.ppf(scipy.special.ndtr([-1, 0, 1])) for p in priors.values()]
        ).T
        edge = np.where(is_normal, _FARTHEST, 0.5)
        return cls(
            names=tuple(priors),
            distributions=tuple(priors.values()),
            constraint=constraint,
            centre=centre,
            scale=(high - low) / np.where(is_normal, 2, math.erf(math.sqrt(0.5))),
            lower=-edge,
            upper=edge,
            is_normal=is_normal,
            warped=tuple(np.flatnonzero(is_normal & (families != "norm")).tolist()),
            precision=np.where(is_normal, 1, _FLAT_PRECISION),
        )

    def support(self) -> Self:
        """The same parameters under a flat prior over all that this one allows."""
        lower, upper = (self.edges.T - self.centre) / self.scale
        flat = np.zeros(self.size, dtype=bool)
        return replace(
            self, lower=lower, upper=upper, is_normal=flat, warped=(), precision=np.zeros(self.size)
        )

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def edges(self) -> Floats:
        """(d, 2): the lowest and highest theta."""
        return np.array([prior.support() for prior in self.distributions], dtype=float)

    def theta(self, x: Floats) -> Floats:
        theta = self.centre + self.scale * x
        for i in self.warped:
            z, prior = x[..., i], self.distributions[i]
            tail, column = scipy.special.ndtr(-np.abs(z)), theta[..., i]
            column[z < 0], column[z >= 0] = prior.ppf(tail[z < 0]), prior.isf(tail[z >= 0])
        np.maximum(theta, self.edges[:, 0], out=theta)  # round-off must not cross an edge
        return np.asarray(np.minimum(theta, self.edges[:, 1], out=theta))

    def x(self, theta: Floats) -> Floats:
        x = (theta - self.centre) / self.scale
        for i in self.warped:
            x[..., i] = scipy.special.ndtri(
                self.distributions[i].cdf(theta[..., i]).clip(0, 1 - 1e-16)
            )
        return np.asarray(np.clip(x, self.lower, self.upper))

    def from_unit(self, unit: Floats) -> Floats:
        """Prior draws, before the constraint, from points of the unit cube."""
        return np.where(self.is_normal, scipy.special.ndtri(unit), unit - 0.5)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """n evenly spread draws from the prior."""
        enough = math.ceil((n + 6 * math.sqrt(n)) / self.volume) if self.constraint else n
        x = self.from_unit(unit_points(enough, self.size, rng))
        return x[self.contains(x)][:n]

    def contains(self, x: Floats) -> Bools:
        inside = np.ones(x.shape[:-1], dtype=bool)
        for i in range(self.size):
            inside &= (x[..., i] >= self.lower[i]) & (x[..., i] <= self.upper[i])
        if self.constraint is not None and inside.any():
            inside[inside] = _allowed(self.constraint, self.names, self.theta(x[inside]))
        return inside

    def log_prior(self, x: Floats) -> Floats:
        """ln of the normalized density in x, where `contains` holds. Fewer columns: a marginal."""
        is_normal = self.is_normal[: x.shape[-1]]
        norm = is_normal.sum() * math.log(2 * math.pi) / 2 + math.log(self.volume)
        return np.asarray(np.square(x) @ (-0.5 * is_normal) - norm)

    def log_prior_of_theta(self, theta: Floats) -> Floats:
        """ln of the normalized density in the user's parameters, at rows (n, d)."""
        terms = [prior.logpdf(theta[:, i]) for i, prior in enumerate(self.distributions)]
        return np.asarray(np.sum(terms, axis=0) - math.log(self.volume))

    @cached_property
    def volume(self) -> float:
        """The share of the prior that the constraint allows."""
        if self.constraint is None:
            return 1.0
        unit = unit_points(_VOLUME_POINTS, self.size, np.random.default_rng(0))
        theta = np.column_stack([p.ppf(u) for p, u in zip(self.distributions, unit.T, strict=True)])
        share = float(_allowed(self.constraint, self.names, theta).mean())
        if share < _SMALLEST_VOLUME:
            raise InputError(
                f"The constraint allows {share:.2%} of the prior, and at least "
                f"{_SMALLEST_VOLUME:.1%} is needed. Check its sense, or narrow the prior."
            )
        return share


def _family(name: str, prior: Any) -> str:
    generator = getattr(prior, "dist", None)
    if not hasattr(generator, "logpdf") or not hasattr(generator, "ppf"):
        raise InputError(
            f"The prior of {name} is {prior!r}. Give a frozen, continuous scipy.stats "
            "distribution, such as scipy.stats.uniform(low, high - low) or norm(mean, std)."
        )
    with np.errstate(invalid="ignore"):
        is_valid = np.ndim(prior.median()) == 0 and prior.ppf(0.1) < prior.ppf(0.9)
    if not is_valid:
        raise InputError(
            f"The prior of {name} has invalid arguments {prior.args or prior.kwds}. Give one "
            "distribution with a positive scale; SciPy's uniform takes (low, high - low)."
        )
    return str(prior.dist.name)


def _allowed(constraint: Constraint, names: tuple[str, ...], theta: Floats) -> Bools:
    columns: Mapping[str, Floats] = dict(zip(names, theta.T, strict=True))
    usage = 'It takes {name: array} and returns booleans, as lambda p: p["w"] + p["wa"] < 0 does.'
    try:
        allowed = np.asarray(constraint(columns))
    except Exception as error:
        raise InputError(f"The constraint raised {error!r}. {usage}") from error
    if allowed.dtype != bool or allowed.shape != (len(theta),):
        raise InputError(f"The constraint returned {allowed.dtype} {allowed.shape}. {usage}")
    return allowed
