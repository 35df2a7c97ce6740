"""The map that turns a fitted density into a unit Gaussian (Rosenblatt 1952)."""

import math
from dataclasses import replace

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.density import BentMixture
from cosmoconcord.numerics.mixture import Mixture, log_kernel, to_shares

_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_TRIAL_DRAWS, _TRIAL_TEMPERATURE = 200, 4.0


def to_unit_normal(fit: BentMixture, z: Floats, rng: np.random.Generator) -> Floats:
    """The image (d, n) of whitened columns (d, n). It does not depend on the parameters' order."""
    y = fit.straighten(z)
    if fit.mixture is not None:
        axes = _best_axes(fit.mixture, fit.white[: fit.rank], rng)
        y[: fit.rank] = _conditional_quantiles(fit.mixture.mapped(axes), axes @ y[: fit.rank])
    return y


def _best_axes(mixture: Mixture, stretch: Floats, rng: np.random.Generator) -> Floats:
    """Axes from the widest to the thinnest, as they were before the mixture's own whitening.

    So the distance from a thin degeneracy is measured last, when the place along it is known. A
    last axis that grazes a curved one would hide that distance, so the last two are turned until
    the distance from the origin best follows the density, among draws that reach into the tails.
    """
    unstretch = np.linalg.inv(np.linalg.cholesky(stretch @ stretch.T))
    precisions = np.linalg.inv(mixture.mapped(unstretch).covs)
    axes = np.linalg.eigh(np.tensordot(mixture.weights, precisions, 1))[1].T @ unstretch
    if len(axes) == 1 or len(mixture.weights) == 1:
        return np.asarray(axes)
    light = replace(mixture, dof=math.inf)
    y = replace(light, covs=_TRIAL_TEMPERATURE * light.covs).draw(_TRIAL_DRAWS, rng)
    heights = light.log_pdf(y)

    def turned(angle: float) -> Floats:
        turn = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
        return np.vstack([axes[:-2], turn @ axes[-2:]])

    def mismatch(trial: Floats) -> float:
        image = _conditional_quantiles(light.mapped(trial), trial @ y.T)
        return float(np.var(heights + (image**2).sum(axis=0) / 2))

    return min((turned(angle) for angle in _ANGLES), key=mismatch)


def _conditional_quantiles(mixture: Mixture, y: Floats) -> Floats:
    """For each axis in turn, the normal quantile of its distribution given those before it."""
    roots = np.linalg.cholesky(mixture.covs)
    residuals = np.linalg.inv(roots) @ (y - mixture.means[:, :, None])  # (K, d, n)
    heights, distances = np.log(mixture.weights)[:, None], np.zeros_like(residuals[:, 0])
    normal = np.empty_like(y)
    for axis, residual in enumerate(residuals.swapaxes(0, 1)):
        shares = to_shares(heights + log_kernel(distances, axis, mixture.dof))
        if math.isinf(mixture.dof):
            tail = scipy.special.ndtr(-np.abs(residual))
        else:
            scale = np.sqrt((mixture.dof + distances) / (mixture.dof + axis))
            tail = scipy.special.stdtr(mixture.dof + axis, -np.abs(residual) / scale)
        below = (shares * np.where(residual < 0, tail, 1 - tail)).sum(axis=0)
        above = (shares * np.where(residual > 0, tail, 1 - tail)).sum(axis=0)
        smaller = np.maximum(np.minimum(below, above), np.finfo(float).tiny)
        normal[axis] = np.copysign(scipy.special.ndtri(smaller), below - above)
        heights = heights - np.log(roots[:, axis, axis])[:, None]
        distances = distances + residual**2
    return normal
