"""Verde's T: how much better two posteriors would overlap if their peaks coincided."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.marginal import once
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.densities import difference_of, supported_sigma
from cosmoconcord.measures.gaussianity import why_not_gaussian
from cosmoconcord.measures.moment_stacks import stacked_moments
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.convolution import variant_error
from cosmoconcord.numerics.density import Density
from cosmoconcord.numerics.linalg import mahalanobis_squared
from cosmoconcord.numerics.sigma import chi2_log_sf, sigma_from_log_p

_MODE_DRAWS, _RIVAL_MODES = 4000, 3
_FURTHEST_EXTRAPOLATION = 1.0  # σ


@dataclass(frozen=True, kw_only=True, eq=False)
class VerdeT(Tension):
    """ln T, and the d / 2 that agreeing Gaussian posteriors would give on average."""

    kind: ClassVar[str] = "verde_t"
    title: ClassVar[str] = "Verde's T"
    how_to_read: ClassVar[str] = (
        "T is the gain in overlap from sliding one posterior until the peaks meet. Agreeing data "
        "give ln T of about half the number of parameters, so a fixed threshold overstates tension."
    )
    references: ClassVar[tuple[str, ...]] = (
        "Verde, Protopapas and Jimenez 2013, arXiv:1306.6766",
        "Seehars et al. 2016, arXiv:1510.08483",
    )

    method: str  # "gaussian" or "densities"
    log_t: Estimate
    expected_log_t: float

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("ln T", str(self.log_t)),
            ("expected ⟨ln T⟩", f"{self.expected_log_t:g}"),
            ("tension", str(self.significance)),
        ]


def verde_t(
    a: Posterior, b: Posterior, *, params: Sequence[str] | None = None, rng: Seed = DEFAULT_SEED
) -> VerdeT:
    """T of two independent runs: p_Δ at the difference of their modes, over p_Δ(0).

    p_Δ is the density of θ_a − θ_b (Verde et al. 2013). For Gaussian posteriors under a wide prior,
    2 ln T = Δᵀ(Σa + Σb)⁻¹Δ follows a χ² with one degree of freedom for each parameter. Others get
    ln T from fitted densities, and no σ.
    """
    return verde_t_of(prepare_pair(a, b, params=params, rng=rng))


@with_choice_noise
def verde_t_of(pair: Pair) -> VerdeT:
    """`verde_t` for a prepared pair."""
    d = len(pair.names)
    if fault := why_not_gaussian(pair):
        log_t = _fitted_log_t(pair)
        significance = Significance.declined(
            f"{fault}, so 2 ln T is not a χ². Use the parameter shift."
        )
    else:
        a, b = stacked_moments(pair)
        chi2 = mahalanobis_squared(a.mean - b.mean, a.cov + b.cov)
        log_t, log_p = Estimate.from_replicates(chi2[0] / 2, chi2 / 2), chi2_log_sf(chi2, d)
        significance = Significance.from_replicates(log_p[0], log_p)
    return VerdeT(
        method="densities" if fault else "gaussian",
        log_t=log_t,
        expected_log_t=d / 2,
        significance=significance,
        notes=pair.cautions,
    )


def check_within_reach(pair: Pair) -> None:
    """Refuse fitted densities that overlap only far beyond the samples that they were fitted to."""
    _, variants = _gain_at_peaks(pair)
    is_finite = np.isfinite(variants).all()
    sigma = sigma_from_log_p(chi2_log_sf(2 * variants[0], len(pair.names))) if is_finite else np.inf
    if sigma > supported_sigma(pair) + _FURTHEST_EXTRAPOLATION:
        raise NotApplicable(
            f"{pair.a.label} and {pair.b.label} are not Gaussian and lie further apart than their "
            "samples reach, so their overlap cannot be measured. Use the parameter shift's bound."
        )


@once
def _gain_at_peaks(pair: Pair) -> tuple[Floats, Floats]:
    """The variants of ln p_Δ at the difference of the modes, and of ln T."""
    difference, rng = difference_of(pair), pair.rng("verde t")
    peaks = difference.a.mode(rng) - difference.b.mode(rng)
    aligned, apart = (difference.log_pdfs(offset, rng) for offset in (peaks, 0 * peaks))
    return aligned, aligned - apart


def _fitted_log_t(pair: Pair) -> Estimate:
    check_within_reach(pair)
    difference, rng = difference_of(pair), pair.rng("rival modes")
    aligned, variants = _gain_at_peaks(pair)
    # Along a degeneracy the mode is poorly known, which can matter more than the densities' noise.
    rivals = _rival_modes(difference.a, rng) - _rival_modes(difference.b, rng)
    heights = [aligned[0], *(difference.log_pdfs(offset, rng)[0] for offset in rivals)]
    return Estimate(variants[0], math.hypot(variant_error(variants), np.std(heights, ddof=1)))


def _rival_modes(density: Density, rng: np.random.Generator) -> Floats:
    """The highest of many draws by each of a few of the ensemble's fits, (fits, d)."""
    x = density.draw(_MODE_DRAWS, rng)
    return np.asarray(x[density.member_log_pdfs(x)[:_RIVAL_MODES].argmax(axis=1)])
