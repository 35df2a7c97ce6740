"""Conversions between log tail probabilities and Gaussian σ that hold in the far tail."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from cosmoconcord.numerics.arrays import Floats

_SMALLEST_DIRECT = 1e-290


def sigma_from_log_p(log_p: ArrayLike) -> Floats:
    """The two-sided Gaussian equivalent of an upper-tail probability."""
    return np.asarray(np.abs(scipy.special.ndtri_exp(np.minimum(log_p, 0.0) - np.log(2))))


def log_p_from_sigma(sigma: ArrayLike) -> Floats:
    """The inverse of `sigma_from_log_p`."""
    return np.asarray(scipy.special.log_ndtr(-np.abs(sigma)) + np.log(2))


def chi2_log_sf(statistic: ArrayLike, dof: ArrayLike) -> Floats:
    """ln P(χ² > statistic), for any positive real number of degrees of freedom."""
    x, a = np.broadcast_arrays(np.maximum(statistic, 0.0) / 2, np.asarray(dof) / 2)
    direct = scipy.special.gammaincc(a, x)
    far = direct < _SMALLEST_DIRECT
    log_p = np.array(np.log(np.where(far, 1.0, direct)))
    if far.any():
        x, a = x[far], a[far]
        fraction = np.zeros_like(x)  # Legendre's continued fraction for Γ(a, x)
        for k in range(40, 0, -1):
            fraction = k * (k - a) / (x + 2 * k + 1 - a - fraction)
        log_p[far] = a * np.log(x) - x - scipy.special.gammaln(a) - np.log(x + 1 - a - fraction)
    return log_p
