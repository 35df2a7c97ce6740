"""Distances in a flat universe of matter and dark energy with w(a) = w0 + wa (1 − a).

Radiation is left out, which is the usual approximation for BAO and supernovae (z < 3).
Parameters are arrays (n,) or numbers, redshifts (k,), and results (n, k).
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.numerics.arrays import Floats

HUBBLE_DISTANCE = 2997.92458  # c / H0 in Mpc/h
_NODES = 16


def expansion_rate(z: ArrayLike, omegam: ArrayLike, w: ArrayLike = -1, wa: ArrayLike = 0) -> Floats:
    """E(z) = H(z) / H0."""
    redshift = np.atleast_1d(np.asarray(z, dtype=float))
    matter, w, wa = (np.reshape(value, (-1, 1)) for value in (omegam, w, wa))
    dark = np.exp(3 * (1 + w + wa) * np.log1p(redshift) - 3 * wa * (redshift / (1 + redshift)))
    return np.asarray(np.sqrt(dark + matter * ((1 + redshift) ** 3 - dark)))


def comoving_distance(
    z: ArrayLike, omegam: ArrayLike, w: ArrayLike = -1, wa: ArrayLike = 0
) -> Floats:
    """∫ dz / E(z), in units of c / H0."""
    nodes, weights = _quadrature(tuple(np.atleast_1d(np.asarray(z, dtype=float))))
    return np.asarray((1 / expansion_rate(nodes, omegam, w, wa)) @ weights)


def distance_modulus(
    z: ArrayLike, omegam: ArrayLike, w: ArrayLike = -1, wa: ArrayLike = 0, *, h: float = 0.7
) -> Floats:
    """5 log₁₀ of the luminosity distance over 10 pc."""
    luminosity_distance = comoving_distance(z, omegam, w, wa) * np.add(1, z) * HUBBLE_DISTANCE / h
    return np.asarray(5 * np.log10(luminosity_distance) + 25)


@lru_cache(maxsize=16)
def _quadrature(z: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Nodes that all redshifts share, and weights (nodes, k) that integrate up to each.

    The integrand is interpolated by one Chebyshev series in ln(1 + z), integrated exactly.
    """
    chebyshev = np.polynomial.chebyshev
    ends = np.log1p(z)
    half = ends.max() / 2 or 1.0
    points = chebyshev.chebpts1(_NODES)
    series = chebyshev.chebint(np.linalg.inv(chebyshev.chebvander(points, _NODES - 1)), lbnd=-1)
    nodes = np.expm1(half * (points + 1))
    return nodes, chebyshev.chebval(ends / half - 1, series) * (half * (1 + nodes))[:, None]
