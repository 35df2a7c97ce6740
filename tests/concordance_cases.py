"""Simulated experiments for calibration: a truth from the prior, two data sets, and exact chains.

Each likelihood is a Gaussian mixture in the parameters and the prior is Gaussian, so every
posterior is known in closed form and no sampler's faults enter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapes
from scipy import special, stats
from synthetic import correlated_normals, names_for

import cosmoconcord as cc
from cosmoconcord.numerics.mixture import Mixture

INJECTED_SHIFT = 4.0  # in widths of the difference of the two likelihoods


@dataclass(frozen=True)
class Family:
    d: int
    shape: Callable = shapes.gaussian  # of the first likelihood; the second is Gaussian
    second_width: float = 0.7
    prior_width: float = 100.0
    autocorrelation: float = 0.0
    has_edge: bool = False  # the prior cuts off x0 < 0; only for Gaussian likelihoods
    rows: int = 8000

    @property
    def is_gaussian(self):
        return self.shape is shapes.gaussian and not self.has_edge


FAMILIES = {
    "1 parameter": Family(1),
    "3 parameters": Family(3),
    "10 parameters": Family(10),
    "narrow prior, 3": Family(3, prior_width=1.2),
    "autocorrelated, 3": Family(3, autocorrelation=0.9),
    "weak update, 3": Family(3, second_width=4),
    "prior edge, 2": Family(2, prior_width=2, has_edge=True),
    "curved, 2": Family(2, shapes.banana),
    "curved, autocorrelated, 4": Family(4, shapes.power_law, autocorrelation=0.6, rows=12_000),
    "heavy tails, 2": Family(2, shapes.heavy_tails),
    "two modes, 2": Family(2, shapes.two_modes),
}


def times_gaussian(mixture, mean, cov):
    total = mixture.covs + cov
    offsets = mean - mixture.means
    pulls = np.linalg.solve(total, offsets[..., None])
    log_overlap = -(np.einsum("ki,ki->k", offsets, pulls[..., 0]) + np.linalg.slogdet(total)[1]) / 2
    covs = mixture.covs @ np.linalg.solve(total, np.broadcast_to(cov, total.shape))
    weights = np.maximum(special.softmax(np.log(mixture.weights) + log_overlap), 1e-300)
    means = mixture.means + (mixture.covs @ pulls)[..., 0]
    return Mixture(weights, means, (covs + covs.swapaxes(1, 2)) / 2)


def likelihoods(family, rng, shift=0.0):
    """Two measurements of one truth, the second displaced by a systematic `shift`."""
    truth = rng.normal(0, family.prior_width, family.d)
    truth[0] = abs(truth[0]) if family.has_edge else truth[0]
    turn = np.linalg.qr(rng.normal(size=(family.d, family.d)))[0]
    first, second = family.shape(family.d), shapes.gaussian(family.d, family.second_width)
    second = replace(second, covs=turn @ second.covs @ turn.T)
    direction = rng.normal(size=family.d)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(first.draw(2000, rng).T)) + second.covs[0])
    systematic = shift * root @ direction / np.linalg.norm(direction)
    return tuple(
        replace(shape, means=shape.means + centre - shape.draw(1, rng))
        for shape, centre in ((first, truth), (second, truth + systematic))
    )


def _draw(posterior, family, rng):
    if not family.has_edge:
        return shapes.draw(posterior, family.rows, rng, family.autocorrelation)
    mean, root = posterior.means[0], np.linalg.cholesky(posterior.covs[0])
    unit = correlated_normals(family.rows, family.d, rng, family.autocorrelation)
    unit[:, 0] = -special.ndtri(special.ndtr(-unit[:, 0]) * special.ndtr(mean[0] / root[0, 0]))
    return mean + unit @ root.T


def chain_of(parts, family, rng, label):
    """A chain of the posterior of one or both likelihoods."""
    names, width = names_for(family.d), family.prior_width
    posterior = times_gaussian(parts[0], np.zeros(family.d), width**2 * np.eye(family.d))
    for part in parts[1:]:
        posterior = times_gaussian(posterior, part.means[0], part.covs[0])
    x = _draw(posterior, family, rng)
    lows = {name: 0.0 if family.has_edge and name == "x0" else -np.inf for name in names}
    priors = {n: cc.ParameterPrior("gaussian", low, scale=width) for n, low in lows.items()}
    return cc.Chain(
        x,
        names=names,
        log_likelihood=sum(part.log_pdf(x) for part in parts),
        log_prior=stats.norm.logpdf(x, 0, width).sum(axis=1) + np.log(2) * family.has_edge,
        bounds={name: (low, None) for name, low in lows.items()},
        prior=cc.Prior(priors),
        label=label,
    )


def all_measures(family, parts, rng, base=0):
    """{measure: its significance} by default settings; the update starts from run `base`."""
    a, b, joint = (
        chain_of(chosen, family, rng, label)
        for label, chosen in {"a": parts[:1], "b": parts[1:], "joint": parts}.items()
    )
    kinds = ["parameter_shift", "surprise", "suspiciousness", "verde_t", "q_dm", "q_udm", "q_dmap"]
    separate = cc.compare(a, b, joint=joint, only=[*kinds, "best_fit_percentile"], rng=rng)
    update = cc.compare((a, b)[base], joint, relation="update", only=["surprise"], rng=rng)
    found = {**separate.measures, "update": update.measures["surprise"]}
    return {kind: result.significance for kind, result in found.items()}
