"""Where a parameter shift lies: the parameters that drive it, and a map of it in those.

All of this is read off one Gaussian mixture for the difference, whose marginals are exact.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import mahalanobis_squared, standard_deviations
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.sigma import chi2_log_sf, sigma_from_log_p

_KEPT_SHARE = 0.85  # of the largest σ that any of the nested sets of parameters shows
_MOST_DRIVERS = 4
_ROWS = 500  # that give the typical density
_GRID = 64
_CONTOURS = (0.683, 0.954)
_TAIL = 1e-3  # left beyond each end of an axis
_MARGIN = 0.12


@dataclass(frozen=True, eq=False)
class DifferenceMap:
    """The density of θ_a − θ_b in the one or two leading parameters, on a grid that holds zero."""

    parameters: tuple[str, ...]
    axes: Floats  # (parameters, n)
    log_density: Floats  # (n,) or (n, n), indexed as the axes are; zero at the highest point
    log_density_at_zero: float
    contour_levels: tuple[float, ...]  # of log_density, around 68% and 95% of the mass


def own_shifts(difference: Mixture) -> Floats:
    """Each parameter's σ, from twice the chance that its difference has the rarer sign."""
    pulls = difference.means / standard_deviations(difference.covs)
    weights = difference.weights[:, None]
    sides = [
        scipy.special.logsumexp(scipy.special.log_ndtr(s * pulls), axis=0, b=weights)
        for s in (1, -1)
    ]
    return sigma_from_log_p(np.minimum(*sides) + np.log(2))


def rank_parameters(difference: Mixture, sample: Floats) -> tuple[list[int], int]:
    """The columns from most to least needed, and how many of them carry the tension.

    The parameter whose loss leaves the most tension is dropped, again and again.
    """
    kept = list(range(sample.shape[1]))
    dropped, sigmas = [], [_rough_sigma(difference, sample, kept)]
    while len(kept) > 1:
        left = [_rough_sigma(difference, sample, [i for i in kept if i != j]) for j in kept]
        dropped.append(kept.pop(int(np.argmax(left))))
        sigmas.append(max(left))
    needed = int(np.argmax(np.array(sigmas[::-1]) >= _KEPT_SHARE * max(sigmas))) + 1
    return kept + dropped[::-1], min(needed, _MOST_DRIVERS)


def map_difference(
    difference: Mixture, sample: Floats, columns: list[int], names: tuple[str, ...]
) -> DifferenceMap:
    marginal = _marginal(difference, columns)
    low, high = np.quantile(sample[:, columns], [_TAIL, 1 - _TAIL], axis=0)
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    axes = np.linspace(low - _MARGIN * (high - low), high + _MARGIN * (high - low), _GRID).T
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    heights = marginal.log_pdf(grid.reshape(-1, len(columns))).reshape(grid.shape[:-1])
    peak = heights.max()
    levels = np.quantile(marginal.log_pdf(sample[:, columns]), 1 - np.array(_CONTOURS))
    return DifferenceMap(
        parameters=tuple(names[i] for i in columns),
        axes=axes,
        log_density=(heights - peak).round(2),
        log_density_at_zero=float(marginal.log_pdf(np.zeros((1, len(columns))))[0] - peak),
        contour_levels=tuple((levels - peak).tolist()),
    )


def _marginal(difference: Mixture, columns: list[int]) -> Mixture:
    return difference.mapped(np.eye(difference.means.shape[1])[columns])


def _rough_sigma(difference: Mixture, sample: Floats, columns: list[int]) -> float:
    """The σ of a Gaussian whose density at zero is as far below its typical one."""
    marginal = _marginal(difference, columns)
    if len(marginal.weights) == 1:
        chi2 = mahalanobis_squared(marginal.means[0], marginal.covs[0])
    else:
        heights = marginal.log_pdf(np.vstack([np.zeros(len(columns)), sample[:_ROWS, columns]]))
        chi2 = len(columns) + 2 * (heights[1:].mean() - heights[0])
    return float(sigma_from_log_p(chi2_log_sf(chi2, len(columns))))
