"""A smooth stand-in for a log posterior whose values are known only at its samples.

It has the form of a χ², r₀ − ½ Σ rₖ², where each r is linear in the parameters and in one layer
of soft hinges. That is exact for a Gaussian, follows curved degeneracies, and falls away from the
samples, where a general regression would be free to rise.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats

_HINGES = 40
_SOFTNESS = 2.0  # the width of a hinge's bend
_TYPICAL_HINGE = (_SOFTNESS**2 + 1) ** 0.5
_SPARE_RESIDUALS = 1
_FEWEST_STEPS, _STEPS_A_PARAMETER = 400, 55
_BATCH, _RATE = 256, 0.02
_LARGEST_PULL = 2.0  # nats; a Huber loss, so that outlying rows do not steer the fit


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A function of whitened rows, in single precision."""

    inner: Floats  # (hinges, d + 1)
    outer: Floats  # (d + 1 + hinges, residuals)

    @classmethod
    def viewing(cls, flat: Floats, d: int) -> Self:
        """The surrogate whose coefficients are views of one vector."""
        inner, outer = np.split(flat, [_HINGES * (d + 1)])
        return cls(inner.reshape(_HINGES, -1), outer.reshape(d + 1 + _HINGES, -1))

    def __call__(self, z: Floats) -> Floats:
        return self.layers(_features(z))[0].astype(float)

    def layers(self, features: Floats) -> tuple[Floats, Floats, Floats]:
        """The values, the residuals and the hinges' slopes. Fills in the hinges of `features`."""
        arguments = self.inner @ features[:-_HINGES]
        hinges = np.square(arguments, out=features[-_HINGES:])
        hinges += _SOFTNESS**2
        arguments /= np.sqrt(hinges, out=hinges)
        hinges -= _TYPICAL_HINGE
        r = self.outer.T @ features
        return r[0] - 0.5 * np.einsum("kn,kn->n", r[1:], r[1:]), r, arguments


def fit_surrogate(
    z: Floats, log_density: Floats, axes: Floats, rng: np.random.Generator
) -> Surrogate:
    """Fit whitened rows (n, d) whose log densities are near zero, by Adam from a unit Gaussian.

    The first hinges start along `axes` (k, d), the directions in which bends are most likely.
    """
    n, d = z.shape
    size = _HINGES * (d + 1) + (d + 1 + _HINGES) * (d + 1 + _SPARE_RESIDUALS)
    flat, gradient, drift, power = np.zeros((4, size), np.float32)
    model, slopes = Surrogate.viewing(flat, d), Surrogate.viewing(gradient, d)
    axes = axes[:_HINGES]
    model.inner[:] = rng.normal(0, d**-0.5, model.inner.shape)
    model.inner[: len(axes), :d] = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    model.outer[:] = rng.normal(0, 0.01, model.outer.shape)
    model.outer[:d, 1 : d + 1] += np.eye(d)
    model.outer[d, 0] = log_density.mean() + d / 2

    parts = np.array_split(rng.permutation(n), max(n // _BATCH, 1))
    batches = cycle([(_features(z[rows]), log_density[rows].astype(np.float32)) for rows in parts])
    steps = _FEWEST_STEPS + _STEPS_A_PARAMETER * d
    for step in range(steps):
        features, targets = next(batches)
        values, pull, hinge_slopes = model.layers(features)
        misfit = np.minimum(np.maximum(values - targets, -_LARGEST_PULL), _LARGEST_PULL)
        pull *= -misfit
        pull[0] = misfit
        hinge_slopes *= model.outer[-_HINGES:] @ pull
        np.matmul(features, pull.T, out=slopes.outer)
        np.matmul(hinge_slopes, features[:-_HINGES].T, out=slopes.inner)
        drift += 0.1 * (gradient - drift)
        power += max(0.01, 1 / (step + 1)) * (gradient**2 - power)
        flat -= _RATE * min(1, 2 * (1 - step / steps)) * drift / (np.sqrt(power) + 1e-8)
    return model


def _features(z: Floats) -> Floats:
    """Rows (n, d) as columns of z, 1 and room for the hinges."""
    features = np.ones((z.shape[1] + 1 + _HINGES, len(z)), np.float32)
    features[: z.shape[1]] = z.T
    return features
