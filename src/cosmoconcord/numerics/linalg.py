"""Covariance algebra that is safe when scales differ by many decades (A_s beside H0)."""

import numpy as np

from cosmoconcord.numerics.arrays import Floats


def transpose(matrix: Floats) -> Floats:
    """The transpose of a matrix, or of each in a stack."""
    return np.swapaxes(matrix, -1, -2)


def standard_deviations(cov: Floats) -> Floats:
    """Square roots of the diagonal of a covariance, or of each in a stack."""
    return np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))


def correlation(cov: Floats) -> Floats:
    """The correlation matrix of a covariance, or of each in a stack."""
    std = standard_deviations(cov)
    return cov / (std[..., :, None] * std[..., None, :])


def whitener(cov: Floats) -> Floats:
    """The lower-triangular W with W cov Wᵀ = 1, for a covariance or each in a stack."""
    root = np.linalg.cholesky(correlation(cov))
    return np.linalg.inv(root) / standard_deviations(cov)[..., None, :]


def log_det(cov: Floats) -> Floats:
    """ln det of a covariance, or of each in a stack."""
    scales = 2 * np.log(standard_deviations(cov)).sum(axis=-1)
    return np.asarray(np.linalg.slogdet(correlation(cov))[1] + scales)


def mahalanobis_squared(offset: Floats, cov: Floats) -> Floats:
    """offsetᵀ cov⁻¹ offset; leading axes broadcast."""
    return np.asarray((apply(whitener(cov), offset) ** 2).sum(axis=-1))


def inverse(cov: Floats) -> Floats:
    """The inverse of a covariance or a precision, or of each in a stack."""
    white = whitener(cov)
    return transpose(white) @ white


def apply(matrix: Floats, vector: Floats) -> Floats:
    """matrix times vector; leading axes broadcast."""
    return np.asarray(np.einsum("...ij,...j->...i", matrix, vector))
