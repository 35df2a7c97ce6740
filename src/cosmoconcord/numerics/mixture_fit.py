"""Fitting a mixture to weighted rows, by expectation-maximization with momentum.

No step singles out an axis, so the fit follows any linear change of the parameters.
"""

import math
from collections.abc import Iterator

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.linalg import transpose, whitener
from cosmoconcord.numerics.mixture import (
    Mixture,
    log_kernel,
    log_terms,
    quadratic_coefficients,
    quadratic_features,
    to_shares,
)
from cosmoconcord.numerics.moments import kish_size, weighted_moments

_STEPS = 40
_MOMENTUM = 0.8
_PLAIN_STEPS = 3  # without momentum, at the start and at the end
_SINGLE_STEPS = 15
_TAIL_STEPS = (2, 7, 12, 22)  # at which the tails are fitted
_TAIL_PRICE = 3.0  # in the log likelihood of the independent rows
_DOFS = (math.inf, *(1 / np.linspace(0.1, 1, 46) ** 2).tolist())
_TERMS_A_PASS = 1 << 16
_RIDGE = 1e-6  # of the overall variance: narrower components are lost in single precision


def fit_mixture(
    x: Floats,
    weights: Floats,
    *,
    n_components: int,
    rng: np.random.Generator,
    dof: float | None = math.inf,
    steps: int = _STEPS,
    effective_size: float | None = None,
) -> Mixture:
    """The mixture that best fits rows (n, d), in a time proportional to n × components × steps.

    Each covariance is pulled towards the components' average by the worth of one row, out of
    `effective_size` (by default that of independent rows), so none collapses onto a clump.
    With `dof=None` the weight of the tails is fitted too.
    """
    share = weights / weights.sum()
    centre, cov = weighted_moments(x, share)
    if n_components == 1 and dof == math.inf:
        return Mixture(np.ones(1), centre[None], cov[None])
    white = whitener(cov)
    z = (white @ (x - centre).T).astype(np.float32)
    d = len(z)
    length = max(_TERMS_A_PASS // n_components, 1024)
    parts = [slice(start, start + length) for start in range(0, len(x), length)]
    batches = [(quadratic_features(z[:, p]), share[p].astype(np.float32)) for p in parts]
    pull = 1 / (effective_size or kish_size(share))

    # Logs of weights and roots of covariances stay valid under the momentum's extrapolation.
    seeds = _spread_seeds(z, share, n_components, rng)
    roots = np.tile(np.eye(d) / n_components ** (0.5 / d) / 1.5, (n_components, 1, 1))
    state = ahead = [np.full(n_components, -math.log(n_components)), seeds, roots]
    tails = math.inf if dof is None else dof
    for step in range(steps if n_components > 1 else _SINGLE_STEPS):
        if dof is None and step in _TAIL_STEPS:
            tails, scale = _fit_tails(batches, ahead, tails, pull)
            state, ahead = ([*s[:2], scale * s[2]] for s in (state, ahead))
        previous, state = state, _maximize(*_expect(batches, ahead, tails), d, pull)
        momentum = _MOMENTUM if _PLAIN_STEPS <= step < steps - _PLAIN_STEPS else 0.0
        ahead = _extrapolate(previous, state, momentum)

    log_weights, means, roots = state
    colour = np.linalg.inv(white)
    roots = colour @ roots
    return Mixture(np.exp(log_weights), centre + means @ colour.T, roots @ transpose(roots), tails)


def thin(weights: Floats, most: int, *, favour: Floats | float = 1.0) -> tuple[Ints, Floats]:
    """At most `most` evenly spread rows, and weights summing to 1 with which they stand for all.

    Rows are kept in proportion to weight × favour.
    """
    rows = np.flatnonzero(weights)
    share = weights[rows]
    if len(rows) > most:
        odds = (weights * favour)[rows]
        chance = odds * (most / odds.sum())
        for _ in range(8):  # rows that are sure to be kept leave room for others
            chance = np.minimum(chance * (most / chance.sum()), 1)
        kept = np.diff(np.floor(np.cumsum(chance) + 0.4142), prepend=0) > 0
        rows, share = rows[kept], share[kept] / chance[kept]
    return rows, share / share.sum()


def _spread_seeds(z: Floats, share: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Rows drawn in turn with odds that grow with the distance from those already drawn."""
    seeds, nearest = [], np.full(len(share), np.inf)
    odds = share
    for _ in range(count):
        cumulative = np.cumsum(odds)
        seed = z[:, np.searchsorted(cumulative, rng.random() * cumulative[-1])]
        seeds.append(seed)
        nearest = np.minimum(nearest, ((z - seed[:, None]) ** 2).sum(axis=0))
        odds = share * np.minimum(nearest, 8 * len(z))  # capped, or outliers would win
    return np.array(seeds, dtype=float)


def _assign(
    batches: list[tuple[Floats, Floats]], state: list[Floats], dof: float
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each batch: its features, their coefficients, and each row's weight in each component."""
    log_weights, means, roots = state
    inverse = np.linalg.inv(roots)
    coefficients = quadratic_coefficients(means, transpose(inverse) @ inverse).astype(np.float32)
    heights = log_weights - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    for features, share in batches:
        terms = log_terms(coefficients, heights, features, means.shape[1], dof)
        yield features, coefficients, to_shares(terms, share)


def _expect(
    batches: list[tuple[Floats, Floats]], state: list[Floats], dof: float
) -> tuple[Floats, Floats]:
    """Each component's mass (K,) and its sums of the features (K, features)."""
    mass, sums = np.zeros(len(state[0])), np.zeros((len(state[0]), len(batches[0][0])))
    for features, coefficients, terms in _assign(batches, state, dof):
        if math.isfinite(dof):  # a Student-t discounts its far rows
            mass += terms.sum(axis=1)
            terms /= np.abs(coefficients @ features + dof)
        sums += terms @ features.T
    return mass if math.isfinite(dof) else sums[:, 0], sums


def _fit_tails(
    batches: list[tuple[Floats, Floats]], state: list[Floats], dof: float, row_share: float
) -> tuple[float, float]:
    """The degrees of freedom, and a factor on all widths, that best fit the rows' distances."""
    d = state[1].shape[1]
    bins, first, width = 400, -8.0, 0.05  # in ln distance²
    counts = np.zeros(bins)
    for features, coefficients, terms in _assign(batches, state, dof):
        place = (np.log(np.abs(coefficients @ features) + 1e-9) - first) / width
        counts += np.bincount(np.clip(place, 0, bins - 1).astype(int).ravel(), terms.ravel(), bins)
    shifts = np.arange(-30, 9)
    centres = np.exp(first + width * (np.arange(-shifts[-1], bins - shifts[0]) + 0.5))
    scores = np.array([np.correlate(log_kernel(centres, d, v), counts)[::-1] for v in _DOFS])
    scores = scores / counts.sum() - d / 2 * width * shifts
    # The peak between the grid's scales, from a parabola through the best three.
    at = np.clip(scores.argmax(axis=1), 1, len(shifts) - 2)
    low, mid, high = (scores[np.arange(len(at)), at + i] for i in (-1, 0, 1))
    step = np.clip((high - low) / (2 * (2 * mid - low - high)), -1, 1)
    peaks = mid + step * (high - low) / 4
    peaks[0] += _TAIL_PRICE * row_share  # tails must earn their parameter
    best = int(peaks.argmax())
    return _DOFS[best], math.exp(width * (shifts[at[best]] + step[best]) / 2)


def _maximize(mass: Floats, sums: Floats, d: int, pull: float) -> list[Floats]:
    averages = sums / np.maximum(sums[:, :1], 1e-300)
    means = averages[:, 1 : d + 1]
    index = np.arange(d)
    upper = index[:, None] <= index
    second = np.empty((len(mass), d, d))
    second[:, upper] = transpose(second)[:, upper] = averages[:, d + 1 :]
    covs = second - means[:, :, None] * means[:, None, :]
    typical = np.tensordot(mass, covs, 1)
    covs += (pull / (mass + pull))[:, None, None] * (typical - covs)
    floor = _RIDGE * np.maximum(np.trace(second, axis1=1, axis2=2), 1)
    covs += floor[:, None, None] * np.eye(d)
    mass = mass + pull
    return [np.log(mass / mass.sum()), means, np.linalg.cholesky(covs)]


def _extrapolate(previous: list[Floats], state: list[Floats], momentum: float) -> list[Floats]:
    """Carry on in the direction of the last step; a fast-shrinking component is left as it is."""
    old, new = (np.diagonal(s[2], axis1=1, axis2=2) for s in (previous, state))
    rate = momentum * (new > 0.7 * old).all(axis=1)
    return [now + (rate * (now - before).T).T for before, now in zip(previous, state, strict=True)]
