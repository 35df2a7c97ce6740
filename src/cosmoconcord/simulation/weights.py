"""Importance weights, one row for each mock."""

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats

FLOOR = -40.0  # of ln weight in single precision; smaller squares are denormal, and slow


def normalized(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1 along the last axis, and ln of the sums that they had.

    A row without any weight has zeros and −inf.
    """
    largest = np.maximum(log_weights.max(axis=-1, keepdims=True), -1e300)
    weights = np.exp(log_weights - largest)
    total = weights.sum(axis=-1, keepdims=True)
    weights /= np.maximum(total, 1)
    with np.errstate(divide="ignore"):
        return weights, (np.log(total) + largest)[..., 0]


def effective_size(weights: Floats) -> Floats:
    """Kish's effective number of points, for normalized weights."""
    squares = np.einsum("...p,...p->...", weights, weights)
    return np.asarray(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0))


def tempering(log_weights: Floats, size: float, most: Floats | float = 1.0) -> Floats:
    """The largest power (m,), up to `most`, of each row's weights that leaves `size` points."""
    high = np.log(np.broadcast_to(most, len(log_weights)))
    peaks = log_weights.max(axis=1, keepdims=True, initial=-1e300)
    relative = np.maximum(log_weights - peaks, -1e30).astype(np.float32)

    def is_enough(log_power: Floats) -> Bools:
        weights = relative * np.exp(log_power[:, None], dtype=np.float32)
        np.exp(np.maximum(weights, FLOOR, out=weights), out=weights)
        return np.asarray(weights.sum(axis=1) ** 2 >= size * np.vecdot(weights, weights))

    is_whole, low = is_enough(high), high - 32
    for _ in range(9):
        middle = (low + high) / 2
        enough = is_enough(middle)
        low, high = np.where(enough, middle, low), np.where(enough, high, middle)
    return np.where(is_whole, most, np.exp(low))
