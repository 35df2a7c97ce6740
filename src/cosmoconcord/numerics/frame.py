"""The coordinates in which a density is fitted: logarithms, opened edges and whitening."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats, Ints
from cosmoconcord.numerics.edge_search import find_edges
from cosmoconcord.numerics.edges import Edges
from cosmoconcord.numerics.linalg import whitener
from cosmoconcord.numerics.moments import weighted_moments

_FARTHEST = 1e6  # keeps squares within single precision
_MOST_E_FOLDS = 30.0
_WIDE = 0.1  # the σ of a positive parameter, over its mean, from which a logarithm is tried
_CLEAR_OF_ZERO = 0.01  # and its least value over its mean


@dataclass(frozen=True, eq=False)
class Logarithms:
    """Logarithms of some positive parameters, scaled to keep their values and slopes at a pivot."""

    columns: Ints
    pivots: Floats  # (columns, 1)

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The mapped columns (d, n), and ln of the Jacobian, which is −∞ at and below zero."""
        mapped, ratios = np.array(x), x[self.columns] / self.pivots
        logs = np.log(np.maximum(ratios, np.exp(-_MOST_E_FOLDS)))
        mapped[self.columns] = self.pivots * (1 + logs)
        return mapped, np.where(ratios > 0, -logs, -np.inf).sum(axis=0)

    def backward(self, mapped: Floats) -> Floats:
        x, logs = np.array(mapped), mapped[self.columns] / self.pivots - 1
        x[self.columns] = self.pivots * np.exp(np.clip(logs, -_MOST_E_FOLDS, _MOST_E_FOLDS))
        return x


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates of zero mean and unit covariance, reached through some maps in turn."""

    maps: tuple[Logarithms | Edges, ...]
    centre: Floats  # (d,)
    white: Floats  # (d, d)

    def enter(self, x: Floats) -> tuple[Floats, Floats]:
        """Rows (n, d) as columns (d, n), and ln of the Jacobian, which is −∞ beyond an edge."""
        mapped, log_jacobian = x.T, np.full(len(x), np.linalg.slogdet(self.white)[1])
        for step in self.maps:
            mapped, log_slope = step.forward(mapped)
            log_jacobian += log_slope
        z = self.white @ (mapped - self.centre[:, None])
        return np.clip(z, -_FARTHEST, _FARTHEST), log_jacobian

    def leave(self, z: Floats) -> Floats:
        """Columns (d, n) as rows (n, d) of the parameters."""
        x = self.centre[:, None] + np.linalg.inv(self.white) @ z
        for step in reversed(self.maps):
            x = step.backward(x)
        return np.asarray(x.T)


def whitener_in_order(cov: Floats, order: Ints) -> Floats:
    """A whitener that takes the parameters in this order."""
    return whitener(cov[np.ix_(order, order)])[:, np.argsort(order)]


def candidate_frames(
    x: Floats,
    share: Floats,
    bounds: Floats,
    *,
    order: Ints,
    is_fitted: Bools,
    effective_size: float,
) -> Iterator[Frame]:
    """A frame with the edges opened, and perhaps one with logarithms too.

    Many degeneracies in cosmology are power laws of positive parameters, which logarithms make
    straight.
    """

    def frame(maps: tuple[Logarithms | Edges, ...], mapped: Floats, ends: Floats) -> Frame:
        edges = find_edges(
            mapped.T, share, ends, is_fitted=is_fitted, effective_size=effective_size
        )
        if edges.openings:
            maps, mapped = (*maps, edges), edges.forward(mapped)[0]
        centre, spread = weighted_moments(mapped.T, share)
        return Frame(maps, centre, whitener_in_order(spread, order))

    yield frame((), x.T, bounds)
    mean, cov = weighted_moments(x, share)
    is_wide = (x.min(axis=0) > _CLEAR_OF_ZERO * np.abs(mean)) & (np.diag(cov) > (_WIDE * mean) ** 2)
    if is_wide.any():
        logs = Logarithms(np.flatnonzero(is_wide), mean[is_wide, None])
        yield frame((logs,), logs.forward(x.T)[0], logs.forward(bounds)[0])
