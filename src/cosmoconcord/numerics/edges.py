"""Opening the hard edges of a prior, so that a smooth density can be fitted up to them.

A parameter whose samples reach an edge is sent through the distribution function of the cut
Gaussian that fits it best, and then through that Gaussian's quantiles without the cut.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Floats

_NEAREST = 1e-7  # widths: about how far inside an edge a row that lies on it is placed
_FARTHEST = 30.0  # widths; beyond, the map is a shift


@dataclass(frozen=True)
class Opening:
    """The map of one quantity from (low, high) onto the whole line, in its own units."""

    low: float
    high: float
    centre: float
    width: float

    @classmethod
    def fitted(cls, low: float, high: float, mean: float, std: float) -> Self:
        """The opening by the likeliest cut Gaussian for samples with these moments."""
        # Trial widths in units of `std`, and trial places of the mean in those widths.
        widths, places = np.geomspace(1, 8, 200)[:, None], np.linspace(-3, 3, 301)
        ends = [places + (edge - mean) / std / widths for edge in (low, high)]
        mass = scipy.special.ndtr(ends[1]) - scipy.special.ndtr(ends[0])
        cost = (places**2 + 1 / widths**2) / 2 + np.log(widths * mass)
        i, j = np.unravel_index(cost.argmin(), cost.shape)
        width = float(std * widths[i, 0])
        return cls(low, high, float(mean - places[j] * width), width)

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The opened values, and ln of their derivative, which is −∞ beyond an edge."""
        low, high, mass = self._cut()
        whole = (np.clip(x, self.low, self.high) - self.centre) / self.width
        t = np.clip(whole, -_FARTHEST, _FARTHEST)
        tail = scipy.special.ndtr(-np.abs(t))
        below = (np.where(t < 0, tail, 1 - tail) - scipy.special.ndtr(low)) / mass
        above = (np.where(t > 0, tail, 1 - tail) - scipy.special.ndtr(-high)) / mass
        below = np.maximum(below, _NEAREST * math.exp(-low * low / 2))
        above = np.maximum(above, _NEAREST * math.exp(-high * high / 2))
        u = np.copysign(scipy.special.ndtri(np.minimum(below, above)), below - above)
        inside = (x >= self.low) & (x <= self.high)
        log_slope = np.where(inside, (u**2 - t**2) / 2 - math.log(mass), -np.inf)
        return self.centre + self.width * (u + whole - t), log_slope

    def backward(self, opened: Floats) -> Floats:
        """The inverse of `forward`."""
        low, high, mass = self._cut()
        whole = (opened - self.centre) / self.width
        u = np.clip(whole, -_FARTHEST, _FARTHEST)
        start = np.where(u < 0, scipy.special.ndtr(low), scipy.special.ndtr(-high))
        t = np.where(u < 0, 1, -1) * scipy.special.ndtri(
            start + mass * scipy.special.ndtr(-np.abs(u))
        )
        return np.asarray(self.centre + self.width * (t + whole - u)).clip(self.low, self.high)

    def _cut(self) -> tuple[float, float, float]:
        low, high = ((edge - self.centre) / self.width for edge in (self.low, self.high))
        return low, high, float(scipy.special.ndtr(high) - scipy.special.ndtr(low))


@dataclass(frozen=True, eq=False)
class Edges:
    """The opening of several flat edges at once.

    Correlated parameters are carried along as an edge opens. So a degeneracy that runs into it
    stays straight, and a Gaussian cut by one edge becomes a whole Gaussian.
    """

    normals: Floats  # (e, d): the quantities that are bounded
    carried: Floats  # (d, e), with normals @ carried = 1
    openings: tuple[Opening, ...]

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The opened columns (d, n), and ln of the Jacobian."""
        moves, log_jacobian = self.normals @ x, np.zeros(x.shape[1])
        for i, opening in enumerate(self.openings):
            opened, log_slope = opening.forward(moves[i])
            moves[i] = opened - moves[i]
            log_jacobian += log_slope
        return x + self.carried @ moves, log_jacobian

    def backward(self, opened: Floats) -> Floats:
        moves = self.normals @ opened
        for i, opening in enumerate(self.openings):
            moves[i] = opening.backward(moves[i]) - moves[i]
        return np.asarray(opened + self.carried @ moves)
