"""Importance sampling around each mock's mode, with more care for those that need it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation.local import Draws, laplace, points_around
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.quasi_random import unit_points
from cosmoconcord.simulation.ridges import Ridges
from cosmoconcord.simulation.summaries import moments
from cosmoconcord.simulation.weights import effective_size

_POINTS_A_PASS = 1 << 14
_LOSS_A_PARAMETER = 0.96  # the efficiency of a logistic proposal for a Gaussian
_WIDENING = 1.3  # of a refitted covariance


@dataclass(frozen=True)
class _Attempt:
    follows_ridge: bool
    points: int  # in units of the first attempt's
    accepted: float  # the least efficiency, before the loss for each parameter
    promising: float = 0.0  # the least efficiency in the last attempt of its kind


_ATTEMPTS = (
    _Attempt(follows_ridge=False, points=1, accepted=0.7),
    _Attempt(follows_ridge=True, points=1, accepted=0.6),
    _Attempt(follows_ridge=False, points=4, accepted=0.4, promising=0.15),
    _Attempt(follows_ridge=True, points=4, accepted=0.2, promising=0.01),
    _Attempt(follows_ridge=False, points=16, accepted=0.15, promising=0.1),
)


@dataclass(frozen=True, eq=False)
class _Gaussians:
    """Each mock's latest proposal of one kind, and how well the last one did."""

    centre: Floats
    cov: Floats
    efficiency: Floats

    def refit(self, rows: Ints, points: Floats, weights: Floats) -> None:
        size = effective_size(weights)
        trust = (size / (size + 2 * points.shape[2]))[:, None]
        mean, cov = moments(points, weights)
        self.centre[rows] += trust * (mean - self.centre[rows])
        self.cov[rows] = _WIDENING * (self.cov[rows] + trust[..., None] * (cov - self.cov[rows]))


def own_draws(
    problem: Problem, data: Floats, starts: Floats, n_points: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Draws]]:
    """Rows of `data` with their draws. Rows that no attempt serves are not given."""
    (m, d), space = starts.shape, problem.space
    modes = find_modes(problem, starts, data)
    plain = _Gaussians(*laplace(modes), np.ones(m))
    # Points in ξ cannot be cut at the edges, so a free parameter gets its prior's own variance.
    narrowed = replace(modes, hessian=modes.hessian + np.diag(8.0 * ~space.is_normal))
    curved = _Gaussians(modes.x.copy(), narrowed.cov, np.ones(m))
    is_left, ridges = np.ones(m, dtype=bool), None
    for attempt in _ATTEMPTS:
        if attempt.follows_ridge and not any(term.is_gaussian for term in problem.terms):
            continue
        state, n = curved if attempt.follows_ridge else plain, attempt.points * n_points
        for rows in passes(np.flatnonzero(is_left & (state.efficiency >= attempt.promising)), n):
            unit, within = (
                unit_points(n, d, rng, sets=len(rows)),
                None if attempt.follows_ridge else space,
            )
            points, log_q = points_around(state.centre[rows], state.cov[rows], unit, within)
            x, is_valid = points, np.ones(len(rows), dtype=bool)
            if attempt.follows_ridge:
                ridges = ridges or Ridges.of(problem, modes)
                x, log_jacobian, is_valid = ridges.carry(rows, points)
                log_q += log_jacobian
            draws = Draws.weighted(problem, data[rows], x, log_q)
            state.efficiency[rows] = effective_size(draws.weights) / n / _LOSS_A_PARAMETER**d
            good = is_valid & (state.efficiency[rows] >= attempt.accepted)
            state.refit(rows[~good], points[~good], draws.weights[~good])
            is_left[rows[good]] = False
            if good.any():
                yield rows[good], draws.of_mocks(good)


def passes(rows: Ints, n_points: int) -> list[Ints]:
    """Rows in groups whose points fit the processor's cache."""
    step = max(_POINTS_A_PASS // n_points, 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]
