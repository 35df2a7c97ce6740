"""A normalized density that stays below a posterior, for the identity 1/Z = ⟨φ / (L π)⟩.

That average is steady only if φ never stands far above the posterior. So φ is the lower of two
fits: a mixture to the rows' positions, which can be drawn from, and a surrogate of their ln(L π),
which is far more precise. It fades below the median of ln(L π), where both fits are poorest, ends
at the prior's edges, and is normalized by drawing from the mixture.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.hard_edges import HalfSpaces, edge_candidates
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.quadratic_fit import n_coefficients
from cosmoconcord.numerics.surrogate import Surrogate, fit_surrogate

_DRAWS = 30_000
_MOST_COMPONENTS, _MIXTURE_STEPS = 10, 20
_ROWS_A_PASS = 1 << 14
_MISSING_SAMPLES = 6  # beyond a plane, before it counts as an edge
_UNSEEN_EDGES = 0.25  # of the mass that slanted edges remove, since planes miss some of a curve


@dataclass(frozen=True, eq=False)
class Rows:
    """Equally weighted, whitened rows, their ln(L π), and the independent samples they are worth."""

    z: Floats
    log_posterior: Floats
    effective_size: float


@dataclass(frozen=True, eq=False)
class _Shape:
    mixture: Mixture
    surrogate: Surrogate
    balance: float  # the typical ln(L π) − ln mixture
    median: float

    def log_terms(self, z: Floats) -> tuple[Floats, Floats]:
        """ln mixture, and ln of the share of it that is kept."""
        log_mixture, fitted = self.mixture.log_pdf(z), self.surrogate(z)
        lower = special.log_expit(fitted - log_mixture - self.balance)
        return log_mixture, lower + special.log_expit(fitted - self.median)


@dataclass(frozen=True, eq=False)
class Target:
    """φ, and the relative errors of its normalization."""

    shape: _Shape
    support: HalfSpaces
    log_mass: float
    draw_error: float
    edge_error: float

    def log_pdf(self, z: Floats) -> Floats:
        parts = [
            np.where(self.support.contains(part), sum(self.shape.log_terms(part)), -np.inf)
            for part in np.array_split(z, len(z) // _ROWS_A_PASS + 1)
        ]
        return np.concatenate(parts) - self.log_mass


def fit_target(fitted: Rows, unseen: Rows, box: HalfSpaces, rng: np.random.Generator) -> Target:
    """Fit φ inside the prior's `box`. The `unseen` rows only confirm edges beyond the box's."""
    shape = _fit_shape(fitted, rng)
    draws = shape.mixture.draw(_DRAWS, rng).astype(np.float32)
    in_box = np.exp(shape.log_terms(draws)[1]) * box.contains(draws)

    # Reweighted to φ, the unseen rows lie as its draws do, except beyond a real edge.
    candidates = edge_candidates(fitted.z, box.normals)
    expected = in_box @ candidates.excludes(draws) / in_box.sum()
    ratios = special.softmax(sum(shape.log_terms(unseen.z)) - unseen.log_posterior)
    found = ratios @ candidates.excludes(unseen.z)
    is_edge = (found < expected / 4) & (expected * unseen.effective_size > _MISSING_SAMPLES)
    support = box.with_planes(candidates, is_edge)
    upright = box.with_planes(candidates, is_edge & (np.arange(len(is_edge)) < len(box.reach)))

    kept = in_box * support.contains(draws)
    mass = float(kept.mean())
    return Target(
        shape,
        support,
        log_mass=math.log(mass),
        draw_error=float(kept.std()) / mass / math.sqrt(_DRAWS),
        edge_error=_UNSEEN_EDGES * math.log((in_box * upright.contains(draws)).mean() / mass),
    )


def _fit_shape(rows: Rows, rng: np.random.Generator) -> _Shape:
    n, d = rows.z.shape
    mixture = fit_mixture(
        rows.z,
        np.ones(n),
        n_components=int(np.clip(3 * rows.effective_size / n_coefficients(d), 1, _MOST_COMPONENTS)),
        rng=rng,
        steps=_MIXTURE_STEPS,
        effective_size=rows.effective_size,
    )
    return _Shape(
        mixture,
        fit_surrogate(rows.z, rows.log_posterior, rng),
        balance=float(np.median(rows.log_posterior - mixture.log_pdf(rows.z))),
        median=float(np.median(rows.log_posterior)),
    )
