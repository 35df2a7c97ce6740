"""Straightening curved degeneracies, and finding the directions that are still not Gaussian.

A bend subtracts from one direction a quadratic function of the others. It keeps volumes, has an
exact inverse, and carries a degeneracy's curve on beyond the last samples, which a mixture cannot.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import transpose, whitener
from cosmoconcord.numerics.mixture import quadratic_features
from cosmoconcord.numerics.moments import weighted_moments

_MOST_INPUTS = 7  # with more parameters, a bend uses only the most skewed directions
_FARTHEST = 50.0  # inputs saturate here, so that stacked bends cannot overflow
_STARTS, _TURNS = 3, 10


@dataclass(frozen=True, eq=False)
class Bend:
    """z → z − axis × quadratic(inputs z), for whitened columns (d, n); inputs axis = 0."""

    axis: Floats  # (d,)
    inputs: Floats  # (k, d)
    coefficients: Floats  # of `quadratic_features`

    def displacement(self, z: Floats) -> Floats:
        """What straightening takes from the columns. It is the same before and after."""
        inputs = np.clip(self.inputs.astype(z.dtype) @ z, -_FARTHEST, _FARTHEST)
        height = self.coefficients.astype(z.dtype) @ quadratic_features(inputs)
        return self.axis.astype(z.dtype)[:, None] * height


def whiten(z: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and the whitener of columns (d, n), and the whitened columns."""
    mean, cov = weighted_moments(z.T, share)
    white = whitener(cov)
    return mean, white, white @ (z - mean[:, None])


def fit_bend(z: Floats, share: Floats) -> Bend:
    """The bend that takes most volume from columns (d, n) of zero mean.

    The search needs only moments up to the fourth, so it costs one pass over the columns.
    """
    _, white, unit = whiten(z, share)
    skew = _third_moments(unit, share)
    axes = np.linalg.eigh(skew @ skew.T)[1].T[::-1][: _MOST_INPUTS + 1]
    skewness = (axes @ skew) @ np.eye(len(z)).ravel()
    axes = np.copysign(1, skewness)[:, None] * axes  # a sign that no order of columns changes
    moments = _fourth_moments(np.vstack([np.ones(len(share)), axes @ unit]), share)

    frames = _starting_frames(len(axes))
    frames = frames[np.argsort(_Regression(frames, moments).scatter)[:_STARTS]]
    fit = _Regression(frames, moments)
    stride = np.ones(len(frames))
    for _ in range(_TURNS):
        turned = fit.turned(stride)
        gain = 1 - _Regression(turned, moments).scatter / fit.scatter
        fit = _Regression(np.where(gain[:, None, None] > 0, turned, fit.frames), moments)
        stride = np.where(gain > 0, 1.0, stride / 3)
        if np.abs(gain).max() < 1e-4:
            break
    best = fit.scatter.argmin()
    frame = fit.frames[best] @ axes
    return Bend(np.linalg.solve(white, frame[0]), frame[1:] @ white, fit.coefficients[best])


def excess_moments(z: Floats, share: Floats) -> Floats:
    """Third and fourth cumulants of whitened columns, one row (d, many) for each direction.

    The squared length of a row is about the information that a Gaussian misses in its direction.
    """
    d = len(z)
    pairing = np.multiply.outer(np.eye(d), np.eye(d))
    normal = pairing + pairing.transpose(0, 2, 1, 3) + pairing.transpose(0, 3, 2, 1)
    fourth = _fourth_moments(z, share).reshape(d, -1) - normal.reshape(d, -1)
    return np.hstack([_third_moments(z, share) / 2, fourth / 12**0.5])


def least_gaussian_axes(z: Floats, share: Floats) -> Floats:
    """Orthogonal axes (d, d) for whitened columns, from the least Gaussian to the most."""
    excess = excess_moments(z, share)
    return np.asarray(np.linalg.eigh(excess @ excess.T)[1].T[::-1])


def _third_moments(z: Floats, share: Floats) -> Floats:
    return np.array([((z * (share * row)) @ z.T).ravel() for row in z])


def _fourth_moments(z: Floats, share: Floats) -> Floats:
    """⟨zᵢ zⱼ zₖ zₗ⟩ as a (d², d²) matrix."""
    d = len(z)
    products = quadratic_features(z * share**0.25)[d + 1 :]
    place = np.zeros((d, d), dtype=int)
    place[np.triu_indices(d)] = np.arange(len(products))
    index = np.maximum(place, place.T).ravel()
    return np.asarray((products @ products.T)[np.ix_(index, index)])


@cache
def _starting_frames(d: int) -> Floats:
    """Orthogonal frames (many, d, d) whose first axes spread over the first three dimensions."""
    count = 12 if d == 2 else 36
    place = np.arange(count) + 0.5
    if d == 2:
        axes = [np.cos(np.pi * place / count), np.sin(np.pi * place / count)]
    else:  # a Fibonacci spiral over a hemisphere
        height, angle = (place / count) ** 1.5, np.pi * (3 - 5**0.5) * place
        axes = [*(np.sqrt(1 - height**2) * [np.cos(angle), np.sin(angle)]), height]
    first = np.vstack([np.pad(np.transpose(axes), [(0, 0), (0, d - len(axes))]), np.eye(d)[3:]])
    return transpose(np.linalg.qr(first[:, :, None], mode="complete")[0])


class _Regression:
    """In each frame (n, d, d), the quadratic in the other axes that best gives the first."""

    def __init__(self, frames: Floats, moments: Floats) -> None:
        n, d, _ = frames.shape
        # Rows for 1, the inputs and last the first axis, in terms of (1, z).
        rows = np.zeros((n, d + 1, d + 1))
        rows[:, 0, 0], rows[:, 1:d, 1:], rows[:, d, 1:] = 1, frames[:, 1:], frames[:, 0]
        self._upper = i, j = np.triu_indices(d)
        i, j = np.concatenate([i, np.arange(d)]), np.concatenate([j, np.full(d, d)])
        products = (rows[:, i, :, None] * rows[:, j, None, :]).reshape(n, len(i), -1)
        # Terms: the quadratic's features, the first axis, and the first axis times each input.
        self._gram = products @ moments @ transpose(products)
        self._target = target = len(i) - d
        self.frames = frames
        overlaps = self._gram[:, :target, target]
        self.coefficients = _solve(self._gram[:, :target, :target], overlaps)
        self.scatter = self._gram[:, target, target] - (self.coefficients * overlaps).sum(axis=1)

    def turned(self, stride: Floats) -> Floats:
        """The frames after a Gauss-Newton step towards the true axis of the bend."""
        (n, d, _), target = self.frames.shape, self._target
        form = np.zeros((n, d, d))
        form[:, self._upper[0], self._upper[1]] = self.coefficients
        terms = np.zeros((n, target + d - 1, target + d))
        terms[:, :target, :target] = np.eye(target)
        terms[:, target:, target:] = -(form + transpose(form))[:, 1:]  # first axis × each slope
        mixed = terms @ self._gram
        curvature = mixed @ transpose(terms)
        # Tilting the axis also lengthens it, which costs volume at second order.
        curvature[:, target:, target:] += self.scatter[:, None, None] * np.eye(d - 1)
        tilt = _solve(curvature, mixed[:, :, target])[:, target:]
        half = np.zeros((n, d, d))
        half[:, 0, 1:] = stride[:, None] * tilt / 2
        half -= transpose(half)
        return np.asarray(np.linalg.solve(np.eye(d) - half, np.eye(d) + half) @ self.frames)


def _solve(gram: Floats, overlaps: Floats) -> Floats:
    ridge = 1e-9 * np.eye(gram.shape[-1])
    return np.asarray(np.linalg.solve(gram + ridge, overlaps[..., None])[..., 0])
