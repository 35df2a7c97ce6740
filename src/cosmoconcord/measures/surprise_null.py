"""The Gaussian Surprise and its distribution when the data agree (Seehars et al. 2016).

With Δ the difference of the means, q = ΔᵀΣ₁⁻¹Δ and S = (q − ⟨q⟩)/2. If the data agree, Δ is
Gaussian with a mean m and a covariance V that depend on how the runs are related, so q is a
generalized χ². Everything works on stacks: row 0 holds the estimates and the rest their replicates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.core.marginal import Marginal
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.generalized_chi2 import log_cdf_rows, log_sf_rows
from cosmoconcord.numerics.linalg import apply, log_det, transpose, whitener

_ZERO_WEIGHT = 1e-12  # of the largest, or of the reference's own variance
_ROUND_OFF, _PUBLISHED_ROUNDING = 1e-9, 0.05
_NOISE_QUANTILE = 0.95


@dataclass(frozen=True, eq=False)
class Null:
    """Δ ~ N(mean, cov) if the data agree; stacked like `Moments`."""

    mean: Floats
    cov: Floats

    def whitened(self, white: Floats) -> "Null":
        return Null(apply(white, self.mean), white @ self.cov @ transpose(white))

    def recentred(self) -> "Null":
        """The same scatter, with the replicates' average moved on to the estimate."""
        return Null(*(s - s.mean(axis=0) + s[0] for s in (self.mean, self.cov)))


def update_null(a: Moments, b: Moments) -> Null:
    """b's data include a's."""
    return Null(np.zeros_like(a.mean), a.cov - b.cov)


def independent_null(a: Moments, b: Moments, cross_cov: Floats | None = None) -> Null:
    """Separate runs under a wide prior; `cross_cov` is the covariance between their means."""
    shared = 0 if cross_cov is None else cross_cov + cross_cov.T
    return Null(np.zeros_like(a.mean), a.cov + b.cov - shared)


def common_prior_null(a: Moments, b: Moments, prior: Moments) -> Null:
    """Separate runs under one Gaussian prior, which pulls b's mean towards its own.

    In coordinates where b is white, the share of b's precision that comes from its data is
    clipped to [0, 1]: noise can make a run seem wider than its prior.
    """
    white = whitener(b.cov)
    colour = b.cov @ transpose(white)
    prior_root = whitener(prior.cov) @ colour
    from_prior, axes = np.linalg.eigh(transpose(prior_root) @ prior_root)
    from_data = np.clip(1 - from_prior, 0, 1)
    gain = (axes * from_data[:, None, :]) @ transpose(axes)
    spread = gain + gain @ white @ a.cov @ transpose(white) @ gain
    pull = colour @ transpose(prior_root) @ whitener(prior.cov)
    return Null(apply(pull, prior.mean - a.mean), colour @ spread @ transpose(colour))


@dataclass(frozen=True, eq=False)
class SurpriseTerms:
    """The shift and its null distribution, in coordinates where a is a unit Gaussian."""

    shift: Floats
    null: Null
    relative_entropy: Floats  # nats

    @classmethod
    def of(cls, a: Moments, b: Moments, null: Null) -> Self:
        white = whitener(a.cov)
        shift = apply(white, b.mean - a.mean)
        spread = np.einsum("rij,rij->r", white @ b.cov, white) - shift.shape[1]
        entropy = (spread + (shift**2).sum(axis=1) + log_det(a.cov) - log_det(b.cov)) / 2
        return cls(shift, null.whitened(white), np.maximum(entropy, 0))

    @property
    def statistic(self) -> Floats:
        return np.asarray((self.shift**2).sum(axis=1))

    @property
    def surprise(self) -> Floats:
        expected = np.einsum("rii->r", self.null.cov) + (self.null.mean**2).sum(axis=1)
        return np.asarray((self.statistic - expected) / 2)

    @property
    def scatter(self) -> Floats:
        """σ(D), the standard deviation of the relative entropy if the data agree."""
        mean, cov = self.null.mean, self.null.cov
        variance = (cov**2).sum(axis=(1, 2)) / 2 + (mean * apply(cov, mean)).sum(axis=1)
        return np.asarray(np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class QuadraticForms:
    """A stack of distributions of q: offset + Σ weight × χ²₁(noncentrality)."""

    weights: Floats
    noncentrality: Floats
    offset: Floats

    @classmethod
    def of(cls, null: Null, noise: Floats | float = 0.0) -> Self:
        """With sampling `noise` to add, the negative variances that it caused are clipped."""
        weights, axes = np.linalg.eigh(null.cov)
        if np.any(noise):
            clipped = (axes * np.maximum(weights, 0)[:, None, :]) @ transpose(axes)
            weights, axes = np.linalg.eigh(clipped + noise)
        centres = apply(transpose(axes), null.mean) ** 2
        varies = np.abs(weights) > _ZERO_WEIGHT * np.maximum(weights[:, -1:], 1)
        noncentrality = np.divide(
            centres, np.abs(weights), out=np.zeros_like(centres), where=varies
        )
        return cls(weights * varies, noncentrality, (centres * ~varies).sum(axis=1))

    def __getitem__(self, rows: slice) -> "QuadraticForms":
        return QuadraticForms(self.weights[rows], self.noncentrality[rows], self.offset[rows])

    def log_upper(self, q: Floats) -> Floats:
        return log_sf_rows(q - self.offset, self.weights, self.noncentrality)

    def log_lower(self, q: Floats) -> Floats:
        return log_cdf_rows(q - self.offset, self.weights, self.noncentrality)


def noise_floor(runs: Sequence[Marginal], variance: Floats) -> float:
    """The least eigenvalue of a whitened, stacked variance that is more than noise or rounding."""
    largest_error = np.abs(np.linalg.eigvalsh(variance - variance[0])).max(axis=1)
    is_published = any(run.is_exact and run.source.run.files for run in runs)
    rounding = _PUBLISHED_ROUNDING if is_published else _ROUND_OFF
    return max(float(np.quantile(largest_error, _NOISE_QUANTILE)), rounding)
