"""The likelihood of the shared parameters, with a problem's private ones integrated out."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.local import Draws, laplace, points_around
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.quasi_random import unit_points
from cosmoconcord.simulation.weights import effective_size

_POINTS_A_PASS = 1 << 16
_MOST_POINTS = 256


@dataclass(frozen=True, eq=False)
class Marginalized:
    """One value for each mock and point, (m, p)."""

    log_l: Floats  # ln ∫ L(θ, ν) π(ν) dν
    last: Floats  # the mean of the last term's ln L over ν, given θ
    efficiency: Floats  # of the importance sampling in ν


def marginalize(
    problem: Problem, x: Floats, data: Floats, rng: np.random.Generator
) -> Marginalized:
    """At points (m, p, d), whose private columns are where the search for their mode starts.

    A mock's points share their quasi-random numbers, so differences between them are precise.
    """
    m, p, d = x.shape
    f = d - problem.n_shared
    if not f:
        log_prior, log_l = problem.evaluate(x, data)
        total = np.where(np.isfinite(log_prior), log_l.sum(axis=0), -np.inf)
        return Marginalized(total, log_l[-1], np.ones((m, p)))
    n = min(8 << f, _MOST_POINTS)
    points, unit = x.reshape(-1, d), unit_points(n, f, rng, sets=m)
    values = np.empty((3, m * p))
    for start in range(0, m * p, _POINTS_A_PASS // n):
        rows = np.arange(start, min(start + _POINTS_A_PASS // n, m * p))
        own = data[rows // p % len(data)]
        centre, cov = laplace(find_modes(problem, points[rows], own, n_free=f))
        draws = Draws.weighted(
            problem, own, *points_around(centre, cov, unit[rows // p], problem.space)
        )
        last = np.einsum("mp,mp->m", draws.log_l[-1], draws.weights)
        log_l = draws.log_z - problem.space.log_prior(points[rows, : problem.n_shared])
        values[:, rows] = log_l, last, effective_size(draws.weights) / n
    return Marginalized(*values.reshape(3, m, p))
