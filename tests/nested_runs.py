"""Perfect nested sampling of a unit Gaussian likelihood in a ball, with its exact statistics."""

import numpy as np
from scipy import special

import cosmoconcord as cc
from cosmoconcord.core.run import DeadPoints, Run
from cosmoconcord.numerics.nested import log_weights

RADIUS = 12.0


def dead_points(d, n_live, rng, depth=None):
    """ln L and births. Each live point starts a thread whose volumes shrink by uniform factors."""
    depth = depth or d * np.log(RADIUS) + 6
    log_volume = -np.cumsum(rng.exponential(size=(n_live, int(2 * depth + 20))), axis=1)
    log_likelihood = -0.5 * RADIUS**2 * np.exp(2 * log_volume / d)
    start = np.zeros((n_live, 1))
    was_drawn = np.hstack([start, log_volume[:, :-1]]) > -depth
    birth = np.hstack([start - np.inf, log_likelihood[:, :-1]])
    return log_likelihood[was_drawn], birth[was_drawn]


def exact_statistics(d):
    """ln Z, D_KL, ⟨ln L⟩ and the dimensionality."""
    log_z = d / 2 * np.log(2 / RADIUS**2) + special.gammaln(d / 2 + 1)
    return np.array([log_z, -d / 2 - log_z, -d / 2, d])


def nested_chain(d, n_live, rng, **run):
    log_likelihood, birth = dead_points(d, n_live, rng)
    direction = rng.normal(size=(len(birth), d))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    log_ball = d / 2 * np.log(np.pi * RADIUS**2) - special.gammaln(d / 2 + 1)
    return cc.Chain(
        direction * np.sqrt(-2 * log_likelihood)[:, None],
        names=[f"x{i}" for i in range(d)],
        weights=np.exp(log_weights(log_likelihood, birth)),
        log_likelihood=log_likelihood,
        log_prior=np.full(len(birth), -log_ball),
        run=Run(
            **{"dead_points": DeadPoints(log_likelihood, birth), **run},
            sampling="nested",
            n_live=n_live,
        ),
    )
