"""Mocks whose posterior has several sharp modes: each is sampled alone, and the parts are added."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats, Ints
from cosmoconcord.simulation.local import Draws
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.own_proposals import own_draws
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.quasi_random import systematic_picks
from cosmoconcord.simulation.summaries import Summaries, Wanted
from cosmoconcord.simulation.weights import normalized

_NEGLIGIBLE = 6.0  # ln of the mass of the best mode over another's
_SAME, _APART = 1.0, 16.0  # squared distances, in a mode's own errors
_MOST_OVERLAP = 0.005  # the share of a mode's weight that may lie nearer to another


@dataclass(frozen=True, eq=False)
class Searches:
    """Where the searches from several starts ended, for each of m mocks."""

    x: Floats  # (m, s, d)
    distances: Floats  # (m, s, s): squared, from each end to the others
    shortfall: Floats  # (m, s): ln of the best Laplace mass over this one
    converged: Bools

    @classmethod
    def of(cls, problem: Problem, data: Floats, starts: Floats) -> Self:
        m, s, d = starts.shape
        modes = find_modes(problem, starts.reshape(-1, d), np.repeat(data, s, axis=0))
        x, hessian = modes.x.reshape(m, s, d), modes.hessian.reshape(m, s, d, d)
        offsets = x[:, None] - x[:, :, None]
        log_mass = -(modes.cost + np.linalg.slogdet(modes.hessian)[1] / 2).reshape(m, s)
        shortfall = log_mass.max(axis=1, keepdims=True, initial=-1e300) - log_mass
        distances = ((offsets @ hessian) * offsets).sum(axis=3)
        return cls(x, distances, shortfall, modes.converged.reshape(m, s))

    @property
    def has_rival(self) -> bool:
        """Whether any mock has a second mode that a proposal around the best would miss."""
        from_best = self.distances[np.arange(len(self.x)), self.shortfall.argmin(axis=1)]
        return bool(((from_best > _APART) & (self.shortfall < 4) & self.converged).any())

    def distinct(self) -> Bools:
        """One end for each mode that matters, (m, s); none for a mock that may have more.

        Modes that only one search found suggest that there are others which none did.
        """
        is_same, matters = self.distances < _SAME, self.shortfall < _NEGLIGIBLE
        is_first = matters & ~np.tril(is_same & matters[:, None], -1).any(axis=2)
        n_lonely = (is_first & (is_same.sum(axis=2) == 1) & (self.shortfall < 3)).sum(axis=1)
        is_complete = (n_lonely < 2) & (self.converged | ~is_first).all(axis=1)
        return np.asarray(is_first & is_complete[:, None])


def over_modes(
    problem: Problem,
    wanted: Wanted,
    data: Floats,
    starts: Floats,
    n_points: int,
    rng: np.random.Generator,
) -> tuple[Ints, Summaries] | None:
    """The rows of `data` whose modes could all be sampled apart, and their summaries."""
    searches = Searches.of(problem, data, starts)
    is_mode = searches.distinct()
    mock, end = np.nonzero(is_mode)
    if not len(mock):
        return None
    part_of, parts = np.full(is_mode.shape, -1), list[Summaries]()
    n_parts = 0
    for rows, draws in own_draws(problem, data[mock], searches.x[mock, end], n_points, rng):
        owner = mock[rows]
        is_alone = _overlap(draws, searches.x[owner], is_mode[owner], end[rows]) < _MOST_OVERLAP
        part_of[owner, end[rows]] = np.where(is_alone, n_parts + np.arange(len(rows)), -1)
        parts.append(wanted.summarize(draws.x, draws.weights, draws.log_z, draws.log_l, rng))
        n_parts += len(rows)
    done = np.flatnonzero(is_mode.any(axis=1) & ((part_of >= 0) == is_mode).all(axis=1))
    return (done, _added(Summaries.joined(parts), part_of[done], rng)) if len(done) else None


def _overlap(draws: Draws, ends: Floats, is_mode: Bools, own: Ints) -> Floats:
    """The share of each row's weight that is nearest to another mode than its own."""
    closeness = draws.x @ ends.swapaxes(1, 2)
    closeness -= np.where(is_mode, np.square(ends).sum(axis=2) / 2, np.inf)[:, None]
    return np.asarray((draws.weights * (closeness.argmax(axis=2) != own[:, None])).sum(axis=1))


def _added(parts: Summaries, index: Ints, rng: np.random.Generator) -> Summaries:
    """For each row of `index` (m, s), the sum of those parts; −1 stands for none."""
    shares, log_z = normalized(np.where(index >= 0, parts.log_z[index], -np.inf))

    def average(values: Floats) -> Floats:
        return np.asarray(np.einsum("ms,ms...->m...", shares, values))

    mean, n_picks = average(parts.mean[index]), parts.picks.shape[1]
    offsets = parts.mean[index] - mean[:, None]
    sources = np.take_along_axis(index, systematic_picks(shares, n_picks, rng), axis=1)
    return Summaries(
        log_z=log_z,
        log_l=average(parts.log_l[index]),
        tracked=average(parts.tracked[index]),
        mean=mean,
        cov=average(parts.cov[index] + offsets[..., None] * offsets[..., None, :]),
        picks=parts.picks[sources, rng.permutation(n_picks)],
        size=1 / average(shares / parts.size[index]),
    )
