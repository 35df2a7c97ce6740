"""Models with answers that do not come from the simulation code."""

import numpy as np
from scipy import special, stats

from cosmoconcord.simulation.dataset import Dataset

BITS = 1 / np.log(2)


def box(d, half_width=5.0):
    return {f"x{i}": stats.uniform(-half_width, 2 * half_width) for i in range(d)}


def linear(data, matrix, cov, **options):
    return Dataset(data, cov, lambda theta: theta @ np.transpose(matrix), **options)


def measured(values, errors, function=lambda theta: theta, **options):
    """A data set with independent errors."""
    cov = np.diag(np.square(np.broadcast_to(errors, np.shape(values))))
    return Dataset(values, cov, function, **options)


def bent(theta):
    """Straightens a parabola in each pair of parameters."""
    straight = theta.copy()
    straight[:, 1::2] -= 0.5 * theta[:, ::2] ** 2
    return straight


def grid_surprise(first, second, axes, relation, n_mocks, rng):
    """D, and its values in mocks, in bits, by sums over a grid under a flat prior."""
    theta = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))

    def whitened(dataset):
        white = np.linalg.inv(np.linalg.cholesky(dataset.cov)).T
        return dataset.data @ white, dataset.predict(theta).reshape(len(theta), -1) @ white

    (y1, f1), (y2, f2) = whitened(first), whitened(second)
    log_p1 = special.log_softmax(-0.5 * ((f1 - y1) ** 2).sum(axis=1))
    truths = rng.choice(len(theta), n_mocks, p=np.exp(log_p1))
    mocks = np.vstack([y2, f2[truths] + rng.normal(size=(n_mocks, len(y2)))])
    base = log_p1 * (relation == "update") - 0.5 * (f2**2).sum(axis=1)
    values = []
    for y in mocks:
        log_p2 = base + f2 @ y
        near = np.flatnonzero(log_p2 > log_p2.max() - 25)
        log_p2 = special.log_softmax(log_p2[near])
        values.append(np.exp(log_p2) @ (log_p2 - log_p1[near]) * BITS)
    return values[0], np.array(values[1:])


def sigma_of(null, observed):
    return stats.norm.isf(((null >= observed).sum() + 1) / (len(null) + 1) / 2)
