"""How far weighted samples are from Gaussian, by their third and fourth cumulants."""

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints

N_GROUPS = 16
_MOST_PRODUCTS = 2e9  # rows × d³; longer chains are thinned
_MOST_ROWS = 200_000


def cumulant_features(z: Floats, weights: Floats, block: Ints) -> tuple[Floats, Floats]:
    """Independent estimates of the odd and even cumulants of centred rows z, one for each group.

    They are scaled so that, for whitened rows, their squared length is the leading term of the
    relative entropy to a Gaussian, Σκ₃²/12 + Σκ₄²/48 (Jones and Sibson 1987). Of κ₄ only the
    contraction κ_ijkk is kept. Cumulants add, so these do too for a sum of independent variables.
    """
    n, d = z.shape
    cov = (z.T * weights) @ z
    stride = int(np.ceil(max(n * d**3 / _MOST_PRODUCTS, n / _MOST_ROWS)))
    z, block, weights = z[::stride], block[::stride], weights[::stride] / weights[::stride].sum()
    odd, even = [], []
    for group in range(N_GROUPS):
        rows = block % N_GROUPS == group
        third, fourth = _hermite_sums(z[rows], weights[rows] * N_GROUPS, cov)
        trace = np.trace(fourth)
        traceless = (fourth - trace / d * np.eye(d)) * np.sqrt(6 / (d + 4))
        odd.append(third.ravel() / np.sqrt(12))
        even.append(np.append(traceless, trace * np.sqrt(3 / (d * (d + 2)))) / np.sqrt(48))
    return np.array(odd), np.array(even)


def squared_length(estimates: Floats) -> float:
    """The squared length of a vector, from independent estimates of it, without their noise."""
    n = len(estimates)
    products = estimates @ estimates.T
    return float((products.sum() - products.trace()) / (n * (n - 1)))


def length_scatter(estimates: Floats) -> float:
    """The part of the error of `squared_length` that grows with the length."""
    return float(2 * (estimates @ estimates.mean(axis=0)).std(ddof=1) / np.sqrt(len(estimates)))


def gaussian_scatter(d: int, effective_size: float) -> float:
    """The scatter of the features' squared length over Gaussian chains of this size."""
    n_cumulants = d * (d + 1) * (d + 5) / 6
    return float(np.sqrt(n_cumulants / 2) / effective_size)


def _hermite_sums(z: Floats, weights: Floats, cov: Floats) -> tuple[Floats, Floats]:
    """Weighted sums of the third and contracted fourth Hermite polynomials for this covariance."""
    weighted = z.T * weights
    first, second = weighted.sum(axis=1), weighted @ z
    lower = first[:, None, None] * cov
    third = np.array([(weighted * column) @ z for column in z.T])
    third -= lower + lower.transpose(1, 0, 2) + lower.transpose(2, 1, 0)
    fourth = (weighted * (z**2).sum(axis=1)) @ z
    fourth -= second * np.trace(cov) + cov * np.trace(second) + 2 * (second @ cov + cov @ second)
    fourth += weights.sum() * (cov * np.trace(cov) + 2 * cov @ cov)
    return third, fourth
