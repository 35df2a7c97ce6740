"""Finding the flat, hard edges of a posterior: declared bounds, and cuts such as w0 + wa < 0."""

import math
from collections.abc import Iterator

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.bends import excess_moments, whiten
from cosmoconcord.numerics.edges import Edges, Opening
from cosmoconcord.numerics.mixture_fit import thin
from cosmoconcord.numerics.moments import weighted_moments

_NEAR, _REACHED = 0.25, 1e-3  # a bound is reached by this much weight within this many σ
_OUTER_SAMPLES = 20
_ABRUPT = 0.25  # the span of the outer samples over that of the next 180; 0.11 at a hard edge
_DISTINCT = 0.1  # the least sine between an edge and those found before it
_SEARCH_ROWS, _SEARCH_AXES = 5000, 3
_NEAREST_FACE = 2.6  # σ from the mean: a face further out is no more than a thin tail
_SOFTNESS = np.geomspace(0.15, 0.0005, 16)  # σ


def find_edges(x: Floats, share: Floats, bounds: Floats, effective_size: float) -> Edges:
    """The edges that rows (n, d) reach, as many as are linearly independent."""
    cov = weighted_moments(x, share)[1]
    _, white, z = whiten(x.T, share)
    found = []
    for normal, ends in _candidates(z, white, share, bounds):
        values = x @ normal
        if opening := _find_opening(values, share, ends, effective_size):
            margin = _NEAR * math.sqrt(normal @ cov @ normal)
            weight = share[(values < opening.low + margin) | (values > opening.high - margin)].sum()
            # A parameter's own edge is known more exactly than the same one found by a search.
            found.append((weight * (2 if np.count_nonzero(normal) == 1 else 1), normal, opening))
    normals, openings = np.empty((0, len(cov))), []
    for _, normal, opening in sorted(found, key=lambda item: -item[0]):
        overlap = normals @ cov @ normal
        known = overlap @ np.linalg.solve(normals @ cov @ normals.T, overlap)
        if known < (1 - _DISTINCT**2) * (normal @ cov @ normal):
            normals = np.vstack([normals, normal])
            openings.append(opening)
    carried = np.linalg.solve(normals @ cov @ normals.T, normals @ cov).T
    return Edges(normals, carried, tuple(openings))


def _candidates(
    z: Floats, white: Floats, share: Floats, bounds: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Each parameter with its bounds, then the faces that lie across the least Gaussian axes."""
    yield from zip(np.eye(len(z)), bounds, strict=True)
    if len(z) == 1:
        return
    rows, weights = thin(share, _SEARCH_ROWS)
    excess = excess_moments(z[:, rows], weights)
    axes = np.linalg.eigh(excess @ excess.T)[1].T[::-1][:_SEARCH_AXES]
    for axis in [*axes, *-axes]:
        if (normal := _face(z, axis)) is not None:
            yield normal @ white, np.array([-np.inf, np.inf])


def _face(z: Floats, axis: Floats) -> Floats | None:
    """The normal of the columns' convex hull in this direction, if that face is near the mean.

    Newton's method lowers a smooth maximum of the heights, which is made ever sharper.
    """
    across = np.linalg.svd(axis[None])[2][1:]
    heights, offsets, tilt = axis @ z, across @ z, np.zeros(len(across))
    for softness in _SOFTNESS:
        lifted = heights + tilt @ offsets
        top = lifted.max()
        if top > _NEAREST_FACE * math.sqrt(1 + tilt @ tilt) + 12 * softness:
            return None
        outer = lifted > top - 12 * softness - 0.05
        pulls = np.exp((lifted[outer] - top) / softness)
        slope, spread = weighted_moments(offsets[:, outer].T, pulls)
        stiffness = (spread + np.linalg.norm(slope) * np.eye(len(tilt)) / 2) / softness
        tilt = tilt - np.linalg.solve(stiffness + np.eye(len(tilt)), slope)
    return np.asarray(axis + tilt @ across)


def _find_opening(x: Floats, share: Floats, bounds: Floats, size: float) -> Opening | None:
    """The opening of one quantity, or None if its samples fade before any edge."""
    mean = float(share @ x)
    std = math.sqrt(share @ (x - mean) ** 2)
    order = np.argsort(x)
    low = _lower_edge(x[order], share[order], bounds[0], std, size)
    high = -_lower_edge(-x[order[::-1]], share[order[::-1]], -bounds[1], std, size)
    if math.isinf(low) and math.isinf(high):
        return None
    return Opening.fitted(low, high, mean, std)


def _lower_edge(x: Floats, share: Floats, bound: float, std: float, effective_size: float) -> float:
    """The edge below rising values, or −∞. Undeclared, it is where they end abruptly."""
    cumulative = np.cumsum(share)
    outer = max(_OUTER_SAMPLES / effective_size, cumulative[min(_OUTER_SAMPLES, len(x) - 1)])
    first, second = np.interp([outer, 10 * outer], cumulative, x)
    is_abrupt = 10 * outer < 0.5 and first - x[0] < _ABRUPT * (second - first)
    seen = float(x[0] - (first - x[0]) / _OUTER_SAMPLES)
    if is_abrupt and x[0] - bound > first - x[0]:
        return seen
    is_reached = is_abrupt or share[x < bound + _NEAR * std].sum() > _REACHED
    return float(min(bound, x[0])) if is_reached else -math.inf
