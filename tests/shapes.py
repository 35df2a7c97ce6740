"""Posteriors that are not Gaussian, in pairs whose parameter shift is known exactly.

Each shape is by definition a fine mixture of many Gaussians, laid along a curve or over a range of
scales. So the density of a difference has a closed form, and no fit enters the answer.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import optimize, special, stats
from synthetic import correlated_normals, names_for

import cosmoconcord as cc
from cosmoconcord.numerics.mixture import Mixture


def _along_curve(d, weights, x, y, thickness):
    """Gaussians strung along (x, y), each as long as the gap to the next; other axes are plain."""
    means, covs = np.zeros((len(x), max(d, 2))), np.tile(np.eye(max(d, 2)), (len(x), 1, 1))
    means[:, 0], means[:, 1] = x, y
    step = np.gradient(means[:, :2], axis=0)
    covs[:, :2, :2] = 0.5 * step[:, :, None] * step[:, None, :] + np.diag(np.square(thickness))
    return Mixture(weights / weights.sum(), means[:, :d], covs[:, :d, :d])


_U = np.linspace(-6, 6, 97)
_BELL = np.exp(-(_U**2) / 2)


def gaussian(d, width=1.0):
    """A Gaussian whose axes are tilted against those of the other shapes."""
    root = np.eye(d) + 0.3 * np.random.default_rng(d).normal(size=(d, d)) / np.sqrt(d)
    return Mixture(np.ones(1), np.zeros((1, d)), width**2 * (root @ root.T)[None])


def banana(d):
    return _along_curve(d, _BELL, _U, 0.5 * _U**2, (0, 0.4))


def arc(d):
    """Part of a ring, which no polynomial follows."""
    return _along_curve(d, _BELL, 2.5 * np.sin(_U / 2.5), 2.5 - 2.5 * np.cos(_U / 2.5), (0.2, 0.2))


def power_law(d):
    """A skewed degeneracy like that of Ωm and σ8 in weak lensing."""
    x, y = 4 * np.exp(_U / 4) - 4, 8 * np.exp(-_U / 5) - 8
    return _along_curve(d, _BELL, x, y, (0.15, 0.15))


def edge(d):
    """A Gaussian cut through its peak."""
    x = np.concatenate([np.geomspace(1e-4, 0.25, 36)[:-1], np.arange(0.25, 6, 0.05)])
    return _along_curve(d, np.exp(-(x**2) / 2) * np.gradient(x), x, 0 * x, (0, 1))


def cliff(d):
    """A Gaussian that falls steeply on one side, but has no hard edge."""
    x = np.arange(0, 6, 0.05)
    return _along_curve(d, np.exp(-(x**2) / 2), x, 0 * x, (0.1, 1))


def heavy_tails(d, dof=5):
    """Student's t."""
    precision = np.geomspace(1e-5, 12, 40)
    weights = stats.gamma.pdf(precision, dof / 2, scale=2 / dof) * precision
    covs = np.eye(d) / precision[:, None, None]
    return Mixture(weights / weights.sum(), np.zeros((len(weights), d)), covs)


def two_modes(d):
    means = np.zeros((2, d))
    means[1, 0] = 6
    return Mixture(np.array([0.65, 0.35]), means, np.array([np.eye(d), gaussian(d, 0.7).covs[0]]))


# Each route starts in the first two axes at a point, and heads in a direction.
ROUTES = {
    "gaussian": (gaussian, (0, 0), (1, 1)),
    "inside a bend": (banana, (0, 0), (0, 1)),
    "outside a bend": (banana, (0, 0), (0.3, -1)),
    "along an arm": (banana, (1.6, 1.3), (1, 2.8)),
    "inside an arc": (arc, (0, 0), (0, 1)),
    "along an arc": (arc, (1.8, 0.8), (0.5, 1)),
    "off a power law": (power_law, (0, 0), (1, 1)),
    "along a power law": (power_law, (0, 0), (1, -0.8)),
    "beyond an edge": (edge, (0.5, 0), (-1, 0.2)),
    "away from an edge": (edge, (0.5, 0), (1, 0.5)),
    "over a cliff": (cliff, (0.5, 0), (-1, 0.2)),
    "heavy tails": (heavy_tails, (0, 0), (1, 1)),
    "beside two modes": (two_modes, (0, 0), (0.6, 1)),
    "beyond two modes": (two_modes, (6, 0), (1, 0.3)),
}


def _routes_on(name, curve, thickness):
    """Two routes for the curve u → (x, y): a chord along its arm, and one across it."""

    def shape(d):
        return _along_curve(d, _BELL, *curve(_U), thickness)

    return {
        f"along {name}": (shape, curve(1.5), np.subtract(curve(3.6), curve(1.5))),
        f"off {name}": (shape, curve(1.0), (-0.3, 1)),
    }


# Curves that a short chain cannot tell from a parabola.
NEAR_PARABOLAS = (
    _routes_on("a sine", lambda u: (u, 2 * np.sin(u / 1.5 + 0.6)), (0, 0.25))
    | _routes_on("a cubic", lambda u: (u, 0.3 * u**2 + 0.06 * u**3), (0, 0.35))
    | _routes_on("an exponential", lambda u: (u, 2 * np.exp(u / 2.5) - 2), (0, 0.3))
    | _routes_on("a hyperbola", lambda u: 3 * np.exp([u / 3.5, -u / 3.5]) - 3, (0.12, 0.12))
    | _routes_on("a vee", lambda u: (u, 1.5 * np.hypot(1, u)), (0, 0.3))
)
ALL_ROUTES = ROUTES | NEAR_PARABOLAS


def difference(a, b):
    """The density of a draw from a minus a draw from b."""
    d = a.means.shape[1]
    return Mixture(
        np.outer(a.weights, b.weights).ravel(),
        (a.means[:, None] - b.means).reshape(-1, d),
        (a.covs[:, None] + b.covs).reshape(-1, d, d),
    )


def draw(shape, n, rng, autocorrelation=0.0):
    """Rows of a stationary Markov chain."""
    unit = correlated_normals(n, shape.means.shape[1] + 1, rng, autocorrelation)
    k = np.searchsorted(np.cumsum(shape.weights)[:-1], special.ndtr(unit[:, 0]))
    return shape.means[k] + np.einsum("nij,nj->ni", np.linalg.cholesky(shape.covs)[k], unit[:, 1:])


@dataclass(frozen=True)
class ExactPair:
    """Two posteriors and the σ of their parameter shift."""

    a: Mixture
    b: Mixture
    sigma: float

    def chains(self, rng, n=20_000, autocorrelation=0.0):
        """A chain of each, in axes that are turned at random."""
        d = self.a.means.shape[1]
        turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
        return tuple(
            cc.Chain(draw(shape, n, rng, autocorrelation) @ turn, names=names_for(d), label=label)
            for label, shape in {"a": self.a, "b": self.b}.items()
        )

    def relative_entropy_bits(self):
        """D(b‖a), from enough draws to be exact to about 0.01 bit."""
        x = self.b.draw(100_000, np.random.default_rng(0))
        return np.mean(self.b.log_pdf(x) - self.a.log_pdf(x)) / np.log(2)


@cache
def exact_pair(route, d, sigma, width=0.5, partner=gaussian):
    """The route's shape against a partner of this width, moved along it to this tension."""
    shape, *line = ALL_ROUTES[route]
    start, heading = (np.pad(np.array(v, dtype=float), (0, d))[:d] for v in line)
    a, b, delta, levels, tail = _levels(shape, partner, d, width)
    level = np.interp(np.log(2) + special.log_ndtr(-sigma), tail, levels)
    points = start + np.geomspace(1e-3, 300, 400)[:, None] * heading
    values = delta.log_pdf(points)
    if values[0] < level:  # the route starts outside this contour, so go out to it from the peak
        points = np.array([delta.mode(), start])
        values = delta.log_pdf(points)
    inner, outer = points[np.argmax(values < level) - 1 :][:2]
    part = optimize.brentq(
        lambda t: delta.log_pdf((inner + t * (outer - inner))[None])[0] - level, 0, 1
    )
    return ExactPair(a, replace(b, means=b.means + inner + part * (outer - inner)), sigma)


def overlapping_pair(shape, d, width):
    """A shape and a narrower copy of it, centred a little off its peak. Its σ is not worked out."""
    a = shape(d)
    centre = a.means[a.weights.argmax()]
    means = centre + 0.3 * np.eye(d)[0] + width * (a.means - centre)
    return ExactPair(a, Mixture(a.weights, means, width**2 * a.covs), np.nan)


@cache
def _levels(shape, partner, d, width):
    """Both shapes, their difference, and ln of its mass below each of many levels."""
    a, b = shape(d), partner(d)
    b = Mixture(b.weights, width * b.means, width**2 * b.covs)
    delta = difference(a, b)
    flatter = np.concatenate([delta.weights, delta.weights**0.2 / (delta.weights**0.2).sum()])
    hot = delta.covs * (1 + 16 / d**0.8)
    wide = Mixture(flatter / 2, np.tile(delta.means, (2, 1)), np.concatenate([delta.covs, hot]))
    x = wide.draw(60_000, np.random.default_rng(0))
    levels = delta.log_pdf(x)
    order = np.argsort(levels)
    tail = np.logaddexp.accumulate((levels - wide.log_pdf(x))[order])
    return a, b, delta, levels[order], tail - tail[-1]
