"""How much a run says about one parameter, beyond what its prior said."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.numerics.arrays import Floats

LEAST_INFORMATION = 0.1  # nats
_BINS = 12
_MOST_ROWS = 40_000
_MOST_CROSS_TERMS = 45
_SMALLEST_MASS = 1e-12


def chances_unconstrained(
    runs: Sequence[Marginal], prior: Marginal | None
) -> dict[str, tuple[float, str]]:
    """{parameter: (the chance, given their noise, that a run says nothing about it, that run)}.

    Such a parameter could only dilute a tension.
    """
    found: dict[str, tuple[float, str]] = {}
    for run in (run for run in runs if not run.is_exact):
        noise = math.sqrt(2 * LEAST_INFORMATION / run.effective_size)
        for name in run.names:
            gain = information_gain(run, name, prior, LEAST_INFORMATION + 4 * noise)
            chance = math.erfc((gain - LEAST_INFORMATION) / (noise * math.sqrt(2))) / 2
            found[name] = max(found.get(name, (0.0, "")), (chance, run.label))
    return found


def information_gain(run: Marginal, name: str, prior: Marginal | None, enough: float) -> float:
    """The marginal's relative entropy to the prior plus its mutual information with the others.

    Both are in nats, with the bias of a finite chain removed. The answer is infinite when the prior
    is unknown, and may stop short once it is past `enough`.
    """
    index = run.names.index(name)
    x = run.x[:, index]
    edges = _quantile_edges(x, run.weights)
    if prior is not None:
        expected = _binned(prior, index, edges)
    elif run.chain.prior.is_normalizable((name,)) and not run.periods[index]:
        expected = _prior_masses(run.chain.prior.parameters[name], edges)
    else:
        return np.inf
    found = _binned(run, index, edges)
    ratio = np.maximum(found, _SMALLEST_MASS) / np.maximum(expected, _SMALLEST_MASS)
    gain = float(found @ np.log(ratio)) - (_BINS - 1) / (2 * run.effective_size)
    return gain if gain > enough else max(gain, 0) + _mutual_information(run, index)


def _binned(run: Marginal, index: int, edges: Floats) -> Floats:
    return np.bincount(np.searchsorted(edges, run.x[:, index]), run.weights, _BINS).astype(float)


def _quantile_edges(x: Floats, weights: Floats) -> Floats:
    order = np.argsort(x)
    positions = np.searchsorted(np.cumsum(weights[order]), np.arange(1, _BINS) / _BINS)
    return x[order[np.minimum(positions, len(x) - 1)]]


def _prior_masses(prior: ParameterPrior, edges: Floats) -> Floats:
    grid, masses = prior.on_grid()
    cumulative = np.concatenate([[0], np.cumsum(masses)])
    return np.asarray(np.diff(np.interp([-np.inf, *edges, np.inf], grid, cumulative)))


def _mutual_information(run: Marginal, index: int) -> float:
    """From how well a quadratic in the other parameters predicts this one, or its square."""
    if len(run.names) == 1:
        return 0.0
    thin = slice(None, None, -(-len(run.x) // _MOST_ROWS))
    z = (run.x[thin] - run.mean) / np.sqrt(np.diag(run.cov))
    root = np.sqrt(run.weights[thin] / run.weights[thin].sum())[:, None]
    others = list(np.delete(z, index, axis=1).T)
    products = list(itertools.combinations_with_replacement(others, 2))
    if len(products) > _MOST_CROSS_TERMS:
        products = [(column, column) for column in others]
    design = root * np.column_stack([np.ones(len(z)), *others, *(u * v for u, v in products)])
    targets = root * np.column_stack([z[:, index], z[:, index] ** 2])
    targets -= root * (root.T @ targets)
    coefficients = np.linalg.lstsq(design.T @ design, design.T @ targets)[0]
    unexplained = ((targets - design @ coefficients) ** 2).sum(axis=0) / (targets**2).sum(axis=0)
    bias = (design.shape[1] - 1) / (2 * min(run.effective_size, len(z)))
    return max(float(-np.log(max(unexplained.min(), _SMALLEST_MASS)) / 2 - bias), 0.0)
