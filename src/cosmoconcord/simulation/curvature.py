"""Slope and curvature of −ln L for many mocks at once, by finite differences."""

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import transpose
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.space import Space
from cosmoconcord.simulation.term import Term

_VALUES_A_PASS = 1 << 20


def curvature(problem: Problem, x: Floats, data: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """Gradient (m, f) and positive semi-definite Hessian (m, f, f) in the last f parameters.

    `steps` (m, f) are the sizes of the differences. Gaussian terms use the Gauss-Newton Hessian.
    """
    m, f = steps.shape
    gradient, hessian = np.zeros((m, f)), np.zeros((m, f, f))
    length = max(_VALUES_A_PASS // (data.shape[1] * (f + 1) ** 2), 1)
    for start in range(0, m, length):
        rows = slice(start, start + length)
        signed = inward(problem.space, x[rows], steps[rows])
        for term, part in problem.parts(data[rows]):
            method = _gauss_newton if term.is_gaussian else _newton
            slope, bend = method(term, problem.space, x[rows], part, signed)
            gradient[rows] += slope
            hessian[rows] += bend
    return gradient, hessian


def inward(space: Space, x: Floats, steps: Floats) -> Floats:
    """The steps, reversed where two of them would leave the prior."""
    f = steps.shape[1]
    if space.constraint is None:
        return np.where(x[:, -f:] + 2 * steps <= space.upper[-f:], steps, -steps)
    return np.where(space.contains(_shifted(x, steps, 2 * np.eye(f))), steps, -steps)


def _shifted(x: Floats, steps: Floats, pattern: Floats) -> Floats:
    """Points (m, p, d) that lie `pattern` (p, f) steps from x."""
    points = np.repeat(x[:, None, :], len(pattern), axis=1)
    points[..., -steps.shape[1] :] += pattern * steps[:, None, :]
    return points


def stencil(space: Space, x: Floats, steps: Floats, pattern: Floats) -> Floats:
    """Rows of parameters around each x. In a corner of the constraint, a point stays at x."""
    points = _shifted(x, steps, pattern)
    if space.constraint is not None:
        points = np.where(space.contains(points)[..., None], points, x[:, None, :])
    return space.theta(points).reshape(-1, x.shape[1])


def _gauss_newton(
    term: Term, space: Space, x: Floats, data: Floats, steps: Floats
) -> tuple[Floats, Floats]:
    m, f = steps.shape
    values = term.predict(stencil(space, x, steps, np.eye(f + 1, f, -1))).reshape(m, f + 1, -1)
    jacobian = (values[:, 1:] - values[:, :1]) / steps[..., None]
    return np.einsum("mfk,mk->mf", jacobian, values[:, 0] - data), jacobian @ transpose(jacobian)


def _newton(
    term: Term, space: Space, x: Floats, data: Floats, steps: Floats
) -> tuple[Floats, Floats]:
    m, f = steps.shape
    i, j = np.triu_indices(f)
    pattern = np.vstack([np.eye(f + 1, f, -1), np.eye(f)[i] + np.eye(f)[j]])
    theta = stencil(space, x, steps, pattern)
    rows = np.repeat(data, len(pattern), axis=0)
    costs = -term.log_likelihood(rows, term.predict(theta), theta).reshape(m, -1)
    costs[~np.isfinite(costs).all(axis=1)] = 0
    rises = costs[:, 1:] - costs[:, :1]
    bend = np.empty((m, f, f))
    bend[:, i, j] = bend[:, j, i] = rises[:, f:] - rises[:, i] - rises[:, j]
    slope = rises[:, :f] - np.diagonal(bend, axis1=1, axis2=2) / 2
    values, vectors = np.linalg.eigh(bend)
    bend = (vectors * np.abs(values)[:, None, :]) @ transpose(vectors)
    return slope / steps, bend / (steps[:, :, None] * steps[:, None, :])
