"""Tails of quadratic forms in high precision, by routes that invert no generating function."""

import mpmath as mp
import numpy as np


def paired_sf(weights):
    """x → P(Σ w χ²₂ > x) for distinct weights: a sum of exponentials, by partial fractions."""
    w = [mp.mpf(float(weight)) for weight in weights]
    terms = [(own, mp.fprod(own / (own - other) for other in w if other != own)) for own in w]

    def sf(x):
        outer = mp.fsum(c * mp.exp(-x / (2 * own)) for own, c in terms if (own > 0) == (x >= 0))
        return outer if x >= 0 else 1 - outer

    return sf


def single_sf(weight, noncentrality):
    """x → P(w (z + δ)² > x)."""
    delta = mp.sqrt(noncentrality)

    def sf(x):
        root = mp.sqrt(max(x / weight, 0))
        if weight > 0:
            return mp.ncdf(delta - root) + mp.ncdf(-delta - root)
        return mp.ncdf(root - delta) - mp.ncdf(-root - delta)

    return sf


def convolved_log_sf(sf, weight, noncentrality, x):
    """ln P(Y + w (z + δ)² > x), from the tail `sf` of Y, by quadrature over z."""
    delta, x = mp.sqrt(noncentrality), mp.mpf(float(x))

    def integrand(z):
        return mp.npdf(z) * sf(x - weight * (z + delta) ** 2)

    edges = set(map(mp.mpf, range(-42, 43, 3)))
    if x / weight >= 0:  # panels shrink towards the kinks, where Y = 0
        steps = [0, *(side * mp.mpf(4) ** -k for k in range(14) for side in (1, -1))]
        kinks = [side * mp.sqrt(x / weight) - delta for side in (1, -1)]
        edges |= {kink + step for kink in kinks for step in steps if abs(kink) < 42}
    scale = max(map(integrand, edges))
    return float(mp.log(mp.quad(lambda z: integrand(z) / scale, sorted(edges)) * scale))


def series_log_tails(weights, noncentrality, x, terms=400):
    """ln sf and ln cdf for positive weights, as Ruben's (1962) mixture of central χ²."""
    w, shifts = ([mp.mpf(float(v)) for v in array] for array in (weights, noncentrality))
    beta, both = min(w), list(zip(w, shifts, strict=True))
    g = [
        mp.fsum((1 - beta / v) ** k * (1 - beta / v + (k + 1) * s * beta / v) for v, s in both)
        for k in range(terms)
    ]
    mixture = [mp.fprod(mp.sqrt(beta / v) * mp.exp(-s / 2) for v, s in both)]
    for k in range(1, terms):
        mixture.append(mp.fdot(g[:k], mixture[::-1]) / (2 * k))
    half, shapes = mp.mpf(float(x)) / (2 * beta), len(w) / 2 + np.arange(terms)
    return tuple(
        float(mp.log(mp.fdot(mixture, [mp.gammainc(a, *ends, regularized=True) for a in shapes])))
        for ends in ((half, mp.inf), (0, half))
    )
