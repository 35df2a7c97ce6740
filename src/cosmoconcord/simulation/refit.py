"""Best fits of many mocks at once, within the prior's bounds but without its shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.sampler import check_possible
from cosmoconcord.simulation.term import Table

_TOLERANCE = 1e-4  # in ln L
_STARTS, _POINTS_A_START = 24, 64
_PILOTS = 32
_MISSED = 0.005  # the mean ln L that pilot mocks may lose for want of more starts
_MOST_GENERATIONS = 600


@dataclass(frozen=True, eq=False)
class Fits:
    x: Floats  # (m, d)
    cost: Floats  # −ln L

    def best_of(self, n_starts: int) -> "Fits":
        """For rows that come in runs of `n_starts`, the best of each run."""
        costs = self.cost.reshape(-1, n_starts)
        rows = np.arange(len(costs)) * n_starts + costs.argmin(axis=1)
        return Fits(self.x[rows], self.cost[rows])


@dataclass(frozen=True, eq=False)
class Refitter:
    """Fits from `start`, and from as many of the scouts as pilot mocks show to be needed.

    A scout is the point that best fits a mock among one share of a set of prior draws.
    """

    problem: Problem  # over the prior's support
    start: Floats  # (d,)
    scouts: Floats
    tables: tuple[Table, ...]
    n_scouts: int

    @classmethod
    def of(cls, problem: Problem, rng: np.random.Generator) -> Self:
        """Starts at the best fit of the real data, and uses every scout."""
        flat = problem.over_support()
        theta = problem.space.theta(problem.space.draw(_STARTS * _POINTS_A_START, rng))
        theta = rng.permutation(theta)
        offsets = np.zeros(len(theta))
        tables = tuple(Table.of(term, theta, term.predict(theta), offsets) for term in flat.terms)
        scouts = flat.space.x(theta)
        everywhere = cls(flat, scouts[0], scouts, tables, _STARTS)
        fit = everywhere(flat.observed, rng)
        check_possible(flat, fit.cost)
        return replace(
            everywhere, start=find_modes(flat, fit.x, flat.observed, tolerance=1e-10).x[0]
        )

    def tuned(self, simulate: Callable[[int], Floats]) -> Self:
        """With the fewest scouts that fit pilot mocks as well as all of them do."""
        data = simulate(_PILOTS)
        starts = self._starts(data)
        repeated = np.repeat(data, starts.shape[1], axis=0)
        modes = find_modes(self.problem, np.vstack([*starts]), repeated, tolerance=_MISSED / 5)
        costs = np.minimum.accumulate(modes.cost.reshape(len(data), -1).clip(max=1e300), axis=1)
        needed = int(np.argmax((costs - costs[:, -1:]).mean(axis=0) <= _MISSED))
        return replace(self, n_scouts=min(2 * needed, self.n_scouts))

    def __call__(self, data: Floats, rng: np.random.Generator) -> Fits:
        n = self.n_scouts + 1
        starts = self._starts(data).reshape(len(data) * n, -1)
        modes = find_modes(self.problem, starts, np.repeat(data, n, axis=0), tolerance=_TOLERANCE)
        fits = Fits(modes.x, modes.cost).best_of(n)
        settled = np.where(modes.converged, modes.cost, np.inf).reshape(-1, n).min(axis=1)
        if len(rows := np.flatnonzero(settled > fits.cost + 10 * _TOLERANCE)):
            hard = _evolve(self.problem, Fits(fits.x[rows], fits.cost[rows]), data[rows], rng)
            fits.x[rows], fits.cost[rows] = hard.x, hard.cost
        return fits

    def _starts(self, data: Floats) -> Floats:
        """(m, 1 + n_scouts, d), the scouts in order of their fit."""
        own = np.tile(self.start, (len(data), 1, 1))
        if not self.n_scouts:
            return own
        parts = zip(self.tables, self.problem.parts(data), strict=True)
        log_l = np.sum([table(part) for table, (_, part) in parts], axis=0)
        shares = log_l.reshape(len(data), _STARTS, _POINTS_A_START)
        best = shares.argmax(axis=2) + _POINTS_A_START * np.arange(_STARTS)
        order = np.argsort(-shares.max(axis=2), axis=1)[:, : self.n_scouts]
        return np.concatenate([own, self.scouts[np.take_along_axis(best, order, axis=1)]], axis=1)


def _evolve(problem: Problem, fits: Fits, data: Floats, rng: np.random.Generator) -> Fits:
    """Differential evolution around each fit, for kinks, constraints and flat valleys."""
    (m, d), space = fits.x.shape, problem.space
    n = 10 + 4 * d
    spread = np.geomspace(1e-4, 0.3, n)[:, None] * rng.normal(size=(m, n, d))
    spread[:, 0] = 0
    x = np.clip(fits.x[:, None] + spread, space.lower, space.upper)
    cost, rows = -problem.log_likelihood(x, data), np.arange(m)
    for _ in range(_MOST_GENERATIONS):
        here, ranked = x[rows], np.argsort(cost[rows], axis=1)
        leaders = np.take_along_axis(here, ranked[:, rng.integers(n // 3, size=n), None], axis=1)
        difference = here[:, rng.permutation(n)] - here[:, rng.permutation(n)]
        trial = here + rng.uniform(0.4, 1, (len(rows), n, 1)) * (leaders - here + difference)
        trial = np.clip(trial, space.lower, space.upper)
        trial_cost = -problem.log_likelihood(trial, data[rows])
        x[rows] = np.where((trial_cost <= cost[rows])[..., None], trial, here)
        cost[rows] = np.minimum(trial_cost, cost[rows])
        rows = rows[
            np.sort(cost[rows], axis=1)[:, 3 * n // 4] > cost[rows].min(axis=1) + _TOLERANCE
        ]
        if not len(rows):
            break
    return Fits(x.reshape(-1, d), cost.ravel()).best_of(n)
