"""A proposal of its own for each mock, centred on its mode."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.linalg import standard_deviations
from cosmoconcord.simulation.modes import Modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.weights import normalized

_SCALE = 0.6  # of the logistic law that is closest to a unit normal
_FAR = 7.0  # standard deviations from an edge, beyond which it can be ignored
_FARTHEST_CENTRE = 4.0  # standard deviations beyond an edge


@dataclass(frozen=True, eq=False)
class Draws:
    """Each mock's weighted points."""

    x: Floats  # (m, p, d)
    weights: Floats  # (m, p), normalized
    log_z: Floats  # (m,)
    log_l: Floats  # (terms, m, p)

    def of_mocks(self, keep: Bools) -> "Draws":
        return Draws(self.x[keep], self.weights[keep], self.log_z[keep], self.log_l[:, keep])


def laplace(modes: Modes) -> tuple[Floats, Floats]:
    """Centres and covariances. At an edge the centre lies beyond it, where the slope leads."""
    cov = modes.cov
    step = -np.einsum("mij,mj->mi", cov, modes.gradient)
    length = np.sqrt(np.abs(np.einsum("mi,mi->m", step, modes.gradient)))
    centre = modes.x.copy()
    centre[:, -step.shape[1] :] += step / np.maximum(length / _FARTHEST_CENTRE, 1)[:, None]
    return centre, cov


def draw_around(problem: Problem, data: Floats, centre: Floats, cov: Floats, unit: Floats) -> Draws:
    """Importance-sample the last f parameters, with `cov` (m, f, f) and `unit` points (m, p, f).

    Each is drawn in turn from a logistic law given the earlier ones, cut at its edges. Its tails
    are heavier than a Gaussian's, and its cut form is as cheap as the whole.
    """
    (m, p, f), space = unit.shape, problem.space
    root, reach = _SCALE * np.linalg.cholesky(cov), _FAR * standard_deviations(cov)
    x, z = np.empty((space.size, m, p)), np.empty((m, f, p))
    x[:] = centre.T[:, :, None]
    density = np.ones((m, p))
    for i, axis in enumerate(range(space.size - f, space.size)):
        x[axis] += (root[:, i : i + 1, :i] @ z[:, :i])[:, 0]
        level, width = unit[..., i], root[:, i, i, None]
        lower, upper = space.lower[axis], space.upper[axis]
        if (np.minimum(centre[:, axis] - lower, upper - centre[:, axis]) < reach[:, i]).any():
            low = special.expit(np.clip((lower - x[axis]) / width, -30, 12))
            mass = special.expit(np.clip((upper - x[axis]) / width, -12, 30)) - low
            level = np.clip(low + level * mass, 1e-15, 1 - 1e-15)
            density /= mass
        z[:, i] = np.log(level / (1 - level))
        x[axis] += width * z[:, i]
        density *= level * (1 - level)
    log_q = np.log(density) - np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)[:, None]
    points = np.ascontiguousarray(x.transpose(1, 2, 0))
    log_prior, log_l = problem.evaluate(points, data)
    weights, log_sum = normalized(log_prior + log_l.sum(axis=0) - log_q)
    return Draws(points, weights, log_sum - np.log(p), log_l)
