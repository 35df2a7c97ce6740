"""Weighted moments and effective sample sizes of chains."""

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints

_ROWS_A_PASS = 65_536  # bounds the temporaries of a long chain
_LONGEST_SERIES = 8_192  # longer chains are summed in bins before their autocorrelation is taken
_COARSE_SERIES = 256


def weighted_moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Mean (d,) and covariance (d, d) of rows (n, d), without a bias correction."""
    share = weights / weights.sum()
    mean = share @ x
    cov = np.zeros((x.shape[1], x.shape[1]))
    for start in range(0, len(x), _ROWS_A_PASS):
        rows = slice(start, start + _ROWS_A_PASS)
        scaled = (x[rows] - mean) * np.sqrt(share[rows, None])
        cov += scaled.T @ scaled
    return mean, cov


def kish_size(weights: Floats) -> float:
    """The number of independent, equally weighted rows that these weights are worth."""
    share = weights / weights.sum()
    return float(1 / (share @ share))


def variance_of_mean(x: Floats, weights: Floats, *, pooled: bool = False) -> Floats:
    """Monte Carlo variance of the weighted mean of each column, for rows in sampling order.

    Autocovariances are summed by Geyer's (1992) initial monotone sequence. They are taken about
    the overall mean, so chains laid end to end that disagree count as strongly correlated.
    `pooled` averages the columns first, which for whitened columns is affine invariant.
    """
    share = weights / weights.sum()
    starts = np.arange(0, len(x), -(-len(x) // _LONGEST_SERIES))
    series = np.array([np.add.reduceat(share * (c - share @ c), starts) for c in x.T])
    fine = _summed_autocovariance(series, pooled)
    # Walkers that take turns in the rows hide their correlation from the first lags.
    starts = np.arange(0, len(starts), -(-len(starts) // _COARSE_SERIES))
    coarse = _summed_autocovariance(np.add.reduceat(series, starts, axis=1), pooled)
    return np.where(coarse > 2 * fine, coarse, fine)


def _summed_autocovariance(series: Floats, pooled: bool) -> Floats:
    n = series.shape[1]
    power = np.abs(np.fft.rfft(series, 1 << (2 * n - 1).bit_length())) ** 2
    autocov = np.fft.irfft(power.mean(axis=0, keepdims=True) if pooled else power)
    pairs = autocov[:, 0 : n + n % 2 : 2] + autocov[:, 1 : n + n % 2 : 2]
    monotone = np.minimum.accumulate(np.maximum(pairs, 0), axis=1)
    return np.asarray(np.maximum(2 * monotone.sum(axis=1) - autocov[:, 0], autocov[:, 0]))


def effective_sizes(x: Floats, weights: Floats) -> Floats:
    """Effective sample size of each column of rows in sampling order."""
    share = weights / weights.sum()
    variance = np.array([share @ (c - share @ c) ** 2 for c in x.T])
    noise = variance_of_mean(x, weights)
    sizes = np.divide(variance, noise, out=np.full(len(noise), np.inf), where=noise > 0)
    return np.asarray(np.minimum(sizes, kish_size(weights)))


def group_sums(values: Floats, weights: Floats, group: Ints, n_groups: int) -> Floats:
    """Σ weight × value in each group: (n, k) to (n_groups, k)."""
    return np.column_stack([np.bincount(group, weights * c, n_groups) for c in values.T])


def interleaved_walkers(column: Floats) -> int:
    """How many walkers take turns in the rows: a rejected step repeats a value that far on."""
    values = column[-20_000:]
    order = np.argsort(values, kind="stable")
    gaps = np.diff(order)[np.diff(values[order]) == 0]
    counts = np.bincount(gaps, minlength=1)
    is_regular = counts.max() > max(0.02 * len(values), 0.9 * len(gaps), 20)
    return int(counts.argmax()) if is_regular and counts.argmax() <= len(column) / 20 else 1
