"""A normalized density that stays below a posterior, for the identity 1/Z = ⟨φ / (L π)⟩.

That average is steady only if φ never stands far above the posterior. So φ is the lower of two
fits: a mixture to the rows' positions, which can be drawn from, and a surrogate of their ln(L π),
which is far more precise. It fades in the outskirts, where both fits are poorest, ends at
the prior's edges, and is normalized by drawing from the mixture.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.half_spaces import HalfSpaces, edge_candidates
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.quadratic_fit import n_coefficients
from cosmoconcord.numerics.surrogate import Surrogate, fit_surrogate

_DRAWS = 30_000
_MOST_COMPONENTS, _MIXTURE_STEPS = 20, 12
_SAMPLES_A_COMPONENT = 50
_MOST_ADDED_VARIANCE = 6.0
_FADED_A_NAT, _MOST_FADED = 1.3, 0.75  # shares of the rows, by the surrogate's misfit
_ROWS_A_PASS = 1 << 14
_MISSING_SAMPLES = 6  # beyond a plane, before it counts as an edge
_UNSEEN_EDGES = 0.25  # of the mass that slanted edges remove, since planes miss some of a curve


@dataclass(frozen=True, eq=False)
class Rows:
    """Equally weighted, whitened rows, their ln(L π), and their effective sample size."""

    z: Floats
    log_posterior: Floats
    effective_size: float


@dataclass(frozen=True, eq=False)
class _Shape:
    mixture: Mixture
    surrogate: Surrogate
    balance: float  # the typical ln(L π) − ln mixture
    floor: float  # φ fades below this ln(L π); a poorer surrogate gives up more of the outskirts

    def log_terms(self, z: Floats) -> tuple[Floats, Floats]:
        """ln mixture, and ln of the share of it that is kept."""
        log_mixture, fitted = self.mixture.log_pdf(z), self.surrogate(z)
        lower = scipy.special.log_expit(fitted - log_mixture - self.balance)
        return log_mixture, lower + scipy.special.log_expit(fitted - self.floor)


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
        return np.asarray(np.concatenate(parts) - self.log_mass)


def fit_target(
    fitted: Rows, unseen: Rows, box: HalfSpaces, rng: np.random.Generator, *, is_cut: bool
) -> Target:
    """Fit φ inside the prior's `box`, of which a cut may be known to remove some unknown part.

    The `unseen` rows only judge the surrogate, and confirm edges other than the box's.
    """
    shape = _fit_shape(fitted, unseen, box.normals[: fitted.z.shape[1]], rng, is_cut=is_cut)
    draws = shape.mixture.draw(_DRAWS, rng).astype(np.float32)
    in_box = np.exp(shape.log_terms(draws)[1]) * box.contains(draws)

    # Reweighted to φ, the unseen rows lie as its draws do, except beyond a real edge.
    candidates = edge_candidates(fitted.z, box.normals)
    expected = in_box @ candidates.excludes(draws) / in_box.sum()
    ratios = scipy.special.softmax(sum(shape.log_terms(unseen.z)) - unseen.log_posterior)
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


def _fit_shape(
    rows: Rows, unseen: Rows, axes: Floats, rng: np.random.Generator, *, is_cut: bool
) -> _Shape:
    (n, d), size = rows.z.shape, rows.effective_size
    affordable = min(size / _SAMPLES_A_COMPONENT, 2 * size / n_coefficients(d))
    mixture = fit_mixture(
        rows.z,
        np.ones(n),
        n_components=int(np.clip(affordable, 1, _MOST_COMPONENTS)),
        rng=rng,
        steps=_MIXTURE_STEPS,
        effective_size=size,
    )
    surrogate = fit_surrogate(rows.z, rows.log_posterior, axes, rng)
    misfit = float(np.abs(surrogate(unseen.z) - unseen.log_posterior).mean())
    return _Shape(
        replace(mixture, covs=_narrowing(d, size, is_cut=is_cut) * mixture.covs),
        surrogate,
        balance=float(np.median(rows.log_posterior - mixture.log_pdf(rows.z))),
        floor=float(np.quantile(rows.log_posterior, min(_FADED_A_NAT * misfit, _MOST_FADED))),
    )


def _narrowing(d: int, effective_size: float, *, is_cut: bool) -> float:
    """The factor T on the components' covariances, which keeps them from crossing curved edges.

    It multiplies the mean square of φ / p by (T (2 − T))^(−d/2), so it is used as far as the chain
    can afford, and further when there is known to be a cut.
    """
    spare = effective_size / 250 if is_cut else (effective_size / 2000) ** 2
    return 1 - math.sqrt(1 - (1 + min(spare, _MOST_ADDED_VARIANCE)) ** (-2 / d))
