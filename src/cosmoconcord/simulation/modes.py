"""The posterior mode of many mocks at once: a damped Gauss-Newton search within bounds."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats, Ints
from cosmoconcord.simulation.curvature import curvature
from cosmoconcord.simulation.problem import Problem

_MOST_STEPS = 80
_FIRST_DIFFERENCE, _LARGEST_DIFFERENCE = 1e-5, 1e-3  # in working coordinates
_DIFFERENCE = 3e-3  # of a parameter's error: above a Boltzmann code's numerical noise
_LEAST_DAMPING = 1e-12
_CONVERGED = 1e-3  # the gain in ln L that may be left


@dataclass(frozen=True, eq=False)
class Modes:
    """Where each search ended. The cost is −ln L plus the pull of the prior."""

    x: Floats  # (m, d)
    cost: Floats  # (m,)
    gradient: Floats  # (m, f), in the parameters that were free
    hessian: Floats  # (m, f, f)
    converged: Bools

    @property
    def cov(self) -> Floats:
        """The inverse Hessians, with a ridge that keeps them positive definite."""
        ridge = 1e-11 * np.eye(self.hessian.shape[1]) * _scales(self.hessian)[:, None, :]
        inverse = np.linalg.inv(self.hessian + ridge)
        return np.asarray((inverse + inverse.swapaxes(1, 2)) / 2)


def find_modes(
    problem: Problem,
    start: Floats,
    data: Floats,
    *,
    tolerance: float = 0.01,
    n_free: int | None = None,
    anchor: Floats | None = None,
) -> Modes:
    """Minimize each mock's cost from its row of `start`, until it gains less than `tolerance`.

    Only the last `n_free` parameters move. The prior pulls towards `anchor`, by default its centre.
    """
    m, f = len(start), n_free or start.shape[1]
    space = problem.space
    precision, lower, upper = space.precision[-f:], space.lower[-f:], space.upper[-f:]
    centre = np.zeros((m, f)) if anchor is None else anchor
    data = np.broadcast_to(data, (m, data.shape[1]))

    def cost_at(points: Floats, rows: slice | Ints) -> Floats:
        pull = np.square(points[:, -f:] - centre[rows]) @ precision / 2
        return np.asarray(pull - problem.log_likelihood(points[:, None], data[rows])[:, 0])

    x = np.array(start)
    cost = cost_at(x, slice(None))
    gradient, hessian = np.zeros((m, f)), np.tile(np.eye(f), (m, 1, 1))
    differences, damping = np.full((m, f), _FIRST_DIFFERENCE), np.full(m, _LEAST_DAMPING)
    active = moved = np.flatnonzero(np.isfinite(cost))
    for remaining in reversed(range(_MOST_STEPS)):
        slope, bend = curvature(problem, x[moved], data[moved], differences[moved])
        gradient[moved] = slope + precision * (x[moved, -f:] - centre[moved])
        hessian[moved] = bend + np.diag(precision)
        differences[moved] = difference_steps(hessian[moved])

        here = x[active, -f:]
        step, gain = _step(
            gradient[active], hessian[active], damping[active], lower - here, upper - here
        )
        goes_on = np.abs(gain) > tolerance * np.where(damping[active] > 1e-6, 0.01, 1)
        active, step = active[goes_on], step[goes_on]
        if not len(active) or not remaining:
            break
        trial = x[active]
        trial[:, -f:] = np.clip(trial[:, -f:] + step, lower, upper)
        trial_cost = cost_at(trial, active)
        gained = (cost[active] - trial_cost) / np.abs(gain[goes_on])
        moved = active[gained > 0]
        x[moved], cost[moved] = trial[gained > 0], trial_cost[gained > 0]
        halving = _form(hessian[active], step) / (_scales(hessian[active]) * step**2).sum(axis=1)
        eased = np.maximum(damping[active] / np.where(gained > 0.7, 10, 1.5), _LEAST_DAMPING)
        damping[active] = np.where(gained > 0.2, eased, 3 * damping[active] + halving)

    here = x[:, -f:]
    left = _step(gradient, hessian, np.full(m, _LEAST_DAMPING), lower - here, upper - here)[1]
    converged = np.isfinite(cost) & (np.abs(left) <= max(tolerance, _CONVERGED))
    return Modes(x, cost, gradient, hessian, converged)


def difference_steps(hessian: Floats) -> Floats:
    """Finite differences (m, f) that are small beside each parameter's error."""
    return np.asarray(np.clip(_DIFFERENCE / np.sqrt(_scales(hessian)), 1e-11, _LARGEST_DIFFERENCE))


def _step(
    gradient: Floats, hessian: Floats, damping: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """A damped Newton step between `low` and `high`, and the fall in cost that it promises."""
    identity = np.eye(gradient.shape[1])
    matrix = hessian + identity * (damping[:, None] * _scales(hessian))[:, None, :]
    held = ((low >= 0) & (gradient > 0)) | ((high <= 0) & (gradient < 0))
    step, rows = np.zeros_like(gradient), np.arange(len(gradient))
    while len(rows):  # walk to the first bound that is met, hold that parameter, and solve again
        fixed, partial = held[rows], step[rows]
        system = np.where(fixed[:, :, None] | fixed[:, None, :], identity, matrix[rows])
        slope = gradient[rows] + np.einsum("mij,mj->mi", matrix[rows], partial)
        rest = -np.linalg.solve(system, np.where(fixed, 0, slope)[..., None])[..., 0]
        room = np.where(rest > 0, high[rows], low[rows]) - partial
        reach = np.divide(room, rest, out=np.full_like(rest, np.inf), where=np.abs(rest) > 1e-200)
        share = reach.min(axis=1, keepdims=True)
        step[rows] = partial + rest * share.clip(0, 1)
        held[rows] |= reach == share
        rows = rows[share[:, 0] < 1]
    return step, -np.einsum("mi,mi->m", gradient, step) - _form(hessian, step) / 2


def _scales(hessian: Floats) -> Floats:
    """The diagonal, kept positive for a parameter that has no effect."""
    return np.asarray(np.diagonal(hessian, axis1=1, axis2=2) + 1e-6)


def _form(matrix: Floats, vector: Floats) -> Floats:
    return np.asarray(np.einsum("mi,mij,mj->m", vector, matrix, vector))
