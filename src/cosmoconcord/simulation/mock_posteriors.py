"""Each mock's posterior, by the cheapest route that gives it enough effective points.

The routes are part of the bank, all of it, a proposal around the mock's own mode, and annealing.
No mock is dropped: the hard ones are the tail.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation.annealing import anneal
from cosmoconcord.simulation.bank import Bank
from cosmoconcord.simulation.local import Draws, draw_around, laplace
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.quasi_random import unit_points
from cosmoconcord.simulation.sampler import N_REPLICATES
from cosmoconcord.simulation.summaries import Summaries, moments
from cosmoconcord.simulation.term import EVERY_POINT
from cosmoconcord.simulation.weights import effective_size

ROUTES = ("bank", "own proposal", "annealing")
_ENOUGH_POINTS = 150
_GOOD_MATCH = 0.65  # the least efficiency of a first proposal, times 0.96 for each parameter
_POINTS_A_PASS = 1 << 14
_PILOTS, _STARTS = 24, 8


@dataclass(frozen=True, eq=False)
class MockPosteriors:
    """The posteriors of `problem` when the data of its last term are mocks."""

    problem: Problem
    bank: Bank
    has_one_mode: bool

    @classmethod
    def of(
        cls, problem: Problem, bank: Bank, data: Floats, truths: Floats, rng: np.random.Generator
    ) -> Self:
        """Pilot mocks show whether a proposal around one mode would miss another."""
        sizes = bank.reweight(data, bank.replicate(0), rng).size
        hard = np.argsort(sizes)[:_PILOTS]
        if sizes.min() * N_REPLICATES > 4 * _ENOUGH_POINTS:
            hard = hard[:2]
        others = bank.base.x[rng.integers(len(bank.base.x), size=(len(hard), _STARTS))]
        starts = np.concatenate([truths[hard, None], others], axis=1)
        return cls(problem, bank, _has_one_mode(problem, problem.with_last(data[hard]), starts))

    def __call__(
        self, data: Floats, truths: Floats, replicate: int, rng: np.random.Generator
    ) -> tuple[Summaries, Ints]:
        """Summaries for rows of the last term's data, and the index in `ROUTES` of each."""
        points = self.bank.replicate(replicate)
        result, routes = self.bank.reweight(data, points, rng), np.zeros(len(data), dtype=int)
        is_short = result.size < _ENOUGH_POINTS
        rows = np.flatnonzero(is_short & (result.size * N_REPLICATES > 0.8 * _ENOUGH_POINTS))
        if len(rows):
            result.fill(rows, self.bank.reweight(data[rows], EVERY_POINT, rng))
        rows = np.flatnonzero(result.size < _ENOUGH_POINTS)
        if not len(rows):
            return result, routes
        routes[rows], data = 2, self.problem.with_last(data)
        if self.has_one_mode:
            for done, draws in self._around_modes(data[rows], truths[rows], rng):
                result.fill(rows[done], self._summarize(draws, rng))
                routes[rows[done]] = 1
        n = 2 * self._n_points
        for part in _passes(np.flatnonzero(routes == 2), n):
            draws = anneal(self.problem, self.bank, points, data[part], n, rng)
            result.fill(part, self._summarize(draws, rng))
        return result, routes

    @property
    def _n_points(self) -> int:
        return 128 if self.problem.space.size <= 4 else 512

    def _summarize(self, draws: Draws, rng: np.random.Generator) -> Summaries:
        return self.bank.wanted.summarize(draws.x, draws.weights, draws.log_z, draws.log_l, rng)

    def _around_modes(
        self, data: Floats, truths: Floats, rng: np.random.Generator
    ) -> Iterator[tuple[Ints, Draws]]:
        """The rows that a Laplace proposal serves, then those that a larger, refitted one does."""
        d, n = self.problem.space.size, self._n_points
        centre, cov = laplace(find_modes(self.problem, truths, data))
        rows = np.arange(len(data))
        for n_points, enough in [(n, n * _GOOD_MATCH * 0.96**d), (8 * n, 1.5 * n)]:
            short = []
            for part in _passes(rows, n_points):
                unit = unit_points(n_points, d, rng, sets=len(part))
                draws = draw_around(self.problem, data[part], centre[part], cov[part], unit)
                size = effective_size(draws.weights)
                if (good := size >= enough).any():
                    yield part[good], draws.of_mocks(good)
                bad, trust = part[~good], (size / (size + 2 * d))[~good, None]
                mean, spread = moments(draws.x[~good], draws.weights[~good])
                centre[bad] += trust * (mean - centre[bad])
                cov[bad] = 1.3 * (cov[bad] + trust[..., None] * (spread - cov[bad]))
                short.append(bad[size[~good] > 0.06 * n_points])
            rows = np.concatenate([rows[:0], *short])


def _passes(rows: Ints, n_points: int) -> list[Ints]:
    step = max(_POINTS_A_PASS // n_points, 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _has_one_mode(problem: Problem, data: Floats, starts: Floats) -> bool:
    """Whether searches from starts (m, s, d) find no rival to the mode that the first finds."""
    m, s, d = starts.shape
    modes = find_modes(problem, starts.reshape(-1, d), np.repeat(data, s, axis=0))
    x, hessian = modes.x.reshape(m, s, d), modes.hessian.reshape(m, s, d, d)
    log_mass = -(modes.cost + np.linalg.slogdet(modes.hessian)[1] / 2).reshape(m, s)
    offsets = x - x[:, :1]
    is_apart = ((offsets @ hessian[:, 0]) * offsets).sum(axis=2) > 16
    is_rival = is_apart & (log_mass > log_mass[:, :1] - 4) & modes.converged.reshape(m, s)
    return not is_rival.any()
