"""A proposal of its own for each mock, centred on its mode."""

from dataclasses import dataclass

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.linalg import standard_deviations
from cosmoconcord.simulation.modes import Modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.space import Space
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

    @classmethod
    def weighted(cls, problem: Problem, data: Floats, x: Floats, log_q: Floats) -> "Draws":
        """From points that were drawn with density q."""
        log_prior, log_l = problem.evaluate(x, data)
        weights, log_sum = normalized(log_prior + log_l.sum(axis=0) - log_q)
        return cls(x, weights, log_sum - np.log(x.shape[1]), log_l)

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


def points_around(
    centre: Floats, cov: Floats, unit: Floats, within: Space | None
) -> tuple[Floats, Floats]:
    """Points (m, p, d) and their ln density, varied in the last f parameters by `unit` (m, p, f).

    Each is drawn in turn from a logistic law given the earlier ones, cut at its edges. Its tails
    are heavier than a Gaussian's, and its cut form is as cheap as the whole.
    """
    (m, p, f), d = unit.shape, centre.shape[1]
    root, reach = _SCALE * np.linalg.cholesky(cov), _FAR * standard_deviations(cov)
    lower, upper = (
        np.tile([[-np.inf], [np.inf]], d) if within is None else (within.lower, within.upper)
    )
    is_near = np.minimum(centre - lower, upper - centre)[:, -f:] < reach
    x, z, density = np.empty((d, m, p)), np.empty((m, f, p)), np.ones((m, p))
    x[:] = centre.T[:, :, None]
    for i, axis in enumerate(range(d - f, d)):
        x[axis] += (root[:, i : i + 1, :i] @ z[:, :i])[:, 0]
        level, width = unit[..., i], root[:, i, i, None]
        if is_near[:, i].any():
            low = scipy.special.expit(np.clip((lower[axis] - x[axis]) / width, -30, 12))
            mass = scipy.special.expit(np.clip((upper[axis] - x[axis]) / width, -12, 30)) - low
            level = np.clip(low + level * mass, 1e-15, 1 - 1e-15)
            density /= mass
        z[:, i] = np.log(level / (1 - level))
        x[axis] += width * z[:, i]
        density *= level * (1 - level)
    log_widths = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
    return np.ascontiguousarray(x.transpose(1, 2, 0)), np.log(density) - log_widths[:, None]
