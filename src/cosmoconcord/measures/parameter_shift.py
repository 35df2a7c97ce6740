"""The parameter shift: how far zero lies in the tail of the difference of two posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.errors import listing
from cosmoconcord.core.estimate import Significance
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.densities import (
    choose_method,
    densities_of,
    difference_of,
    supported_sigma,
)
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise
from cosmoconcord.measures.shift_drivers import (
    DifferenceMap,
    map_difference,
    own_shifts,
    rank_parameters,
)
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.level_set import tail_beyond_zero
from cosmoconcord.numerics.linalg import mahalanobis_squared
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.sigma import chi2_log_sf, log_p_from_sigma

_FURTHEST_EXTRAPOLATION = 0.8  # σ beyond the outermost samples
_SKETCH_ROWS, _SKETCH_SIZE = 10_000, 12


@dataclass(frozen=True, kw_only=True, eq=False)
class ParameterShift(Tension):
    """The mass of the density of θ_a − θ_b that lies below its value at zero, as a p-value."""

    kind: ClassVar[str] = "parameter_shift"
    title: ClassVar[str] = "Parameter shift"
    how_to_read: ClassVar[str] = (
        "How far no difference at all lies in the tail of the difference between the two "
        "posteriors. It holds for any shapes, and is conservative under an informative prior."
    )
    references: ClassVar[tuple[str, ...]] = ("Raveri and Doux 2021, arXiv:2105.03324",)

    method: str  # "gaussian" or "mixture"
    labels: tuple[str, str]
    parameters: tuple[str, ...]
    drivers: tuple[str, ...]  # the fewest parameters that show most of the tension
    own_shifts: dict[str, float]  # σ in each parameter alone; with a bound, these stop at it
    difference: DifferenceMap

    def rows(self) -> list[tuple[str, str]]:
        rows = [("significance", str(self.significance)), ("method", self.method)]
        if len(self.parameters) == 1:
            return [*rows, ("parameter", self.parameters[0])]
        largest = sorted(self.own_shifts.items(), key=lambda item: -item[1])
        alone = listing(f"{name} {sigma:.1f}σ" for name, sigma in largest)
        return [*rows, ("driven by", listing(self.drivers)), ("each alone", alone)]


def parameter_shift(
    a: Posterior,
    b: Posterior,
    *,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    method: str = "auto",
    rng: Seed = DEFAULT_SEED,
) -> ParameterShift:
    """The tension between two independent runs, whatever the shapes of their posteriors.

    With p_Δ the density of θ_a − θ_b, the p-value is the mass of p_Δ that lies below p_Δ(0)
    (Raveri and Doux 2021). For Gaussians, that is the tail of χ² = Δᵀ(Σ_a + Σ_b)⁻¹Δ. Where the
    samples do not reach far enough to measure it, the result is a lower bound (`is_bound`).

    Parameters
    ----------
    prior : samples of the common prior, used only to find parameters that a run leaves free
    params : the parameters to compare; by default the cosmological ones that both constrain
    method : "gaussian" forces the χ² formula and "mixture" the fitted densities. "auto" takes
        the formula only where the samples show no departure from it.

    Examples
    --------
    >>> import cosmoconcord as cc
    >>> planck = cc.Gaussian([67.4], [[0.5**2]], names=["H0"])
    >>> ladder = cc.Gaussian([73.04], [[1.04**2]], names=["H0"])
    >>> round(cc.parameter_shift(planck, ladder).sigma.value, 2)
    4.89
    """
    return parameter_shift_of(prepare_pair(a, b, prior=prior, params=params, rng=rng), method)


@with_choice_noise
def parameter_shift_of(pair: Pair, method: str = "auto") -> ParameterShift:
    """`parameter_shift` for a prepared pair."""
    method, notes = choose_method(pair, method)
    significance = _gaussian_tail(pair) if method == "gaussian" else _fitted_tail(pair)
    sketch, sample = _sketch(pair, method)
    ranked, n_drivers = rank_parameters(sketch, sample)
    alone = own_shifts(sketch)
    if method == "mixture":
        alone = np.minimum(alone, supported_sigma(pair))
    if significance.is_bound:
        notes += ("The posteriors lie further apart than their samples reach: σ is a lower bound.",)
    elif method == "gaussian" and _outruns_samples(pair, significance):
        notes += ("This σ takes the posteriors to stay Gaussian beyond their outermost samples.",)
    return ParameterShift(
        significance=significance,
        notes=notes,
        method=method,
        labels=(pair.a.label, pair.b.label),
        parameters=pair.names,
        drivers=tuple(pair.names[i] for i in ranked[:n_drivers]),
        own_shifts=dict(zip(pair.names, alone.tolist(), strict=True)),
        difference=map_difference(sketch, sample, ranked[:2], pair.names),
    )


def _outruns_samples(pair: Pair, significance: Significance) -> bool:
    if pair.a.is_exact and pair.b.is_exact:
        return False
    return float(significance.sigma or 0) > supported_sigma(pair) + _FURTHEST_EXTRAPOLATION


def _gaussian_tail(pair: Pair) -> Significance:
    """The χ² formula, less the excess that short chains' noisy moments give it on average."""
    a, b, d = pair.a, pair.b, len(pair.names)
    cov = a.cov + b.cov
    shares = np.array([np.trace(np.linalg.solve(cov, m.cov)) / d for m in (a, b)])
    noise = shares / [a.effective_size, b.effective_size]
    excess = 1 + 2 * noise.sum() + (d + 1) * shares @ noise
    log_p = chi2_log_sf(mahalanobis_squared(a.mean - b.mean, cov) / excess, d)
    (mean_a, cov_a), (mean_b, cov_b) = a.replicate_moments, b.replicate_moments
    replicates = mahalanobis_squared(mean_a - mean_b, cov_a + cov_b) / excess
    return Significance.from_replicates(log_p, chi2_log_sf(replicates, d))


def _fitted_tail(pair: Pair) -> Significance:
    tail = tail_beyond_zero(difference_of(pair), pair.rng("parameter shift"))
    supported = supported_sigma(pair)
    sigma, error, log_p = tail.sigma, tail.error, float(log_p_from_sigma(tail.sigma))
    if tail.is_bound or sigma > supported + _FURTHEST_EXTRAPOLATION:
        return Significance(float(log_p_from_sigma(min(supported, sigma))), is_bound=True)
    if any(density.n_components > 1 for density in densities_of(pair)):
        # The members of a mixture share a bias where few samples remain, which grows with their
        # scatter. This factor was set on the shapes with exact answers.
        error *= 1 + 1.5 * (sigma / supported) ** 4
    return Significance(log_p, error)


def _sketch(pair: Pair, method: str) -> tuple[Mixture, Floats]:
    """A plain mixture for the difference, and draws of the difference."""
    rng = pair.rng("sketch of the difference")
    if method == "gaussian":
        mean, cov = pair.a.mean - pair.b.mean, pair.a.cov + pair.b.cov
        sketch = Mixture(np.ones(1), mean[None], cov[None])
        return sketch, sketch.draw(_SKETCH_ROWS, rng)
    a, b = densities_of(pair)
    sample = a.draw(_SKETCH_ROWS, rng) - b.draw(_SKETCH_ROWS, rng)
    weights = np.ones(_SKETCH_ROWS)
    return fit_mixture(sample, weights, n_components=_SKETCH_SIZE, rng=rng, steps=20), sample
