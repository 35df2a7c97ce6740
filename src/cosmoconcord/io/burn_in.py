"""Finding the start of each Markov chain that is not yet drawn from the posterior.

The second halves of all chains stand for the posterior. Two tests are repeated on what is left
until neither fires:

- a chain that starts far below the posterior's range of ln p is cut to twice the time that it
  takes to reach the median;
- one whose first k steps have a mean that autocorrelation cannot explain, in ln p, in the
  distance from the centre or in any parameter, loses 2k steps, and at most its first half. The
  mean of all chains is tested too, which finds walkers that spread from a small ball.
"""

from collections.abc import Sequence

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints

_FEWEST_ROWS = 20
_POINTS_A_CHAIN, _POINTS_IN_ALL = 1024, 16_384
_MOST_PARAMETERS = 100
_ROUNDS = 6
_THRESHOLD, _FOLLOW_UP = 5.0, 3.0  # standard errors
_DOUBT = 30  # over the number of independent points: how far their noise may be underrated
_CLIP = 2.0  # standard deviations; keeps a heavy tail from passing for a trend


def burn_in_rows(
    chains: Sequence[Ints], columns: Sequence[Floats], weights: Floats, log_posterior: Floats | None
) -> list[int]:
    """How many rows to cut from each chain, given as its row numbers in order.

    A chain too short to test loses as many as the others.
    """
    shortest = max(_FEWEST_ROWS, max(map(len, chains)) // 20)
    cuts = _tested_cuts([r for r in chains if len(r) >= shortest], columns, weights, log_posterior)
    usual, tested = int(np.median(cuts or [0])), iter(cuts)
    return [next(tested) if len(rows) >= shortest else min(usual, len(rows)) for rows in chains]


def _tested_cuts(
    chains: Sequence[Ints], columns: Sequence[Floats], weights: Floats, log_posterior: Floats | None
) -> list[int]:
    cuts = [0] * len(chains)
    for _ in range(_ROUNDS):
        rests = {i: rows[cut:] for i, (rows, cut) in enumerate(zip(chains, cuts, strict=True))}
        rests = {i: r for i, r in rests.items() if len(r) >= _FEWEST_ROWS and weights[r].any()}
        if not rests:
            break
        n_points = int(np.clip(_POINTS_IN_ALL // len(rests), 64, _POINTS_A_CHAIN))
        steps = [_even_steps(weights[rows], n_points) for rows in rests.values()]
        points = np.array([rows[s[:-1]] for rows, s in zip(rests.values(), steps, strict=True)])
        x = np.array([column[points] for column in columns[:_MOST_PARAMETERS]])
        height = None if log_posterior is None else log_posterior[points]
        # A transient that is known needs less evidence, for as long again as it has lasted.
        is_near = np.array(
            [s[: n_points // 2] < cuts[i] for i, s in zip(rests, steps, strict=True)]
        )
        thresholds = np.where(is_near, _FOLLOW_UP, _THRESHOLD)
        with np.errstate(all="ignore"):
            climbs, drifts = _tests(x, height, thresholds)
        before = list(cuts)
        for i, step, climb, drift in zip(rests, steps, climbs, drifts, strict=True):
            drifted = min(cuts[i] + step[drift], len(chains[i]) // 2)
            cuts[i] = int(max(cuts[i] + step[climb], drifted))
        if cuts == before:
            break
    return cuts


def _even_steps(weights: Floats, n_points: int) -> Ints:
    """Positions of rows at equal steps of weight from the first that has some, and then the end."""
    total = np.cumsum(weights)
    levels = np.arange(n_points) * (total[-1] / n_points) + 0.02 * total[-1] / max(
        len(total), n_points
    )
    steps = np.searchsorted(total, levels)
    return np.append(steps, len(weights))


def _tests(x: Floats, log_posterior: Floats | None, thresholds: Floats) -> tuple[Ints, Ints]:
    """Points to cut by each test. `x` is (parameters, chains, points)."""
    x = standardized(x)
    closeness = _closeness(x)
    if log_posterior is None:
        climbs, series = _climbs(closeness, 1.5 * _late(closeness).min()), [closeness]
    else:
        climbs, series = _climbs(log_posterior, np.inf), [closeness, log_posterior]
    if climbs.any():
        return climbs, np.zeros_like(climbs)
    return climbs, _drifts(np.concatenate([x, standardized(np.array(series))]), thresholds)


def _closeness(x: Floats) -> Floats:
    """ln p of a Gaussian fitted to the last quarter; for that quarter, to the one before.

    Points to which it was fitted would seem closer than the rest.
    """
    n_points = x.shape[2]
    rest, last = x[..., : 3 * n_points // 4], x[..., 3 * n_points // 4 :]
    parts = [
        gaussian_log_density(rest, last),
        gaussian_log_density(last, rest[..., n_points // 2 :]),
    ]
    return np.concatenate(parts, axis=1)


def gaussian_log_density(x: Floats, sample: Floats) -> Floats:
    """−χ²/2 of standardized (parameters, ...) under a Gaussian with the moments of `sample`."""
    sample = sample.reshape(len(x), -1)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample)))
    real = variances > 1e-9
    offsets = x.reshape(len(x), -1) - sample.mean(axis=1, keepdims=True)
    white = (axes[:, real] / np.sqrt(variances[real])).T @ offsets
    return np.asarray(-0.5 * (white**2).sum(axis=0).reshape(x.shape[1:]))


def _late(series: Floats) -> Floats:
    return series[..., series.shape[-1] // 2 :]


def standardized(series: Floats) -> Floats:
    """(series, chains, points), in units of the spread of the second halves."""
    centred = series - _late(series).mean(axis=(1, 2), keepdims=True)
    scale = _late(centred).std(axis=(1, 2), keepdims=True)
    centred /= np.where(scale > 0, scale, np.inf)
    centred[np.isnan(centred)] = 0
    return np.asarray(centred.clip(-1e6, 1e6, out=centred))


def _climbs(height: Floats, highest_floor: float) -> Ints:
    n_points = height.shape[1]
    lows, medians = np.quantile(_late(height), [0.16, 0.5], axis=1)
    is_stuck = medians < np.quantile(medians, 0.75) - 8 * np.median(medians - lows) - 20
    lowest, low, median = np.quantile(_late(height)[~is_stuck], [0.002, 0.16, 0.5])
    gap = max(4.5 * (median - low) + 6, 1.5 * (median - lowest))  # any χ², or a heavier tail
    floor = min(median - gap, highest_floor)
    target = np.where(height.max(axis=1) >= median, median, floor)
    reached = height >= target[:, None]
    arrival = np.where(reached.any(axis=1), reached.argmax(axis=1), n_points)
    return np.where(height[:, 0] < floor, np.minimum(2 * arrival, (arrival + n_points) // 2), 0)


def _drifts(series: Floats, thresholds: Floats) -> Ints:
    clipped = standardized(np.clip(series, -_CLIP, _CLIP))
    n_chains = series.shape[1]
    noise = _long_run_variance(clipped)
    noise = np.maximum(noise, np.median(noise, axis=0) / 2)  # a square decorrelates twice as fast
    noise *= 1 + _DOUBT * np.minimum(noise / _late(clipped)[0].size, 0.05)
    own_noise = np.maximum(noise, np.quantile(noise, 0.9, axis=1, keepdims=True))
    own = _drift(clipped, 1.0, own_noise, n_chains, thresholds)
    together = clipped.mean(axis=1, keepdims=True)
    noise = np.maximum(_long_run_variance(together), noise.mean(axis=1, keepdims=True) / n_chains)
    variance = np.maximum(_late(together).var(axis=2, keepdims=True), 1 / n_chains)
    return np.maximum(own, _drift(together, variance, noise, 1, thresholds.max(axis=0)))


def _long_run_variance(series: Floats) -> Floats:
    """k times the variance of a mean of k points: the largest over batch sizes k, for safety."""
    batches, size = _late(series), 1
    largest = np.full((*series.shape[:2], 1), 1e-12)
    while batches.shape[2] >= 8:
        largest = np.maximum(largest, size * (batches**2).mean(axis=2, keepdims=True))
        batches, size = (batches[..., :-1:2] + batches[..., 1::2]) / 2, 2 * size
    return largest


def _drift(
    series: Floats, variance: Floats | float, noise: Floats, n_chains: int, thresholds: Floats
) -> Ints:
    """Twice the length of each chain's most significant opening stretch, or 0 if none is."""
    half = series.shape[2] // 2
    k = np.arange(1, half + 1)
    error = np.sqrt(np.minimum(variance, noise / k) + noise / (half * n_chains))
    means = np.cumsum(series[..., :half], axis=2) / k
    begins_there = means[..., (k - 1) // 4] * means > 0.6 * means**2  # unlike a later excursion
    z = (np.abs(means) / error * begins_there).max(axis=0) / thresholds
    return np.where(z.max(axis=1) > 1, np.minimum(2 * (z.argmax(axis=1) + 1), half), 0)
