"""Fitting a density's ensemble to a weighted, autocorrelated chain."""

from itertools import chain

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats, Ints
from cosmoconcord.numerics.density import Density
from cosmoconcord.numerics.density_form import Form, Half, choose_form
from cosmoconcord.numerics.frame import Frame, candidate_frames
from cosmoconcord.numerics.mixture_fit import thin
from cosmoconcord.numerics.resampling import Resampling

N_MEMBERS = 8
_MOST_ROWS = 200_000
_ROWS_A_FIT = 12_000
_FOCUSED_SIZE = 3
_DEEPEST_FAVOURED = 6.0  # in ln density below the typical


def halves(block: Ints) -> Bools:
    """(members, n): the rows of each member. Each row is in exactly half of the members.

    The signs are a Hadamard matrix's (balanced repeated replication).
    """
    group = np.arange(2 * N_MEMBERS - 2)
    signs = np.bitwise_count(np.arange(N_MEMBERS)[:, None] & (group // 2 + 1)) + group
    return np.asarray((signs % 2 == 0)[:, block % len(group)])


def fit_density(
    x: Floats,
    resampling: Resampling,
    *,
    effective_size: float,
    bounds: Floats,
    order: Ints,
    rng: np.random.Generator,
    focus: Floats | None = None,
) -> Density:
    """The density of rows (n, d) within bounds (d, 2).

    Columns are taken in `order`, so that random numbers fall alike however they were stored.
    With a `focus` (d,), only x · focus gets a mixture, whether or not the whole density gains.
    """
    rows, share = thin(resampling.weights, _MOST_ROWS)
    x, block = x[rows], resampling.block[rows]
    chosen = halves(block)
    frames = candidate_frames(
        x, share, bounds, order=order, is_fitted=chosen[0], effective_size=effective_size
    )
    frame = next(frames)

    def half(frame: Frame, weights: Floats, favour: Floats) -> Half:
        kept, kept_share = thin(weights, _ROWS_A_FIT, favour=favour)
        return Half(frame, *frame.enter(x[kept]), kept_share, block[kept], effective_size / 2)

    # A long chain is thinned in its bulk, since a tension is decided in the tails.
    favour = 1 + (frame.enter(x)[0] ** 2).mean(axis=0)
    if focus is None:
        sides = [share * chosen[0], share * ~chosen[0]]
        splits = (
            (half(f, sides[0], favour), half(f, sides[1], favour)) for f in chain([frame], frames)
        )
        pilot = choose_form(splits, rng)
        frame, form = pilot.test.frame, pilot.form
        if len(x) > 2 * _ROWS_A_FIT:
            height = Density(frame, (pilot.fit,)).log_pdf(x)
            favour = np.exp(np.clip(share @ height - height, 0, _DEEPEST_FAVOURED) / 2)
    else:
        form = Form(0, 1, _FOCUSED_SIZE, np.linalg.solve(frame.white.T, focus)[None])
    members = []
    for index, is_used in enumerate(chosen):
        weights = share * is_used * _noise_within_blocks(resampling, index)[rows]
        members.append(half(frame, weights, favour).with_bends(form.n_bends).fit(form, rng))
    return Density(frame, tuple(members))


def _noise_within_blocks(resampling: Resampling, index: int) -> Floats:
    """Factors for the noise that halving the blocks misses: that of a nested run's volumes."""
    factors, block = resampling.factors[index, resampling.cell], resampling.block
    totals = np.bincount(block, resampling.weights * factors)
    return np.asarray(factors * (np.bincount(block, resampling.weights) / totals)[block])
