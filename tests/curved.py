"""Posteriors with known evidences: maps of a unit Gaussian, and cuts through them."""

import numpy as np
from scipy import special
from synthetic import names_for

import cosmoconcord as cc

LOG_PEAK = -250.0
HALF_WIDTH = 400.0


def _bend(u, first, second, strength):
    u = u.copy()
    u[:, second] += strength * (u[:, first] ** 2 - 1)
    return u


def _every_pair(strength):
    return lambda u: _bend(u, slice(0, u.shape[1] // 2 * 2, 2), slice(1, None, 2), strength)


def _in_series(u):
    x = u.copy()
    for i in range(1, u.shape[1]):
        x[:, i] += 0.25 * (u[:, i - 1] ** 2 - 1)
    return x


def _log_normal(u):
    return np.exp(0.4 * u)


# name: (map from a unit Gaussian, ln of its Jacobian)
SHAPES = {
    "gaussian": (lambda u: u, lambda u: 0.0),
    "one bend": (lambda u: _bend(u, 0, 1, 2.0), lambda u: 0.0),
    "every pair bent": (_every_pair(0.5), lambda u: 0.0),
    "bends in series": (_in_series, lambda u: 0.0),
    "skewed": (_log_normal, lambda u: np.log(0.4 * _log_normal(u)).sum(axis=1)),
}


def metropolis_normals(n, d, rng, thin=1, cut=np.inf, walkers=8):
    """Random-walk Metropolis chains of a unit Gaussian whose first coordinate is below `cut`."""
    u = rng.normal(size=(walkers, d))
    u[:, 0] = special.ndtri(rng.random(walkers) * special.ndtr(cut))
    steps = rng.normal(0, 2.38 / np.sqrt(d), (n // walkers * thin, walkers, d))
    slack = 2 * rng.exponential(size=steps.shape[:2])
    for i in range(len(steps)):
        new = u + steps[i]
        accepted = ((new**2 - u**2).sum(axis=1) < slack[i]) & (new[:, 0] < cut)
        steps[i] = u = np.where(accepted[:, None], new, u)
    return steps[::thin].transpose(1, 0, 2).reshape(-1, d)


def curved_chain(shape, d, rng, n=20_000, thin=1, cut=np.inf):
    """A Metropolis chain on rotated axes in a wide box, and its exact ln Z."""
    transform, log_jacobian = SHAPES[shape]
    u = metropolis_normals(n, d, rng, thin, cut)
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    chain = cc.Chain(
        transform(u) @ rotation,
        names=names_for(d),
        log_likelihood=LOG_PEAK - (u**2).sum(axis=1) / 2 - log_jacobian(u),
        bounds=dict.fromkeys(names_for(d), (-HALF_WIDTH, HALF_WIDTH)),
    )
    volume = d * np.log(np.sqrt(2 * np.pi) / (2 * HALF_WIDTH)) + special.log_ndtr(cut)
    return chain, LOG_PEAK + volume
