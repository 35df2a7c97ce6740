"""What the order of the rows shows about a sampler, where the files do not name it."""

from collections.abc import Mapping

import numpy as np

from cosmoconcord.io.burn_in import gaussian_log_density, standardized
from cosmoconcord.numerics.arrays import Floats


def looks_nested(log_likelihood: Floats, weights: Floats) -> bool:
    """Whether rows rise in likelihood with unequal weights, but for the final live points."""
    start = log_likelihood[: len(log_likelihood) // 3]
    is_rising = len(start) >= 20 and bool((start[1:] >= start[:-1]).all()) and start[-1] > start[0]
    return is_rising and bool(weights[0] < 1e-2 * weights.max())


def is_sorted_by_probability(
    columns: Mapping[str, Floats], weights: Floats | None, log_likelihood: Floats | None
) -> bool:
    """Whether rows are ranked, as a nested sampler's are, so that their start is no burn-in.

    Without ln L, the sign is unrelated neighbours that still close in during the second half.
    """
    n_rows = len(next(iter(columns.values())))
    if n_rows < 100:
        return False
    for ranking in (log_likelihood, weights):
        steps = np.zeros(1) if ranking is None else np.diff(ranking)
        if np.count_nonzero(steps) > n_rows / 10 and min(steps.max(), -steps.min()) <= 0:
            return True
    if log_likelihood is not None:
        return False
    rows = np.arange(n_rows // 2, n_rows - 1, n_rows // 4000 + 1)
    pairs = np.array([[c[rows], c[rows + 1]] for c in list(columns.values())[:100]])
    x = standardized(pairs)
    likeness = (x[:, 0] * x[:, 1]).sum() / (x[:, 0] ** 2).sum()
    trend = np.corrcoef(gaussian_log_density(x[:, 0], x).argsort().argsort(), rows)[0, 1]
    return bool(likeness < 0.2 and trend > max(0.3, 5 / np.sqrt(len(rows))))
