"""The map that turns a fitted density into a unit Gaussian (Rosenblatt 1952)."""

import math

import numpy as np
from scipy import special

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.density import BentMixture
from cosmoconcord.numerics.mixture import Mixture, log_kernel, to_shares


def to_unit_normal(fit: BentMixture, z: Floats) -> Floats:
    """The image (d, n) of whitened columns (d, n).

    The mixture's axes are taken from the most Gaussian to the least, whatever the parameters' order.
    """
    y = fit.straighten(z)
    if fit.mixture is not None:
        backwards = np.eye(fit.rank)[::-1]
        y[: fit.rank] = _conditional_quantiles(fit.mixture.mapped(backwards), y[: fit.rank][::-1])
    return y


def _conditional_quantiles(mixture: Mixture, y: Floats) -> Floats:
    """For each axis in turn, the normal quantile of its distribution given those before it."""
    roots = np.linalg.cholesky(mixture.covs)
    residuals = np.linalg.inv(roots) @ (y - mixture.means[:, :, None])  # (K, d, n)
    heights, distances = np.log(mixture.weights)[:, None], np.zeros_like(residuals[:, 0])
    normal = np.empty_like(y)
    for axis, residual in enumerate(residuals.swapaxes(0, 1)):
        shares = heights + log_kernel(distances, axis, mixture.dof)
        to_shares(shares)
        if math.isinf(mixture.dof):
            tail = special.ndtr(-np.abs(residual))
        else:
            scale = np.sqrt((mixture.dof + distances) / (mixture.dof + axis))
            tail = special.stdtr(mixture.dof + axis, -np.abs(residual) / scale)
        below = (shares * np.where(residual < 0, tail, 1 - tail)).sum(axis=0)
        above = (shares * np.where(residual > 0, tail, 1 - tail)).sum(axis=0)
        smaller = np.maximum(np.minimum(below, above), np.finfo(float).tiny)
        normal[axis] = np.copysign(special.ndtri(smaller), below - above)
        heights = heights - np.log(roots[:, axis, axis])[:, None]
        distances = distances + residual**2
    return normal
