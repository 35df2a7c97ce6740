"""Chains with known answers."""

import numpy as np
from scipy.signal import lfilter

import cosmoconcord as cc


def names_for(d):
    return [f"x{i}" for i in range(d)]


def random_covariance(d, rng):
    factor = rng.normal(size=(d, d + 3))
    return factor @ factor.T / (d + 3)


def correlated_normals(n, d, rng, autocorrelation=0.0):
    """Unit normal rows whose neighbours have this correlation."""
    noise = rng.normal(size=(n, d))
    noise[1:] *= np.sqrt(1 - autocorrelation**2)
    return lfilter([1.0], [1.0, -autocorrelation], noise, axis=0)


def gaussian_chain(mean, cov, n, rng, autocorrelation=0.0, **options):
    mean = np.atleast_1d(mean)
    unit = correlated_normals(n, len(mean), rng, autocorrelation)
    samples = mean + unit @ np.linalg.cholesky(np.atleast_2d(cov)).T
    return cc.Chain(samples, **{"names": names_for(len(mean)), **options})
