"""The second posterior in coordinates Ψ in which the first is a unit Gaussian.

Relative entropy does not change under a reparametrization, so the Gaussian Surprise can be applied
there. Ψ generalizes eq. 25 of Seehars et al. (2016), and equals it when the first is Gaussian.
"""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.marginal import once
from cosmoconcord.measures.densities import (
    densities_of,
    into_period_of,
    points_of,
    sampled_sigma,
)
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise_null import Moments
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
_LARGEST_DEPARTURE = 0.02  # nats
_LARGEST_OUTSIDE = 0.01


@dataclass(frozen=True, eq=False)
class Gaussianized:
    """b in Ψ, whose axes are ordered as the standardized parameters are."""

    moments: Moments  # the estimate, then replicates that include the noise of the map
    loadings: Floats  # one row an axis: a unit vector near b, in a's standard deviations
    inverse_eigenvalues: Floats  # the squared slope of each axis along that vector
    problem: str | None  # a clause that says why no σ can be given


@once
def gaussianize(pair: Pair) -> Gaussianized:
    """Map b through each member of a's ensemble, align the images, and average them."""
    density = densities_of(pair)[0]
    x, weights, block = points_of(pair.b, _POINTS)
    z, log_jacobian = density.frame.enter(into_period_of(pair.a, x))
    scale = standard_deviations(pair.a.cov)
    rng = pair.rng("gaussianize")
    images = np.array([to_unit_normal(member, z, rng).T for member in density.members])

    # Each image is linear in the parameters but for a remainder. The linear part's moments follow
    # from those of all of b's rows, so a few points suffice for the remainder's.
    centre, spread = weighted_moments(x, weights)
    white = whitener(spread)
    unit = (x - centre) @ white.T
    slopes = transpose(images) * weights @ unit @ white
    left, _, right = np.linalg.svd(slopes * scale)
    turns = transpose(left @ right)  # to the rotation of Ψ in which each slope is symmetric
    images, slopes = images @ transpose(turns), turns @ slopes
    at_centre = weights @ images
    remainders = images - at_centre[:, None] - (x - centre) @ transpose(slopes)
    leftover = transpose(remainders) * weights @ remainders

    b = Moments.of(pair.b, replicated=True)
    count = len(images) * _REPLICATES_A_MEMBER
    member = np.concatenate([np.arange(len(images)), np.arange(count) % len(images)])
    which = np.concatenate([np.zeros(len(images), dtype=int), np.arange(1, count + 1)])
    means = at_centre[member] + np.einsum("rij,rj->ri", slopes[member], b.mean[which] - centre)
    covs = slopes[member] @ b.cov[which] @ transpose(slopes[member]) + leftover[member]
    mean = _average_shift(means[: len(images)])
    cov = covs[: len(images)].mean(axis=0)

    axes = _principal_axes(slopes.mean(axis=0) * scale, pair.names)
    stacked_means = np.vstack([mean, means[len(images) :]]) @ axes[0].T
    stacked_covs = axes[0] @ np.concatenate([cov[None], covs[len(images) :]]) @ axes[0].T
    outside = weights[np.isinf(log_jacobian)].sum()
    problem = _problem(pair, images, weights, block, mean, cov, outside)
    return Gaussianized(Moments(stacked_means, stacked_covs), *axes, problem)


def _average_shift(shifts: Floats) -> Floats:
    """The mean direction at the mean length, as maps that are equally good may point apart."""
    direction = shifts.mean(axis=0)
    length = np.linalg.norm(shifts, axis=1).mean()
    return np.asarray(direction * length / (np.linalg.norm(direction) or 1))


def _principal_axes(slope: Floats, names: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The eigenvectors, as rows, and the squared eigenvalues of a symmetric slope."""
    values, vectors = np.linalg.eigh(slope)
    rows = vectors.T[::-1]
    signs = np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
    return signs[:, None] * rows, values[::-1] ** 2


def _problem(
    pair: Pair,
    images: Floats,
    weights: Floats,
    block: Ints,
    mean: Floats,
    cov: Floats,
    outside: float,
) -> str | None:
    a, b = pair.a.label, pair.b.label
    joint = np.eye(len(mean)) + cov
    depth = float(sigma_from_log_p(chi2_log_sf(mahalanobis_squared(mean, joint), len(mean))))
    is_linear = densities_of(pair)[0].is_gaussian
    if outside > _LARGEST_OUTSIDE or (depth > sampled_sigma(pair.a) + 0.5 and not is_linear):
        return f"{b} lies beyond the samples of {a}, where no map to a Gaussian is known"
    white = whitener(joint)
    sizes = [
        squared_length(np.hstack(cumulant_features((y - weights @ y) @ white.T, weights, block)))
        for y in images
    ]
    if np.median(sizes) > _LARGEST_DEPARTURE:
        return f"{b} is far from Gaussian in the coordinates that make {a} Gaussian"
    return None
