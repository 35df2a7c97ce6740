"""A costly smooth function at many points, from its values at a few."""

from collections.abc import Callable

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats

_NODES = 40
_ANGLES = np.pi * (np.arange(_NODES) + 0.5) / _NODES
_TO_COEFFICIENTS = np.cos(np.outer(_ANGLES, np.arange(_NODES))) * 2 / _NODES
_TO_COEFFICIENTS[:, 0] /= 2
_ABSOLUTE_ERROR, _RELATIVE_ERROR = 3e-11, 1e-13


def evaluate_by_panels(function: Callable[[Floats], Floats], x: Floats, piece: Bools) -> Floats:
    """function(x) to about 1e-10. It must be smooth but at 0 and where `piece` changes.

    A run of points is read from a Chebyshev series in ln |x| if that converges, and is halved if
    not. Runs too short to gain from it are evaluated directly.
    """
    values, is_direct = np.empty(len(x)), np.ones(len(x), dtype=bool)
    with np.errstate(divide="ignore"):
        position = np.log(np.abs(x))
    order = np.argsort(position)
    order = order[np.isfinite(position[order])]
    group = 2 * piece[order] + (x[order] > 0)
    runs = [order[group == index] for index in range(4)]
    while runs := [r for r in runs if len(r) > 2 * _NODES and position[r[-1]] > position[r[0]]]:
        low, high = (position[[run[end] for run in runs], None] for end in (0, -1))
        centre, radius = (high + low) / 2, (high - low) / 2
        nodes = np.sign(x[[run[0] for run in runs], None]) * np.exp(
            centre + radius * np.cos(_ANGLES)
        )
        known = function(nodes.ravel()).reshape(nodes.shape)
        series = np.nan_to_num(known, neginf=-1e300) @ _TO_COEFFICIENTS
        allowed = _ABSOLUTE_ERROR + _RELATIVE_ERROR * np.abs(known).min(axis=1)
        converged = (np.abs(series[:, -3:]).max(axis=1) < allowed) & np.isfinite(known).all(axis=1)
        halves = []
        for i, run in enumerate(runs):
            scaled = (position[run] - centre[i]) / radius[i]
            if converged[i]:
                values[run] = np.polynomial.chebyshev.chebval(scaled, series[i])
                is_direct[run] = False
            else:
                halves += np.split(run, [max(int(np.searchsorted(scaled, 0.0)), 1)])
        runs = halves
    if is_direct.any():
        values[is_direct] = function(x[is_direct])
    return values
