"""A least-squares quadratic through a function known at posterior samples."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints

_RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Quadratic:
    """constant + slope·z + zᵀ curvature z."""

    constant: float
    slope: Floats
    curvature: Floats
    residual: float  # root mean square, allowing for the number of coefficients

    def __call__(self, z: Floats) -> Floats:
        return np.asarray(self.constant + ((z @ self.curvature + self.slope) * z).sum(axis=1))


def n_coefficients(d: int) -> int:
    return (d + 1) * (d + 2) // 2


def fit_quadratic(z: Floats, values: Floats) -> Quadratic:
    """Fit equally weighted rows (n, d) that are roughly whitened, with n > n_coefficients(d)."""
    n, d = z.shape
    padded = np.column_stack([np.ones(n), z])
    first, second = np.triu_indices(d + 1)
    features = padded[:, first] * padded[:, second]
    centre = float(values.mean())
    gram = features.T @ features + _RIDGE * n * np.eye(len(first))
    coefficients = np.linalg.solve(gram, features.T @ (values - centre))
    misfit = values - centre - features @ coefficients
    form = np.zeros((d + 1, d + 1))
    form[first, second] = coefficients
    residual = float(np.sqrt(misfit @ misfit / (n - len(first))))
    return Quadratic(centre + form[0, 0], form[0, 1:], form[1:, 1:], residual)


def evenly_weighted_rows(weights: Floats, count: int) -> Ints:
    """Rows evenly spaced in cumulative weight, so a heavy one is repeated."""
    total = np.cumsum(weights)
    return np.asarray(np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count))
