"""The relative entropy of any two posteriors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.estimate import BITS_A_NAT, Estimate
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result
from cosmoconcord.measures.densities import choose_method, densities_of, into_period_of, points_of
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.measures.pair import Pair, prepare_pair
from cosmoconcord.measures.surprise_null import SurpriseTerms, independent_null
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.density import Density, log_mean_exp
from cosmoconcord.numerics.density_fit import halves

_POINTS = 30_000
# The most of b that may lie beyond a's samples, and the relative error of what that adds to D.
_BEYOND_ONE, _BEYOND_MANY = (0.5, 0.03), (0.1, 1.0)
_LARGEST_DOUBT = 0.1  # of D
_LARGEST_OUTSIDE = 0.002  # of b, beyond an edge of a
_DEEPEST_MEMBER = 3.0  # in ln density; one this far below the average no longer affects it


@dataclass(frozen=True, kw_only=True, eq=False)
class RelativeEntropy(Result):
    """D(b‖a), the mean over b of ln p_b − ln p_a."""

    kind: ClassVar[str] = "relative_entropy"
    title: ClassVar[str] = "Relative entropy"
    how_to_read: ClassVar[str] = (
        "The information gained in going from the first posterior to the second. It counts both "
        "shift and added precision, so on its own it is no measure of tension."
    )

    relative_entropy_bits: Estimate
    method: str  # "gaussian" or "mixture"
    is_bound: bool  # the two overlap too little, and D is at least this large
    labels: tuple[str, str]
    parameters: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        bits = self.relative_entropy_bits
        value = f"at least {bits.value:.3g}" if self.is_bound else str(bits)
        return [("D", f"{value} bits"), ("method", self.method)]


def relative_entropy(
    a: Posterior,
    b: Posterior,
    *,
    params: Sequence[str] | None = None,
    method: str = "auto",
    rng: Seed = DEFAULT_SEED,
) -> RelativeEntropy:
    """The Kullback-Leibler divergence D(b‖a) = ∫ p_b ln(p_b / p_a), in bits.

    Where much of b lies beyond a's samples, the result is a lower bound (`is_bound`).

    Parameters
    ----------
    params : the parameters to compare; by default the cosmological ones that both constrain
    method : "gaussian" forces the closed form and "mixture" the fitted densities. "auto" takes
        the closed form only where the samples show no departure from it.

    Examples
    --------
    >>> import cosmoconcord as cc
    >>> before, after = (cc.Gaussian([0], [[width**2]], names=["w"]) for width in (1, 0.25))
    >>> round(cc.relative_entropy(before, after).relative_entropy_bits.value, 2)
    1.32
    """
    return relative_entropy_of(prepare_pair(a, b, params=params, rng=rng), method)


def relative_entropy_of(pair: Pair, method: str = "auto") -> RelativeEntropy:
    """`relative_entropy` for a prepared pair."""
    method, notes = choose_method(pair, method)
    nats, is_bound = (_gaussian(pair), False) if method == "gaussian" else _fitted(pair)
    if is_bound:
        notes += (
            f"Much of {pair.b.label} lies beyond the samples of {pair.a.label}, so the relative "
            "entropy is only a lower bound.",
        )
    return RelativeEntropy(
        relative_entropy_bits=nats.scaled(BITS_A_NAT),
        method=method,
        is_bound=is_bound,
        labels=(pair.a.label, pair.b.label),
        parameters=pair.names,
        notes=notes,
    )


def _gaussian(pair: Pair) -> Estimate:
    a, b = (Moments.of(marginal, replicated=True) for marginal in (pair.a, pair.b))
    nats = SurpriseTerms.of(a, b, independent_null(a, b)).relative_entropy
    return Estimate.from_replicates(nats[0], nats[1:])


def _fitted(pair: Pair) -> tuple[Estimate, bool]:
    """D in nats, and whether it is only a lower bound."""
    a, b = densities_of(pair)
    x, weights, block = points_of(pair.b, _POINTS)
    # A fit is too high at the rows that it has seen by as much as it is too low at the others.
    own, is_seen = b.member_log_pdfs(x), halves(block)
    seen, unseen = (log_mean_exp(np.where(rows, own, -np.inf)) for rows in (is_seen, ~is_seen))
    log_b = (seen + unseen) / 2 + np.log(2)

    members = a.member_log_pdfs(into_period_of(pair.a, x))
    log_a = log_mean_exp(members)
    floor = _lowest_trusted(pair.a, a)
    is_beyond, is_outside = log_a < floor, np.isinf(log_a)
    log_a = np.where(is_outside, floor, log_a)  # of rows that stray over an edge
    nats = weights @ (log_b - log_a)
    unsupported = weights @ np.maximum(floor - log_a, 0)
    beyond = weights[is_beyond].sum()

    # One component that fits all of the samples can be trusted further than a patchwork can.
    most_beyond, doubt = _BEYOND_ONE if a.n_components == 1 else _BEYOND_MANY
    is_far = beyond > most_beyond or doubt * unsupported > max(_LARGEST_DOUBT * nats, 0.1)
    if weights[is_outside].sum() > _LARGEST_OUTSIDE or (is_far and not a.is_gaussian):
        # The rows beyond add at least this much, since a has so little mass among them.
        least = beyond * np.log(beyond * min(pair.a.effective_size, _POINTS))
        within = weights[~is_beyond] @ (log_b - log_a)[~is_beyond]
        return Estimate(max(nats - unsupported, within + least, 0)), True

    from_b = np.linalg.norm(np.bincount(block, weights * (log_b - log_a - nats)))
    from_a = (np.maximum(members, log_a - _DEEPEST_MEMBER) @ weights).std()
    misfit = weights @ (seen - unseen) / 4
    errors = np.array([from_b, from_a, misfit, 0 if a.is_gaussian else doubt * unsupported])
    return Estimate(max(nats, 0), math.hypot(*errors)), False


def _lowest_trusted(marginal: Marginal, density: Density) -> float:
    """The ln density below which a posterior has hardly any samples."""
    x, weights, _ = points_of(marginal, _POINTS)
    heights: Floats = density.log_pdf(x)
    share = 1 / min(marginal.effective_size, len(x))
    return float(np.quantile(heights, share, weights=weights, method="inverted_cdf"))
