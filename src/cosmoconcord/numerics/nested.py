"""Nested-sampling sums from each dead point's likelihood and birth contour.

At each death the prior volume shrinks by t, with ln t = −1/n ± 1/n for n live points (Skilling
2006). Counting n from the births covers dynamic and merged runs, the final live points, and
plateaus, whose points die one by one without replacement (Fowlie, Handley and Su 2021).
"""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats

_NEGLIGIBLE = -200.0  # ln of a posterior share that cannot matter, whatever its ln L


@dataclass(frozen=True)
class NestedStatistics:
    """Each is (value, error); the errors come from the unknown shrinkage of the volumes."""

    log_evidence: tuple[float, float]
    kl_divergence: tuple[float, float]
    mean_log_likelihood: tuple[float, float]
    dimension: tuple[float, float]


def live_counts(log_likelihood: Floats, birth: Floats) -> Floats:
    """The number of live points at each death, in order of rising likelihood."""
    # A file's rounding can put a birth on the point's own contour; it was born just below.
    born = np.sort(np.minimum(birth, np.nextafter(log_likelihood, -np.inf)))
    below = np.nextafter(np.sort(log_likelihood), -np.inf)
    return np.asarray(np.searchsorted(born, below, side="right") - np.arange(len(born)), float)


def log_weights(log_likelihood: Floats, birth: Floats) -> Floats:
    """ln(L ΔX) of each point, in the order given; their exponentials sum to the evidence.

    A point drawn from the whole prior has birth −inf.
    """
    log_shell = np.empty(len(log_likelihood))
    log_volume = -np.cumsum(1 / live_counts(log_likelihood, birth))
    log_shell[np.argsort(log_likelihood, kind="stable")] = _log_shells(log_volume)
    return log_likelihood + log_shell


def nested_statistics(log_likelihood: Floats, birth: Floats) -> NestedStatistics:
    """ln Z, D_KL, ⟨ln L⟩ and the dimensionality 2 Var(ln L), with first-order errors in O(n)."""
    n_live = live_counts(log_likelihood, birth)
    log_volume = -np.cumsum(1 / n_live)
    ranked = np.sort(log_likelihood)
    log_weight = ranked + _log_shells(log_volume)
    log_z = np.logaddexp.reduce(log_weight)
    counts = log_weight - log_z > _NEGLIGIBLE
    share = np.exp(log_weight - log_z)
    log_ratio = np.where(counts, ranked - log_z, 0.0)
    kl = share @ log_ratio
    offset = log_ratio - kl
    variance = share @ offset**2

    # The edge between two points lies midway between their volumes. Moving it trades the outer
    # point's term for the inner one's, and each ln t moves every edge inside it.
    log_density = np.where(counts, log_ratio, -np.inf)
    log_edge = np.logaddexp(log_volume[:-1], log_volume[1:]) - np.log(2)
    inner, outer = np.exp(log_density[1:] + log_edge), np.exp(log_density[:-1] + log_edge)

    def error(influence: Floats) -> float:
        slope = np.cumsum((inner * influence[1:] - outer * influence[:-1])[::-1])[::-1]
        return float(np.linalg.norm(slope / n_live[:-1]))

    return NestedStatistics(
        log_evidence=(float(log_z), error(np.ones_like(offset))),
        kl_divergence=(float(kl), error(offset - 1)),
        mean_log_likelihood=(float(log_z + kl), error(offset)),
        dimension=(float(2 * variance), error(2 * (offset**2 - variance))),
    )


def _log_shells(log_volume: Floats) -> Floats:
    """ln ΔX by the trapezoid rule; the end points reach to X = 1 and 0, so the shells sum to 1."""
    middle = np.logaddexp(log_volume[:-1], log_volume[1:]) - np.log(2)
    edges = np.concatenate([[0.0], middle, [-np.inf]])
    return np.asarray(edges[:-1] + np.log(-np.expm1(np.diff(edges))))
