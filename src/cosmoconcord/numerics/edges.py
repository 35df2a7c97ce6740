"""Opening the hard edges of a prior, so that a smooth density can be fitted up to them.

A parameter whose samples reach an edge is sent through the distribution function of the cut
Gaussian that fits it best, and then through that Gaussian's quantiles without the cut.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cosmoconcord.numerics.arrays import Floats

_NEAR, _REACHED = 0.25, 1e-3  # an edge is reached by this much weight within this many σ
_OUTER_SAMPLES, _ABRUPT = 20, 0.25
_NEAREST = 1e-7  # the share of the cut Gaussian at which a row on the edge is placed
_FARTHEST = 30.0  # widths; beyond, the map is a shift


@dataclass(frozen=True)
class Opening:
    """The map of one parameter from (low, high) onto the whole line, in its own units."""

    low: float
    high: float
    centre: float
    width: float

    def open(self, x: Floats) -> tuple[Floats, Floats]:
        """The opened values, and ln of their derivative."""
        low, high, mass = self._cut()
        whole = (np.clip(x, self.low, self.high) - self.centre) / self.width
        t = np.clip(whole, -_FARTHEST, _FARTHEST)
        tail = special.ndtr(-np.abs(t))
        below = (np.where(t < 0, tail, 1 - tail) - special.ndtr(low)) / mass
        above = (np.where(t > 0, tail, 1 - tail) - special.ndtr(-high)) / mass
        below = np.maximum(below, _NEAREST * math.isfinite(low))
        above = np.maximum(above, _NEAREST * math.isfinite(high))
        u = np.copysign(special.ndtri(np.minimum(below, above)), below - above)
        return self.centre + self.width * (u + whole - t), (u**2 - t**2) / 2 - math.log(mass)

    def close(self, opened: Floats) -> Floats:
        """The inverse of `open`."""
        low, high, mass = self._cut()
        whole = (opened - self.centre) / self.width
        u = np.clip(whole, -_FARTHEST, _FARTHEST)
        start = np.where(u < 0, special.ndtr(low), special.ndtr(-high))
        t = np.where(u < 0, 1, -1) * special.ndtri(start + mass * special.ndtr(-np.abs(u)))
        return np.clip(self.centre + self.width * (t + whole - u), self.low, self.high)

    def _cut(self) -> tuple[float, float, float]:
        low, high = ((edge - self.centre) / self.width for edge in (self.low, self.high))
        return low, high, float(special.ndtr(high) - special.ndtr(low))


def find_opening(x: Floats, share: Floats, bounds: Floats, effective_size: float) -> Opening | None:
    """The opening of one parameter, or None if its samples fade before any edge.

    An edge that `bounds` does not declare is found where the samples end abruptly.
    """
    mean = share @ x
    std = math.sqrt(share @ (x - mean) ** 2)
    order = np.argsort(x)
    low = _lower_edge(x[order], share[order], bounds[0], std, effective_size)
    high = -_lower_edge(-x[order[::-1]], share[order[::-1]], -bounds[1], std, effective_size)
    if math.isinf(low) and math.isinf(high):
        return None
    # In units of the samples' own spread: each trial width, and the mean's place in those widths.
    widths, places = np.geomspace(1, 8, 120)[:, None], np.linspace(-3, 3, 241)
    ends = [places + (edge - mean) / std / widths for edge in (low, high)]
    mass = special.ndtr(ends[1]) - special.ndtr(ends[0])
    cost = (places**2 + 1 / widths**2) / 2 + np.log(widths * mass)
    i, j = np.unravel_index(cost.argmin(), cost.shape)
    width = float(std * widths[i, 0])
    return Opening(low, high, float(mean - places[j] * width), width)


def _lower_edge(x: Floats, share: Floats, bound: float, std: float, effective_size: float) -> float:
    """The edge below rising values, or −∞."""
    cumulative = np.cumsum(share)
    outer = max(_OUTER_SAMPLES / effective_size, cumulative[min(_OUTER_SAMPLES, len(x) - 1)])
    first, second = np.interp([outer, 10 * outer], cumulative, x)
    is_abrupt = 10 * outer < 0.5 and first - x[0] < _ABRUPT * (second - first)
    seen = float(x[0] - (first - x[0]) / _OUTER_SAMPLES)
    if is_abrupt and x[0] - bound > first - x[0]:
        return seen
    is_reached = is_abrupt or share[x < bound + _NEAR * std].sum() > _REACHED
    return float(min(bound, x[0])) if is_reached else -math.inf
