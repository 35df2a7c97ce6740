"""What Q_DM, Q_UDM and Q_DMAP share: their result, and a χ² over well-measured modes."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.moment_stacks import stacked_moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise_null import Null, QuadraticForms, noise_floor
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.density import log_mean_exp
from cosmoconcord.numerics.linalg import whitener
from cosmoconcord.numerics.sigma import chi2_log_sf, sigma_from_log_p

RAVERI_AND_HU = "Raveri and Hu 2019, arXiv:1806.04649"


@dataclass(frozen=True, kw_only=True, eq=False)
class QStatistic(Tension):
    """A statistic of Raveri and Hu, which follows a χ² when the data sets agree."""

    references: ClassVar[tuple[str, ...]] = (RAVERI_AND_HU,)

    q: Estimate
    dof: Estimate

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("tension", str(self.significance)),
            ("Q", str(self.q)),
            ("degrees of freedom", str(self.dof)),
        ]


def chi2_over_modes(
    pair: Pair, variance: Floats, reference: Floats, least_share: float | None = None
) -> tuple[Estimate, int, Significance]:
    """Δᵀ V⁻¹ Δ for the difference of the pair's means, its number of modes, and its significance.

    `variance` is the stack of V, a difference of estimates. Its modes relative to the `reference`
    covariance count if they exceed `least_share`, by default the sampling noise of V. The p-value
    allows for the noise that is left, in the modes and in the means.
    """
    a, b = stacked_moments(pair)
    white = whitener(reference)
    whitened = white @ variance @ white.T
    shares, axes = np.linalg.eigh(whitened[0])
    floor = noise_floor(pair.marginals, whitened) if least_share is None else least_share
    kept = shares > floor
    if not kept.any():
        reason = (
            f"{pair.a.label} and {pair.b.label} leave no direction in which the expected shift "
            "can be measured. Choose parameters that both data sets constrain."
        )
        return Estimate(0.0), 0, Significance.declined(reason)
    modes = (axes[:, kept] / np.sqrt(shares[kept])).T @ white
    shift, cov = (b.mean - a.mean) @ modes.T, modes @ variance @ modes.T
    noise = modes @ (a.mean_noise + b.mean_noise) @ modes.T
    forms = QuadraticForms.of(Null(np.zeros_like(shift), cov), noise)
    q, dof = float(shift[0] @ shift[0]), int(kept.sum())
    log_p = min(float(log_mean_exp(forms.log_upper(np.full(len(shift), q)))), 0.0)
    replicates = _replicated_statistic(shift, cov)
    error = Significance.from_replicates(log_p, chi2_log_sf(replicates, dof)).sigma_error
    if error:
        along = axes.T @ white @ (b.mean[0] - a.mean[0])
        error = math.hypot(error, _scatter_from_the_cut(along, axes.T @ whitened @ axes, floor))
    return Estimate.from_replicates(q, replicates), dof, Significance(log_p, error)


def _scatter_from_the_cut(shift: Floats, variance: Floats, floor: float) -> float:
    """How far σ moves as noise takes modes across the cut, and turns kept ones towards the rest.

    Both arguments are in the modes of the stack's first variance, from the least to the greatest.
    """
    shares = np.diagonal(variance, axis1=1, axis2=2)
    counts = (shares > floor).sum(axis=1)
    is_kept = np.arange(len(shift), 0, -1) <= counts[:, None]
    axes = np.linalg.eigh(variance)[1]
    kept_shift = np.einsum("rim,rm->ri", axes, is_kept * (shift @ axes))
    q = kept_shift**2 @ (1 / np.maximum(shares[0], floor))
    return float(sigma_from_log_p(chi2_log_sf(q[counts > 0], counts[counts > 0])).std())


def _replicated_statistic(shift: Floats, cov: Floats) -> Floats:
    """cov scatters about 1. It is taken as exp(cov − 1), which noise cannot make singular."""
    variances, axes = np.linalg.eigh(cov)
    pulls = np.einsum("rij,ri->rj", axes, shift)
    return np.asarray((pulls**2 * np.exp(1 - variances)).sum(axis=1))
