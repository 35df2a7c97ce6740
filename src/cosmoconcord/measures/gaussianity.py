"""Whether Gaussian formulas can be trusted, judged by the size of the departure.

A long enough chain detects any departure, so nothing here is a significance test. A departure
counts when it is large enough to move a σ, and clearly more than a Gaussian chain's noise.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from cosmoconcord.core.errors import listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise_null import noise_floor, update_null
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.cumulants import (
    cumulant_features,
    gaussian_scatter,
    length_scatter,
    squared_length,
)
from cosmoconcord.numerics.linalg import whitener

LARGEST_DEPARTURE = 0.05  # nats
LARGEST_UPDATE_DEPARTURE = 0.025
LARGEST_SIGMA_BIAS = 0.3
LARGEST_WIDTH_BIAS = 0.15  # σ
_FURTHEST_EXPANSION = 4.0  # σ; the series for the bias means nothing beyond
_NOTABLE_SHIFT = 1.5  # σ
_CLEARLY = 3.0  # times the noise


@once
def departure(marginal: Marginal) -> Estimate:
    """Roughly the relative entropy, in nats, of a posterior to the Gaussian with its moments.

    The error is the scatter that a Gaussian chain of the same effective size would show.
    """
    if marginal.is_exact:
        return Estimate(0.0)
    return _departure([_features(marginal, whitener(marginal.cov))], [marginal])


def is_gaussian(marginal: Marginal) -> bool:
    """Whether the posterior's own departure is too small to matter."""
    return not _exceeds(departure(marginal), LARGEST_DEPARTURE)


@dataclass(frozen=True)
class _Flaw:
    """One way in which the difference of two runs departs from a Gaussian."""

    size: Estimate  # with the error that Gaussian chains would give it
    limit: float
    scatter: float  # over chains of these very posteriors
    clause: str


def why_not_gaussian(pair: Pair) -> str | None:
    """Why Gaussian formulas cannot give a σ for two independent runs; None when they can.

    What counts is the shape of the difference of the two: a curved posterior does no harm beside a
    much wider Gaussian one, and a mild skew matters more at 4σ than at 1σ.
    """
    return next((flaw.clause for flaw in _flaws(pair) if _exceeds(flaw.size, flaw.limit)), None)


def chance_gaussian(pair: Pair) -> float:
    """The chance that other chains of the same two posteriors would pass for Gaussian."""
    noisy = (flaw for flaw in _flaws(pair) if flaw.scatter)
    margins = [(_threshold(f.size, f.limit) - f.size.value) / f.scatter for f in noisy]
    return float(scipy.special.ndtr(margins).prod())


@once
def _flaws(pair: Pair) -> tuple[_Flaw, ...]:
    signed = [(m, sign) for m, sign in ((pair.a, -1), (pair.b, 1)) if not m.is_exact]
    if not signed:
        return ()
    chains = [m for m, _ in signed]
    white = whitener(pair.a.cov + pair.b.cov)
    features = [_features(m, sign * white) for m, sign in signed]
    sizes = [abs(squared_length(f)) for f in features]
    subject = _subject([m for m, s in zip(chains, sizes, strict=True) if s >= max(sizes) / 3])
    whole, tail = _departure(features, chains), _tail_bias(signed, white, pair.a.mean - pair.b.mean)
    scatter = math.hypot(whole.error or 0, length_scatter(np.sum(features, axis=0)))
    return (
        _Flaw(
            whole, LARGEST_DEPARTURE, scatter, f"{subject} far from Gaussian in these parameters"
        ),
        _Flaw(
            tail,
            LARGEST_SIGMA_BIAS,
            tail.error or 0,
            f"{subject} not Gaussian in the tail along the shift",
        ),
    )


def why_not_gaussian_update(base: Marginal, updated: Marginal) -> str | None:
    """Why Gaussian formulas cannot give a σ for an update; None when they can."""
    both = (base, updated)
    if culprits := [m for m in both if _exceeds(departure(m), LARGEST_UPDATE_DEPARTURE)]:
        return f"{_subject(culprits)} far from Gaussian in these parameters"
    if base.is_exact:
        return None
    shift = updated.mean - base.mean
    if _exceeds(_tail_bias([(base, 1)], whitener(base.cov), shift), LARGEST_SIGMA_BIAS):
        return f"{base.label} is not Gaussian in the tail along the shift"
    if _width_bias(base, updated) > LARGEST_WIDTH_BIAS:
        return f"{base.label} is too skewed along the shift for an update that adds so little"
    if _unexplained_shift(base, updated) > LARGEST_SIGMA_BIAS:
        return (
            f"{updated.label} shifts along a direction in which it adds no measurable precision, "
            "as a likelihood that is not Gaussian can"
        )
    return None


def _subject(marginals: list[Marginal]) -> str:
    return f"{listing(m.label for m in marginals)} {'is' if len(marginals) == 1 else 'are'}"


def _exceeds(size: Estimate, limit: float) -> bool:
    return size.value > _threshold(size, limit)


def _threshold(size: Estimate, limit: float) -> float:
    return max(limit, limit / 3 + _CLEARLY * (size.error or 0))


def _features(marginal: Marginal, transform: Floats) -> Floats:
    z = (marginal.x - marginal.mean) @ transform.T
    return np.hstack(cumulant_features(z, marginal.weights, marginal.resampling.block))


def _departure(features: list[Floats], chains: list[Marginal]) -> Estimate:
    noise = gaussian_scatter(len(chains[0].names), min(m.effective_size for m in chains))
    return Estimate(squared_length(np.sum(features, axis=0)), noise)


def shape_along(marginal: Marginal, direction: Floats) -> tuple[float, float, float]:
    """Variance, skewness and excess kurtosis of the projection on a direction."""
    y = (marginal.x - marginal.mean) @ direction
    squares = y**2
    variance = float(marginal.weights @ squares)
    third, fourth = marginal.weights @ (squares * y), marginal.weights @ squares**2
    return variance, float(third / variance**1.5), float(fourth / variance**2 - 3)


def _tail_bias(signed: list[tuple[Marginal, int]], white: Floats, offset: Floats) -> Estimate:
    """The Cornish-Fisher correction, in σ, for a sum of chains at this offset from its mean."""
    distance = float(np.linalg.norm(white @ offset))
    if distance == 0:
        return Estimate(0.0)
    direction = white.T @ (white @ offset) / distance
    z = min(distance, _FURTHEST_EXPANSION)
    bias = noise = 0.0
    for marginal, sign in signed:
        variance, skew, kurtosis = shape_along(marginal, sign * direction)
        per_skew, per_kurtosis = variance**1.5 * (z**2 - 1) / 6, variance**2 * (z**3 - 3 * z) / 24
        bias += per_skew * skew + per_kurtosis * kurtosis
        noise += (6 * per_skew**2 + 24 * per_kurtosis**2) / marginal.effective_size
    return Estimate(abs(bias), np.sqrt(noise))


def _unexplained_shift(base: Marginal, updated: Marginal) -> float:
    """How many σ of a notable update come from directions whose variance has not fallen."""
    a, b = (Moments.of(m, replicated=True) for m in (base, updated))
    white = whitener(base.cov)
    gained = update_null(a, b).whitened(white).cov
    gains, axes = np.linalg.eigh(gained[0])
    is_gained = gains > noise_floor([base, updated], gained)
    if not is_gained.any():
        return 0.0
    squares = (axes.T @ white @ (updated.mean - base.mean)) ** 2 / gains[-1]
    whole, explained = np.sqrt([squares.sum(), squares[is_gained].sum()])
    return float(whole - explained) if whole > _NOTABLE_SHIFT else 0.0


def _width_bias(base: Marginal, updated: Marginal) -> float:
    """How many σ of an update are owed to skewness that is clearly there.

    Shifting a skewed posterior towards its long tail widens it. That hides part of the precision
    gained, and so shrinks the shift that seems to be allowed.
    """
    white = whitener(base.cov)
    shift = white @ (updated.mean - base.mean)
    distance = float(np.linalg.norm(shift))
    if distance == 0:
        return 0.0
    direction = white.T @ shift / distance
    chains = [m for m in (base, updated) if not m.is_exact]
    size = sum(m.effective_size for m in chains)
    skew = sum(shape_along(m, direction)[1] * m.effective_size for m in chains) / size
    clear_skew = max(skew - 2 * np.sqrt(6 / size), 0)
    variance = float(direction @ updated.cov @ direction)
    gain = max(1 - variance, 2 / np.sqrt(size))
    hidden = min(clear_skew * distance * np.sqrt(variance), variance)
    return float(
        min(distance / np.sqrt(gain), _FURTHEST_EXPANSION) * (1 - np.sqrt(gain / (gain + hidden)))
    )
