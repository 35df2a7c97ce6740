"""Each mock's posterior, by the cheapest route that gives it enough effective points.

The routes are part of the bank, all of it, a proposal around each of its modes, and annealing.
No mock is dropped: the hard ones are the tail.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation.annealing import anneal
from cosmoconcord.simulation.bank import Bank
from cosmoconcord.simulation.local import Draws
from cosmoconcord.simulation.own_proposals import own_draws, passes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.sampler import N_REPLICATES
from cosmoconcord.simulation.several_modes import Searches, over_modes
from cosmoconcord.simulation.summaries import Summaries

ROUTES = ("bank", "own proposal", "annealing")
_BY_OWN_PROPOSAL, _BY_ANNEALING = 1, 2
_ENOUGH_POINTS = 128
_TOO_FEW = slice(2)  # bank points that serve no mock, at no cost
_MOST_OWN_POINTS = 2048
_PILOTS, _STARTS = 24, 8
_SCOUTS = 20  # searches for each mock, where there are several modes


@dataclass(frozen=True, eq=False)
class Mocks:
    """Mocks of a problem's last data set."""

    data: Floats  # (m, k)
    truths: Floats  # (m, d)
    log_l: Floats  # (m,), at the truth


@dataclass(frozen=True, eq=False)
class MockPosteriors:
    """The posteriors of `problem` when the data of its last term are mocks."""

    problem: Problem
    bank: Bank
    has_one_mode: bool
    is_bank_useful: bool
    n_own: int  # the points of a mock's first own proposal
    enough: int = _ENOUGH_POINTS  # effective points from the bank
    tries_one_replicate: bool = True

    @classmethod
    def of(cls, problem: Problem, bank: Bank, pilots: Mocks, rng: np.random.Generator) -> Self:
        """The hardest pilot mocks show whether a proposal around one mode would miss another."""
        sizes = bank.reweight(pilots.data, bank.replicate(0), rng).size
        hard = np.argsort(sizes)[: _PILOTS if sizes.min() < _ENOUGH_POINTS / 2 else _PILOTS // 6]
        others = bank.base.x[rng.integers(len(bank.base.x), size=(len(hard), _STARTS))]
        starts = np.concatenate([pilots.truths[hard, None], others], axis=1)
        is_single = not Searches.of(problem, problem.with_last(pilots.data[hard]), starts).has_rival
        is_useful = bool(sizes.max() * N_REPLICATES > _ENOUGH_POINTS / 2)
        n_own = _ENOUGH_POINTS * (1 if problem.space.size <= 4 else 4)
        return cls(problem, bank, is_single, is_useful, n_own)

    def harder(self, *, on_bank: bool) -> Self:
        """Uses all of the bank from the start, or asks for four times the points."""
        if not on_bank:
            return replace(self, n_own=min(4 * self.n_own, _MOST_OWN_POINTS))
        if self.tries_one_replicate:
            return replace(self, tries_one_replicate=False)
        return replace(self, enough=4 * self.enough)

    def __call__(
        self,
        mocks: Mocks,
        replicate: int,
        rng: np.random.Generator,
        n_replicates: int = N_REPLICATES,
    ) -> tuple[Summaries, Ints]:
        """Summaries, and the index in `ROUTES` of each. The bank lends at most `n_replicates`."""
        points, wide = self.bank.replicate(replicate), self.bank.replicate(replicate, n_replicates)
        result = self.bank.reweight(mocks.data, points if self.is_bank_useful else _TOO_FEW, rng)
        is_wanting = (result.size < self.enough) | (not self.tries_one_replicate)
        is_within_reach = result.size * n_replicates > 0.7 * self.enough
        if len(rows := np.flatnonzero(is_wanting & is_within_reach)):
            result.fill(rows, self.bank.reweight(mocks.data[rows], wide, rng))
        routes = np.where(result.size < self.enough, _BY_ANNEALING, 0)
        rows, data, n = np.flatnonzero(routes), self.problem.with_last(mocks.data), self.n_own
        if self.has_one_mode and len(rows):
            for done, draws in own_draws(self.problem, data[rows], mocks.truths[rows], n, rng):
                result.fill(rows[done], self._summarize(draws, rng))
                routes[rows[done]] = _BY_OWN_PROPOSAL
        for part in [] if self.has_one_mode else passes(rows, n):
            scouts = self.bank.scouts(mocks.data[part], points, _SCOUTS, rng)
            starts = np.concatenate([mocks.truths[part, None], scouts], axis=1)
            if found := over_modes(self.problem, self.bank.wanted, data[part], starts, n, rng):
                result.fill(part[found[0]], found[1])
                routes[part[found[0]]] = _BY_OWN_PROPOSAL
        for part in passes(np.flatnonzero(routes == _BY_ANNEALING), 2 * n):
            draws = anneal(self.problem, self.bank, points, data[part], 2 * n, rng)
            result.fill(part, self._summarize(draws, rng))
        return result, routes

    def _summarize(self, draws: Draws, rng: np.random.Generator) -> Summaries:
        return self.bank.wanted.summarize(draws.x, draws.weights, draws.log_z, draws.log_l, rng)
