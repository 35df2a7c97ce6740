"""A smooth stand-in for a log posterior whose values are known only at its samples.

It has the form of a χ², r₀ − ½ Σ rₖ², where each r is linear in the parameters and in one layer
of soft hinges. That is exact for a Gaussian, follows curved degeneracies, and falls away from the
samples, where a general regression would be free to rise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats

_HINGES = 40
_SOFTNESS = 2.0  # the width of a hinge's bend
_SPARE_RESIDUALS = 1
_FEWEST_STEPS, _STEPS_A_PARAMETER = 400, 55
_BATCH, _RATE = 256, 0.02
_LARGEST_PULL = 2.0  # nats; a Huber loss, so that outlying rows do not steer the fit


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A function of whitened rows, in single precision."""

    inner: Floats  # (d + 1, hinges)
    outer: Floats  # (d + 1 + hinges, residuals)

    @classmethod
    def viewing(cls, flat: Floats, d: int) -> Self:
        """The surrogate whose coefficients are views of one vector."""
        inner, outer = np.split(flat, [(d + 1) * _HINGES])
        return cls(inner.reshape(d + 1, -1), outer.reshape(d + 1 + _HINGES, -1))

    def __call__(self, z: Floats) -> Floats:
        return self.layers(_padded(z))[0].astype(float)

    def layers(self, padded: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The values, the residuals, the features behind them and the hinges' slopes."""
        arguments = padded @ self.inner
        hinges = np.sqrt(arguments * arguments + _SOFTNESS**2)
        features = np.concatenate([padded, hinges - (_SOFTNESS**2 + 1) ** 0.5], axis=1)
        r = features @ self.outer
        values = r[:, 0] - 0.5 * np.einsum("ij,ij->i", r[:, 1:], r[:, 1:])
        return values, r, features, arguments / hinges


def fit_surrogate(z: Floats, log_density: Floats, rng: np.random.Generator) -> Surrogate:
    """Fit whitened rows (n, d) whose log densities are near zero, by Adam from a unit Gaussian."""
    n, d = z.shape
    padded, targets = _padded(z), log_density.astype(np.float32)
    size = (d + 1) * _HINGES + (d + 1 + _HINGES) * (d + 1 + _SPARE_RESIDUALS)
    flat, gradient, drift, power = np.zeros((4, size), np.float32)
    model, slopes = Surrogate.viewing(flat, d), Surrogate.viewing(gradient, d)
    model.inner[:] = rng.normal(0, d**-0.5, model.inner.shape)
    model.outer[:] = rng.normal(0, 0.01, model.outer.shape)
    model.outer[:d, 1 : d + 1] += np.eye(d)
    model.outer[d, 0] = targets.mean() + d / 2

    steps = _FEWEST_STEPS + _STEPS_A_PARAMETER * d
    for step in range(steps):
        rows = rng.integers(n, size=_BATCH)
        batch = padded[rows]
        values, r, features, hinge_slopes = model.layers(batch)
        misfit = (values - targets[rows]).clip(-_LARGEST_PULL, _LARGEST_PULL)
        pull = -misfit[:, None] * r
        pull[:, 0] = misfit
        np.matmul(features.T, pull, out=slopes.outer)
        np.matmul(batch.T, (pull @ model.outer[d + 1 :].T) * hinge_slopes, out=slopes.inner)
        drift += 0.1 * (gradient - drift)
        power += max(0.01, 1 / (step + 1)) * (gradient**2 - power)
        flat -= _RATE * min(1, 2 * (1 - step / steps)) * drift / (np.sqrt(power) + 1e-8)
    return model


def _padded(z: Floats) -> Floats:
    return np.column_stack([z, np.ones(len(z))]).astype(np.float32)
