"""Evenly spread points, whose averages converge faster than those of random ones."""

from functools import lru_cache

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints

_BITS = 30


def unit_points(n: int, d: int, rng: np.random.Generator, *, sets: int | None = None) -> Floats:
    """Sobol points (n, d) inside the unit cube, or (sets, n, d), each set randomized on its own."""
    shift = rng.integers(1 << _BITS, size=(1, d) if sets is None else (sets, 1, d), dtype=np.int32)
    digits = _sobol_digits((n - 1).bit_length(), d)[:n]
    return np.asarray(((digits ^ shift) + 0.5) / (1 << _BITS))


def systematic_picks(weights: Floats, n: int, rng: np.random.Generator) -> Ints:
    """For each row of weights (m, p), n columns drawn at even steps of the cumulative weight."""
    cumulative = np.cumsum(weights, axis=1, dtype=float)
    cumulative /= cumulative[:, -1:]
    counts = np.diff(np.floor(n * cumulative + 0.999 * rng.random((len(weights), 1))), prepend=0)
    columns = np.broadcast_to(np.arange(weights.shape[1]), weights.shape)
    return np.repeat(columns.ravel(), counts.astype(int).ravel()).reshape(len(weights), n)


@lru_cache(maxsize=32)
def _sobol_digits(log2_n: int, d: int) -> Ints:
    from scipy.stats import qmc

    points = qmc.Sobol(d, bits=_BITS, seed=0).random_base2(log2_n)
    return np.asarray(points * (1 << _BITS), dtype=np.int32)
