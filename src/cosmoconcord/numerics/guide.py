"""A plain Gaussian mixture from which a fitted density can be sampled by importance."""

from dataclasses import replace

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.bends import least_gaussian_axes, whiten
from cosmoconcord.numerics.density import Density
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture

_ROWS = 2000  # at each temperature
_SIZE, _STEPS = 16, 15
_MOST_AXES = 8  # beyond, the rows could not pin the components down
_ROWS_FOR_AXES = 16_000
_WILD = 100.0  # in mean squared σ: a draw this far out must not set the scale
_HEAVY_DOF = 12
_HALOS = 4.0 ** np.arange(1, 6)  # the variances of a heavy-tailed guide's outer components
_HALO_WEIGHT = 0.25


def fit_guide(density: Density, rng: np.random.Generator) -> Mixture:
    """A mixture that follows the density and reaches well beyond it."""
    centre, white = density.frame.centre, density.frame.white
    d = len(centre)
    temperatures = np.geomspace(1, 1 + 12 / d**0.8, 3)  # the hottest has 4σ among its bulk

    def draws(n: int, temperature: float) -> Floats:
        return np.asarray((density.draw(n, rng, temperature) - centre) @ white.T)

    if density.is_gaussian:
        guide = _concentric(temperatures, d)
    else:
        z = np.vstack([draws(_ROWS, temperature) for temperature in temperatures])
        axes = np.eye(d) if d <= _MOST_AXES else _axes(draws(_ROWS_FOR_AXES, 1))
        guide = _fit_in_first_axes(z @ axes.T, rng).mapped(np.linalg.inv(axes))
    if density.dof < _HEAVY_DOF:
        halo = _concentric(_HALOS, d)
        guide = Mixture(
            np.concatenate([(1 - _HALO_WEIGHT) * guide.weights, _HALO_WEIGHT * halo.weights]),
            np.concatenate([guide.means, halo.means]),
            np.concatenate([guide.covs, halo.covs]),
        )
    guide = guide.mapped(np.linalg.inv(white))
    return replace(guide, means=guide.means + centre)


def _concentric(variances: Floats, d: int) -> Mixture:
    count = len(variances)
    covs = variances[:, None, None] * np.eye(d)
    return Mixture(np.full(count, 1 / count), np.zeros((count, d)), covs)


def _axes(z: Floats) -> Floats:
    share = np.full(len(z), 1 / len(z))
    _, white, unit = whiten(z.T, share)
    return least_gaussian_axes(unit, share) @ white


def _fit_in_first_axes(z: Floats, rng: np.random.Generator) -> Mixture:
    """A mixture in the first few columns of rows (n, d), and one Gaussian in any others."""
    weights = 1 / (1 + ((z**2).mean(axis=1) / _WILD) ** 2)
    first, whole = slice(_MOST_AXES), fit_mixture(z, weights, n_components=1, rng=rng)
    part = fit_mixture(z[:, first], weights, n_components=_SIZE, rng=rng, steps=_STEPS)
    means = np.repeat(whole.means, _SIZE, axis=0)
    covs = np.tile(np.diag(np.diag(whole.covs[0])), (_SIZE, 1, 1))
    means[:, first], covs[:, first, first] = part.means, part.covs
    return Mixture(part.weights, means, covs)
