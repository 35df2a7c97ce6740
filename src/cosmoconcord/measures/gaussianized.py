"""The second posterior in coordinates Ψ in which the first is a unit Gaussian.

Relative entropy does not change under a reparametrization, so the Gaussian Surprise can be applied
there. Ψ generalizes eq. 25 of Seehars et al. (2016), and equals it when the first is Gaussian.
"""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.marginal import once
from cosmoconcord.measures.densities import densities_of, into_period_of, points_of, sampled_sigma
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.cumulants import cumulant_features, squared_length
from cosmoconcord.numerics.linalg import (
    mahalanobis_squared,
    standard_deviations,
    transpose,
    whitener,
)
from cosmoconcord.numerics.moments import weighted_moments
from cosmoconcord.numerics.rosenblatt import to_unit_normal
from cosmoconcord.numerics.sigma import chi2_log_sf, sigma_from_log_p

_POINTS = 1000
_REPLICATES_A_MEMBER = 8
_LARGEST_DEPARTURE = 0.02  # nats, of the difference in Ψ from a Gaussian
_LARGEST_REMAINDER = 0.06  # the variance in Ψ that is not linear in the parameters, up to 2σ
_LARGEST_OUTSIDE = 0.01  # of b, beyond an edge of a
_FURTHEST_EXTRAPOLATION = 0.5  # σ beyond a's outermost samples
_ROUND_OFF = 1e-12


@dataclass(frozen=True, eq=False)
class Gaussianized:
    """b in Ψ, whose axes are ordered as the standardized parameters are."""

    moments: Moments  # the estimate, then replicates that include the noise of the map
    loadings: Floats  # one row an axis: a unit vector near b, in a's standard deviations
    inverse_eigenvalues: Floats  # the squared slope of each axis along that vector
    problem: str | None  # a clause that says why no σ can be given


@dataclass(frozen=True, eq=False)
class _Image:
    """Some points of b under one member's map, split into a linear part and a remainder.

    The linear part's moments follow from those of all of b's rows, so a few points suffice.
    """

    points: Floats  # (n, d), less their mean
    intercept: Floats
    slope: Floats
    remainder: Floats  # a covariance

    def moments(self, means: Floats, covs: Floats) -> tuple[Floats, Floats]:
        """The images of a stack of b's moments."""
        mapped = self.slope @ covs @ self.slope.T + self.remainder
        # Where b lies wholly beyond an edge its image is flat, and must not become singular.
        ridge = _ROUND_OFF * mapped.max() + _ROUND_OFF**3
        return self.intercept + means @ self.slope.T, mapped + ridge * np.eye(len(self.slope))


@once
def gaussianize(pair: Pair) -> Gaussianized:
    """Map b through each member of a's ensemble, align the images, and average them."""
    density, rng = densities_of(pair)[0], pair.rng("gaussianize")
    x, weights, block = points_of(pair.b, _POINTS)
    z, log_jacobian = density.frame.enter(into_period_of(pair.a, x))
    scale = standard_deviations(pair.a.cov)
    images = [_aligned(to_unit_normal(m, z, rng).T, x, weights, scale) for m in density.members]
    loadings, slopes = _principal_axes(np.mean([image.slope for image in images], axis=0) * scale)

    b = Moments.of(pair.b, replicated=True)
    shares = 1 + np.arange(len(images) * _REPLICATES_A_MEMBER).reshape(len(images), -1)
    picks = np.insert(shares, 0, 0, axis=1)  # each member maps b's estimate and a few replicates
    mapped = [image.moments(b.mean[i], b.cov[i]) for image, i in zip(images, picks, strict=True)]
    means, covs = (np.array(stack) for stack in zip(*mapped, strict=True))
    mean, cov = _average_shift(means[:, 0]), covs[:, 0].mean(axis=0)
    moments = Moments(
        np.vstack([mean, *means[:, 1:]]) @ loadings.T,
        loadings @ np.concatenate([cov[None], *covs[:, 1:]]) @ transpose(loadings),
    )

    first, second, joint = pair.a.label, pair.b.label, np.eye(len(mean)) + cov
    depth = sigma_from_log_p(chi2_log_sf(mahalanobis_squared(mean, joint), len(mean)))
    is_far = depth > sampled_sigma(pair.a) + _FURTHEST_EXTRAPOLATION and not density.is_gaussian
    problem = None
    if is_far or weights[np.isinf(log_jacobian)].sum() > _LARGEST_OUTSIDE:
        problem = f"{second} reaches beyond the samples of {first}, where no Gaussian map is known"
    elif not _is_near_gaussian(images, weights, block, whitener(joint), float(depth)):
        problem = f"{second} is far from Gaussian in the coordinates that make {first} Gaussian"
    return Gaussianized(moments, loadings, slopes**2, problem)


def _aligned(y: Floats, x: Floats, weights: Floats, scale: Floats) -> _Image:
    """The image y of rows x, turned so that its slope in units of `scale` is symmetric."""
    centre, spread = weighted_moments(x, weights)
    white, mean = whitener(spread), weights @ y
    slope = (y - mean).T * weights @ ((x - centre) @ white.T) @ white
    left, _, right = np.linalg.svd(slope * scale)
    turn = (left @ right).T
    points, slope = (y - mean) @ turn.T, turn @ slope
    remainder = weighted_moments(points - (x - centre) @ slope.T, weights)[1]
    return _Image(points, turn @ mean - slope @ centre, slope, remainder)


def _average_shift(shifts: Floats) -> Floats:
    """The mean direction at the mean length, as maps that are equally good may point apart."""
    direction = shifts.mean(axis=0)
    length = np.linalg.norm(shifts, axis=1).mean()
    return np.asarray(direction * length / (np.linalg.norm(direction) or 1))


def _principal_axes(slope: Floats) -> tuple[Floats, Floats]:
    """The eigenvectors, as rows whose largest entry is positive, and falling eigenvalues."""
    values, vectors = np.linalg.eigh(slope)
    rows = vectors.T[::-1]
    signs = np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
    return signs[:, None] * rows, values[::-1]


def _is_near_gaussian(
    images: list[_Image], weights: Floats, block: Ints, white: Floats, sigma: float
) -> bool:
    """Whether b's shape in Ψ matters little beside the width of the difference, at this σ."""
    features = [cumulant_features(image.points @ white.T, weights, block) for image in images]
    departure = np.median([squared_length(np.hstack(pair)) for pair in features])
    remainder = np.median([np.trace(white @ image.remainder @ white.T) for image in images])
    return bool(
        departure < _LARGEST_DEPARTURE and remainder * max(sigma / 2, 1) ** 2 < _LARGEST_REMAINDER
    )
