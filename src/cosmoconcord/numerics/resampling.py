"""The block resampling behind every Monte Carlo error.

Rows are grouped into cells, and a replicate multiplies each cell's weights by a random factor
(a Bayesian bootstrap). The scatter of a statistic over replicates is its error. A Markov chain's
cells are contiguous blocks, many autocorrelation times long. A nested run's are interleaved blocks
crossed with shells of prior volume, whose factors carry the noise of the shrinkage.
"""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.moments import group_sums

N_REPLICATES = 256
_FEWEST_BLOCKS, _MOST_BLOCKS = 12, 256
_SAMPLES_A_BLOCK = 20
_NESTED_BLOCKS, _NESTED_SHELLS = 48, 24


@dataclass(frozen=True, eq=False)
class Resampling:
    """Replicates of one weighted set of rows."""

    weights: Floats  # (n,), summing to 1
    block: Ints  # (n,): nearly independent groups of rows, also the unit for held-out folds
    cell: Ints  # (n,)
    factors: Floats  # (replicates, cells), scaled so that each replicate's weights sum to 1

    @property
    def n_blocks(self) -> int:
        return int(self.block.max()) + 1

    def means(self, values: Floats) -> Floats:
        """The weighted mean in each replicate: (n,) to (replicates,), (n, k) to (replicates, k)."""
        columns = values.reshape(len(values), -1)
        sums = group_sums(columns, self.weights, self.cell, self.factors.shape[1])
        return (self.factors @ sums).reshape(-1, *values.shape[1:])

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """Means (replicates, d) and covariances (replicates, d, d) of rows (n, d)."""
        n_cells, d = self.factors.shape[1], x.shape[1]
        centre = self.weights @ x
        order = np.argsort(self.cell, kind="stable")
        edges = np.searchsorted(self.cell[order], np.arange(1, n_cells))
        first, second = np.empty((n_cells, d)), np.empty((n_cells, d * d))
        for index, rows in enumerate(np.split(order, edges)):
            centred = x[rows] - centre
            weighted = centred.T * self.weights[rows]
            first[index], second[index] = weighted.sum(axis=1), (weighted @ centred).ravel()
        offset = self.factors @ first
        cov = (self.factors @ second).reshape(-1, d, d) - offset[:, :, None] * offset[:, None, :]
        return centre + offset, cov


def resample_blocks(
    weights: Floats, effective_size: float, rng: np.random.Generator, *, contiguous: bool = True
) -> Resampling:
    """Replicates of a Markov chain (`contiguous`) or of independent draws."""
    share = weights / weights.sum()
    wanted = int(
        np.clip(effective_size / _SAMPLES_A_BLOCK + 0.5 - 1e-6, _FEWEST_BLOCKS, _MOST_BLOCKS)
    )
    if contiguous:
        # The small offset keeps a row that ends exactly on an edge from moving with round-off.
        position = (np.cumsum(share) - share / 2) * wanted + 1e-7
        block = np.unique(np.minimum(position.astype(int), wanted - 1), return_inverse=True)[1]
    else:
        block = np.arange(len(share)) % wanted
    return _normalized(share, block, block, _block_factors(int(block.max()) + 1, rng))


def resample_nested(
    weights: Floats, log_likelihood: Floats, n_live: float | None, rng: np.random.Generator
) -> Resampling:
    """Replicates of a nested run whose rows are in order of rising likelihood.

    Interleaved blocks measure the noise of where points fall on their contours. The noise of the
    contours' volumes is a random walk in depth = −ln X with variance depth / n_live (Skilling).
    Without `n_live`, it is read off the number of rows for each e-fold of volume.
    """
    share = weights / weights.sum()
    depth = -np.logaddexp.accumulate((np.log(share) - log_likelihood)[::-1])[::-1]
    first, lower, upper, last = np.searchsorted(np.cumsum(share), [1e-3, 0.05, 0.8, 0.995])
    tiny = np.finfo(float).eps
    n_live = n_live or max(upper - lower, 1) / max(depth[upper] - depth[lower], tiny)
    width = max(depth[last] - depth[first], tiny) / _NESTED_SHELLS
    shell = np.clip((depth - depth[first]) / width, 0, _NESTED_SHELLS - 1).astype(int)
    steps = rng.normal(0, np.sqrt(width / n_live), (N_REPLICATES, _NESTED_SHELLS))
    thickness = np.clip(steps / width, -3, 3)
    volume = np.exp(np.cumsum(steps, axis=1) - steps / 2 - thickness)
    block = np.arange(len(share)) % _NESTED_BLOCKS
    factors = _block_factors(_NESTED_BLOCKS, rng)[:, :, None] * volume[:, None, :]
    cell = block * _NESTED_SHELLS + shell
    return _normalized(share, block, cell, factors.reshape(N_REPLICATES, -1))


def _block_factors(n_blocks: int, rng: np.random.Generator) -> Floats:
    # This shape makes the variance of a replicated mean unbiased for few blocks. For many it is
    # rounded to 1, which is much quicker to draw.
    return rng.gamma(round(max(n_blocks - 2, 1) / n_blocks, 1), size=(N_REPLICATES, n_blocks))


def _normalized(share: Floats, block: Ints, cell: Ints, factors: Floats) -> Resampling:
    totals = factors @ np.bincount(cell, share, factors.shape[1])
    return Resampling(share, block, cell, factors / totals[:, None])
