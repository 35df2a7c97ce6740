"""A mixture of Gaussian or Student-t components, evaluated by one matrix product."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import log_det, whitener
from cosmoconcord.numerics.moments import weighted_moments

_TERMS_A_PASS = 1 << 17  # keeps the temporaries in the processor's cache
_MODE_STEPS = 200
_FLOOR = -60.0  # smaller shares would be denormal in single precision, and slow


def quadratic_features(z: Floats) -> Floats:
    """1, zᵢ and zᵢzⱼ (i ≤ j) of columns (d, n), as (features, n) in the precision of `z`."""
    d, n = z.shape
    features = np.empty(((d + 1) * (d + 2) // 2, n), dtype=z.dtype)
    features[0], features[1 : d + 1] = 1, z
    start = d + 1
    for i in range(d):
        np.multiply(features[1 + i : d + 1], features[1 + i], out=features[start : start + d - i])
        start += d - i
    return features


def quadratic_coefficients(means: Floats, precisions: Floats) -> Floats:
    """(K, features) such that a product with `quadratic_features` gives (z − μ)ᵀ P (z − μ)."""
    index = np.arange(means.shape[1])
    upper = index[:, None] <= index
    pull = np.einsum("kij,kj->ki", precisions, means)
    second = (precisions * (2 - np.eye(len(index))))[:, upper]
    return np.column_stack([(pull * means).sum(axis=1), -2 * pull, second])


def log_kernel(distances: Floats, d: int, dof: float) -> Floats:
    """ln density of a unit Gaussian or Student-t at these squared distances from its centre."""
    if math.isinf(dof):
        return -0.5 * distances - d / 2 * math.log(2 * math.pi)
    norm = math.lgamma((dof + d) / 2) - math.lgamma(dof / 2) + dof / 2 * math.log(dof)
    terms = np.log(np.abs(distances + dof))
    terms *= -(dof + d) / 2
    terms += norm - d / 2 * math.log(math.pi)
    return np.asarray(terms)


def log_terms(
    coefficients: Floats, heights: Floats, features: Floats, d: int, dof: float
) -> Floats:
    """(K, n): ln of each component's part of the density, in the precision of the features."""
    if math.isinf(dof):  # a quadratic, so the product alone gives it
        folded = -0.5 * coefficients
        folded[:, 0] += heights + log_kernel(np.zeros(1), d, dof)
        return folded.astype(features.dtype) @ features
    terms = log_kernel(coefficients.astype(features.dtype) @ features, d, dof)
    terms += heights.astype(features.dtype)[:, None]
    return terms


def log_sum_exp(terms: Floats) -> Floats:
    """ln Σ exp over the first axis. It leaves in `terms` their ratios to each column's largest."""
    largest = _to_ratios(terms)
    return np.asarray(np.log(terms.sum(axis=0)) + largest)


def to_shares(terms: Floats, totals: Floats | float = 1.0) -> Floats:
    """Turn log terms (K, n), in place, into shares of each column's total."""
    _to_ratios(terms)
    terms *= totals / terms.sum(axis=0)
    return terms


def _to_ratios(terms: Floats) -> Floats:
    largest: Floats = terms.max(axis=0)
    terms -= largest
    np.exp(np.maximum(terms, np.full_like(largest, _FLOOR), out=terms), out=terms)
    return largest


@dataclass(frozen=True, eq=False)
class Mixture:
    """K components in d dimensions, Gaussian unless `dof` is finite."""

    weights: Floats  # (K,), summing to 1
    means: Floats  # (K, d)
    covs: Floats  # (K, d, d); for Student-t components, the scale matrices
    dof: float = math.inf

    def log_pdf(self, x: Floats) -> Floats:
        """ln density at rows (n, d). Single-precision rows get a faster, single-precision sum."""
        step = max(_TERMS_A_PASS // max(self._coefficients.shape), 256)
        values = np.empty(len(x))
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            values[rows] = log_sum_exp(self._log_terms(x[rows]))
        return values

    def shares(self, x: Floats) -> Floats:
        """Each component's share (K, n) of the density at rows (n, d)."""
        return to_shares(self._log_terms(x))

    def mapped(self, matrix: Floats) -> "Mixture":
        """The density of matrix x; rows of the identity give a marginal."""
        return replace(self, means=self.means @ matrix.T, covs=matrix @ self.covs @ matrix.T)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent rows, (n, d)."""
        component = rng.choice(len(self.weights), n, p=self.weights)
        x = rng.normal(size=(n, self.means.shape[1]))
        if math.isfinite(self.dof):
            x /= np.sqrt(rng.chisquare(self.dof, (n, 1)) / self.dof)
        roots = np.linalg.cholesky(self.covs)
        groups = np.cumsum(np.bincount(component, minlength=len(roots)))[:-1]
        for k, rows in enumerate(np.split(np.argsort(component), groups)):
            x[rows] = self.means[k] + x[rows] @ roots[k].T
        return x

    def mode(self) -> Floats:
        """The highest point (d,), climbed to from every component's centre."""
        centre, white = self._frame
        precisions = self._precisions
        pulls = np.einsum("kij,kj->ki", precisions, (self.means - centre) @ white.T)
        x = self.means
        for _ in range(_MODE_STEPS):
            shares = self.shares(x) / (1 + self._coefficients @ self._features(x) / self.dof)
            stiffness = np.einsum("kn,kij->nij", shares, precisions)
            z = np.linalg.solve(stiffness, (shares.T @ pulls)[..., None])[..., 0]
            x = centre + np.linalg.solve(white, z.T).T
        return np.asarray(x[self.log_pdf(x).argmax()])

    def _features(self, x: Floats) -> Floats:
        dtype = np.result_type(x, np.float32)
        centre, white = (part.astype(dtype) for part in self._frame)
        return quadratic_features(white @ (x - centre).T)

    def _log_terms(self, x: Floats) -> Floats:
        features, d = self._features(x), self.means.shape[1]
        return log_terms(self._coefficients, self._log_heights, features, d, self.dof)

    @cached_property
    def _frame(self) -> tuple[Floats, Floats]:
        """A centre and whitener, in which expanding the squares loses no precision."""
        centre, between = weighted_moments(self.means, self.weights)
        return centre, whitener(between + np.tensordot(self.weights, self.covs, 1))

    @cached_property
    def _precisions(self) -> Floats:
        white = self._frame[1]
        return np.linalg.inv(white @ self.covs @ white.T)

    @cached_property
    def _coefficients(self) -> Floats:
        centre, white = self._frame
        return quadratic_coefficients((self.means - centre) @ white.T, self._precisions)

    @cached_property
    def _log_heights(self) -> Floats:
        return np.asarray(np.log(self.weights) - log_det(self.covs) / 2)
