"""Finding the flat, hard edges of a posterior: declared bounds, and cuts such as w0 + wa < 0."""

import math
from collections.abc import Iterator

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.bends import least_gaussian_axes, whiten
from cosmoconcord.numerics.edges import Edges, Opening
from cosmoconcord.numerics.mixture_fit import thin
from cosmoconcord.numerics.moments import weighted_moments

_NEAR, _REACHED = 0.25, 1e-3  # a bound is reached by this much weight within this many σ
_OUTER_SAMPLES = 20
_ABRUPT = 0.25  # the span of the outer samples over that of the next nine times as many
_DISTINCT = 0.1  # the least sine between an edge and those found before it
_SEARCH_ROWS, _SEARCH_AXES = 5000, 3
_NEAREST_FACE = 2.6  # σ from the mean: a face further out is no more than a thin tail
_SOFTNESS = np.geomspace(0.15, 0.0005, 16)  # σ


def find_edges(
    x: Floats, share: Floats, bounds: Floats, *, is_fitted: Bools, effective_size: float
) -> Edges:
    """The edges that rows (n, d) reach, as many as are linearly independent.

    `is_fitted` marks one of two independent halves of the rows.
    """
    cov = weighted_moments(x, share)[1]
    candidates: list[tuple[Floats, Floats]] = list(zip(np.eye(len(cov)), bounds, strict=True))
    if len(cov) > 1:
        oblique = _oblique_edges(x, share, is_fitted, effective_size)
        candidates += [(normal, np.array([-np.inf, np.inf])) for normal in oblique]
    found = []
    for normal, ends in candidates:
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


def _oblique_edges(x: Floats, share: Floats, is_fitted: Bools, size: float) -> Iterator[Floats]:
    """The normals of edges that lie across the least Gaussian axes.

    Any search crowds rows on to the face that it finds, so each is judged on rows left out of it.
    """
    _, white, z = whiten(x.T, share)
    rows, weights = thin(share, _SEARCH_ROWS)
    axes = least_gaussian_axes(z[:, rows], weights)[:_SEARCH_AXES]
    fitted, held_out, held_share = z[:, is_fitted], z[:, ~is_fitted], share[~is_fitted]
    for axis in [*axes, *-axes]:
        if (trial := _face(fitted, axis)) is None:
            continue
        depths = -trial @ held_out
        order = np.argsort(depths)
        # The face is fitted only to within the depth of about d rows.
        inner, count = order[2 * len(z) :], max(_OUTER_SAMPLES, 6 * len(z))
        span = _abrupt_span(depths[inner], held_share[inner] / held_share.sum(), size / 2, count)
        if span is not None and (normal := _face(z, axis)) is not None:
            yield normal @ white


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


def _lower_edge(x: Floats, share: Floats, bound: float, std: float, size: float) -> float:
    """The edge below rising values, or −∞. Undeclared, it is where they end abruptly."""
    span = _abrupt_span(x, share, size, _OUTER_SAMPLES)
    if span is not None and x[0] - bound > span:
        return float(x[0] - span / _OUTER_SAMPLES)
    is_reached = span is not None or share[x < bound + _NEAR * std].sum() > _REACHED
    return float(min(bound, x[0])) if is_reached else -math.inf


def _abrupt_span(x: Floats, share: Floats, size: float, count: int) -> float | None:
    """The span of the lowest `count` of rising values, if they are as dense as those further in."""
    if min(size, len(x)) < 20 * count:
        return None
    cumulative = np.cumsum(share)
    outer = max(count / size, cumulative[count])
    first, second = np.interp([outer, 10 * outer], cumulative, x)
    return float(first - x[0]) if first - x[0] < _ABRUPT * (second - first) else None
