"""Whether Gaussian formulas can be trusted, judged by the size of the departure.

A long enough chain detects any departure, so nothing here is a significance test. A departure
counts when it is large enough to move a σ, and clearly more than the chain's noise.
"""

import numpy as np

from cosmoconcord.core.errors import listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.cumulants import cumulant_features, squared_length
from cosmoconcord.numerics.linalg import whitener

LARGEST_DEPARTURE = 0.05  # nats
LARGEST_SIGMA_BIAS = 0.3
_FURTHEST_EXPANSION = 4.0  # σ; the series for the bias means nothing beyond
_CLEARLY = 2.0  # errors


@once
def departure(marginal: Marginal) -> Estimate:
    """Roughly the relative entropy, in nats, of a posterior to the Gaussian with its moments."""
    if marginal.is_exact:
        return Estimate(0.0)
    return Estimate(*squared_length(_features(marginal, whitener(marginal.cov))))


def is_gaussian(marginal: Marginal) -> bool:
    """Whether the posterior's own departure is too small to matter."""
    return not _exceeds(departure(marginal), LARGEST_DEPARTURE)


@once
def why_not_gaussian(pair: Pair) -> str | None:
    """Why Gaussian formulas cannot give a σ for two independent runs; None when they can.

    What counts is the shape of the difference of the two: a curved posterior does no harm beside a
    much wider Gaussian one, and a mild skew matters more at 4σ than at 1σ.
    """
    chains = [(m, sign) for m, sign in ((pair.a, -1), (pair.b, 1)) if not m.is_exact]
    if not chains:
        return None
    white = whitener(pair.a.cov + pair.b.cov)
    features = [_features(m, sign * white) for m, sign in chains]
    sizes = [squared_length(f)[0] for f in features]
    culprits = [m for (m, _), size in zip(chains, sizes, strict=True) if size >= max(sizes) / 3]
    subject = _subject(culprits or [m for m, _ in chains])
    total = Estimate(*squared_length(np.sum(features, axis=0)))
    if _exceeds(total, LARGEST_DEPARTURE):
        return f"{subject} far from Gaussian in these parameters"
    bias = _sigma_bias(chains, white, pair.b.mean - pair.a.mean)
    if _exceeds(bias, LARGEST_SIGMA_BIAS):
        return (
            f"{subject} not Gaussian along the shift, enough to move the Gaussian formula by "
            f"about {bias.value:.1f}σ"
        )
    return None


def why_not_gaussian_update(base: Marginal, updated: Marginal) -> str | None:
    """Why Gaussian formulas cannot give a σ for an update; None when they can."""
    if culprits := [m for m in (base, updated) if not is_gaussian(m)]:
        return f"{_subject(culprits)} far from Gaussian in these parameters"
    return None


def _subject(marginals: list[Marginal]) -> str:
    return f"{listing(m.label for m in marginals)} {'is' if len(marginals) == 1 else 'are'}"


def _exceeds(size: Estimate, limit: float) -> bool:
    return size.value > max(limit, limit / 2 + _CLEARLY * (size.error or 0))


def _features(marginal: Marginal, transform: Floats) -> Floats:
    z = (marginal.x - marginal.mean) @ transform.T
    return np.hstack(cumulant_features(z, marginal.weights, marginal.resampling.block))


def _sigma_bias(chains: list[tuple[Marginal, int]], white: Floats, shift: Floats) -> Estimate:
    """The size of the Cornish-Fisher correction to the σ of the difference along its shift."""
    distance = float(np.linalg.norm(white @ shift))
    if distance == 0:
        return Estimate(0.0)
    towards_zero = -white.T @ (white @ shift) / distance
    z = min(distance, _FURTHEST_EXPANSION)
    value, variance = 0.0, 0.0
    for marginal, sign in chains:
        y = sign * (marginal.x - marginal.mean) @ towards_zero
        v, y2 = float(marginal.weights @ y**2), y**2
        skew, kurtosis = y * (y2 - 3 * v), y2 * (y2 - 6 * v) + 3 * v**2
        terms = skew * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24
        value += float(marginal.weights @ terms)
        variance += float(marginal.resampling.means(terms).var())
    return Estimate(abs(value), np.sqrt(variance))
