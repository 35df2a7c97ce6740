"""Carrying a mock's Laplace proposal onto a thin, curved degeneracy.

Let ξ(x) be where a model that was linear at the mode would put the point that predicts what x
does. The posterior is close to Gaussian in ξ, so points are drawn there and ξ(x) is inverted
("randomize-then-optimize", Bardsley et al. 2014).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats, Ints
from cosmoconcord.numerics.linalg import transpose
from cosmoconcord.simulation.curvature import inward, stencil
from cosmoconcord.simulation.modes import Modes, difference_steps
from cosmoconcord.simulation.problem import Problem

_MOST_STEPS = 14
_CLOSE = 0.02  # standard deviations
_MOST_LOST = 0.01  # the share of points with no solution, or on a fold, that a mock may have


@dataclass(frozen=True, eq=False)
class Ridges:
    """For each mock, z = prediction @ `gain` + x @ `rest` is ξ in units of the mode's errors."""

    problem: Problem
    modes: Floats  # (m, d)
    steps: Floats  # (m, d)
    gain: Floats  # (m, k, d)
    rest: Floats  # (m, d, d)
    root: Floats  # (m, d, d), of the Hessian: z = ξ @ root, up to a constant
    origin: Floats  # (m, d): z at the mode

    @classmethod
    def of(cls, problem: Problem, modes: Modes) -> Self:
        steps = difference_steps(modes.hessian)
        values, jacobian = _with_slopes(problem, modes.x, steps)
        root = np.linalg.inv(transpose(np.linalg.cholesky(modes.cov)))
        gain = transpose(jacobian) @ transpose(np.linalg.inv(root))
        rest = root - jacobian @ gain
        origin = (values[:, None] @ gain + modes.x[:, None] @ rest)[:, 0]
        return cls(problem, modes.x, steps, gain, rest, root, origin)

    def carry(self, rows: Ints, xi: Floats) -> tuple[Floats, Floats, Bools]:
        """For these mocks' points (m, p, d): x, ln |∂ξ/∂x|, and whether ξ is one to one.

        The logarithm is +inf where no x in the prior solves it.
        """
        (m, p, d), space = xi.shape, self.problem.space
        gain, rest, root = self.gain[rows], self.rest[rows], self.root[rows]
        target = self.origin[rows, None] + (xi - self.modes[rows, None]) @ root
        x = np.repeat(self.modes[rows, None], p, axis=1)
        miss = self.origin[rows, None] - target
        values = np.zeros((m, p, gain.shape[1]))
        inverse = np.repeat(np.linalg.inv(root)[:, None], p, axis=1)  # Broyden's, of ∂z/∂x
        active, is_outside = np.ones((m, p), dtype=bool), np.zeros((m, p), dtype=bool)
        for step in range(_MOST_STEPS):
            here, matrix, before = x[active], inverse[active], miss[active]
            wanted = here - np.einsum("ni,nij->nj", before, matrix)
            trial = np.clip(wanted, space.lower, space.upper)
            allowed = space.contains(trial)
            trial[~allowed] = ((trial + here) / 2)[~allowed]
            trial = np.where(space.contains(trial)[:, None], trial, here)
            blocked = (trial != wanted).any(axis=1)
            is_stuck = np.zeros((m, p), dtype=bool)
            is_stuck[active] = blocked & is_outside[active]
            x[active], is_outside[active] = trial, blocked
            values[active] = _predictions(self.problem, space.theta(trial))
            miss = values @ gain + x @ rest - target
            inverse[active] = _broyden(matrix, trial - here, miss[active] - before)
            is_solved = np.einsum("mpi,mpi->mp", miss, miss) < _CLOSE**2
            active = ~is_solved & active & ~(is_stuck & (step > 2))
            if not active.any():
                break

        mocks = np.nonzero(is_solved)[0]
        slopes = np.zeros((m, p, d, gain.shape[1]))
        slopes[is_solved] = _with_slopes(self.problem, x[is_solved], self.steps[rows][mocks])[1]
        derivative = (slopes.reshape(m, p * d, -1) @ gain).reshape(m, p, d, d) + rest[:, None]
        sign, log_det = np.linalg.slogdet(derivative[is_solved])
        log_jacobian = np.full((m, p), np.inf)
        log_jacobian[is_solved] = (
            np.where(sign > 0, log_det, np.inf) - np.linalg.slogdet(root)[1][mocks]
        )
        is_lost = np.isinf(log_jacobian) & (is_solved | ~is_outside)
        return x, log_jacobian, is_lost.mean(axis=1) <= _MOST_LOST


def _predictions(problem: Problem, theta: Floats) -> Floats:
    return np.hstack([term.predict(theta) for term in problem.terms if term.is_gaussian])


def _with_slopes(problem: Problem, x: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """The Gaussian terms' predictions (n, k) and their derivatives (n, d, k)."""
    (n, d), signed = x.shape, inward(problem.space, x, steps)
    values = _predictions(problem, stencil(problem.space, x, signed, np.eye(d + 1, d, -1)))
    values = values.reshape(n, d + 1, values.shape[1])
    return values[:, 0], (values[:, 1:] - values[:, :1]) / signed[..., None]


def _broyden(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """The least change to inverse Jacobians (n, d, d) after which change @ inverse = step."""
    predicted = np.einsum("ni,nij->nj", change, inverse)
    overlap = np.einsum("nj,nj->n", predicted, step)
    is_safe = np.abs(overlap) > 0.05 * np.einsum("nj,nj->n", step, step)
    rate = np.divide(1, overlap, out=np.zeros_like(overlap), where=is_safe)
    left = np.einsum("nij,nj->ni", inverse, step) * rate[:, None]
    return np.asarray(inverse + left[:, :, None] * (step - predicted)[:, None, :])
