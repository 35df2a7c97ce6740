"""R without a joint run: ∫ p_a p_b / π over the parameters that two runs share."""

import math
from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.measures.densities import difference_of
from cosmoconcord.measures.effective_parameters import stated_prior
from cosmoconcord.measures.evidence_likelihoods import LikelihoodMoments
from cosmoconcord.measures.evidence_shared_prior import shared_prior
from cosmoconcord.measures.moment_stacks import Moments, stacked_moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.q_dm import is_gaussian_prior
from cosmoconcord.measures.verde_t import check_within_reach
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.convolution import variant_error
from cosmoconcord.numerics.linalg import (
    apply,
    inverse,
    log_det,
    mahalanobis_squared,
    transpose,
)

_INTEGRATION_ERROR = 0.03  # of the importance sum over the overlap


@dataclass(frozen=True, eq=False)
class _Quadratic:
    """Stacks of −½ (x − centre)ᵀ precision (x − centre): a log density, but for a constant."""

    centre: Floats
    precision: Floats

    def average(self, over: Moments) -> Floats:
        offset = over.mean - self.centre
        second = over.cov + offset[:, :, None] * offset[:, None, :]
        return np.asarray(-0.5 * (self.precision * second).sum(axis=(1, 2)))


def fitted_log_r(pair: Pair) -> Estimate:
    """ln R from the fitted densities."""
    check_within_reach(pair)
    prior = shared_prior(pair)

    def log_inverse_prior(x: Floats) -> Floats:
        log_prior = prior.log_pdf(x)
        return np.where(np.isfinite(log_prior), -log_prior, -np.inf)

    variants = difference_of(pair).log_overlaps(log_inverse_prior, pair.rng("evidence ratio"))
    if not np.isfinite(variants).all():
        raise _outside_prior(pair)
    narrower = min(pair.a, pair.b, key=lambda run: float(log_det(run.cov)))
    prior_error = prior.error_at(narrower.mean)
    return Estimate(
        variants[0], math.hypot(variant_error(variants), prior_error, _INTEGRATION_ERROR)
    )


def gaussian_log_r(pair: Pair) -> tuple[Estimate, LikelihoodMoments]:
    """ln R of Gaussian posteriors, and how ⟨ln L⟩ and d would change in their joint run.

    The prior is taken as Gaussian where it is, and otherwise as constant across the overlap.
    """
    a, b = stacked_moments(pair)
    prior = _gaussian_part(pair)
    peak_a, peak_b = (_Quadratic(run.mean, inverse(run.cov)) for run in (a, b))
    joint = _product(pair, peak_a, peak_b, prior)

    # R = p_a p_b / (π p_joint) at every point, so take the joint mean.
    log_r = _log_normal(joint.mean, a) + _log_normal(joint.mean, b) - _log_normal(joint.mean, joint)
    prior_error = 0.0
    if pair.prior is not None and prior.precision.any():
        log_prior = _log_normal(joint.mean, Moments.of(pair.prior, replicated=pair.has_chain))
    else:
        density = shared_prior(pair)
        log_prior, prior_error = density.log_pdf(joint.mean), density.error_at(joint.mean[0])
    if not np.isfinite(log_prior[0]):
        raise _outside_prior(pair)
    log_r -= np.where(np.isfinite(log_prior), log_prior, log_prior[0])
    error = math.hypot(log_r.std(), prior_error)

    log_s = sum(
        peak.average(joint) - peak.average(run) - prior.average(joint) + prior.average(run)
        for peak, run in ((peak_a, a), (peak_b, b))
    )
    dimension = _dimension(joint, prior) - _dimension(a, prior) - _dimension(b, prior)
    change = np.column_stack([log_s, dimension])
    return Estimate(log_r[0], error or None), LikelihoodMoments(change[0], change)


def _gaussian_part(pair: Pair) -> _Quadratic:
    """The prior's curvature, which is zero along parameters whose prior is not Gaussian."""
    centre, curvature = np.zeros((2, len(pair.names)))
    if pair.prior is None:
        for i, name in enumerate(pair.names):
            if (prior := stated_prior(pair.a, name)) and prior.shape == "gaussian":
                centre[i], curvature[i] = prior.loc, prior.scale**-2
    elif is_gaussian_prior(pair.prior):
        moments = Moments.of(pair.prior, replicated=pair.has_chain)
        return _Quadratic(moments.mean, inverse(moments.cov))
    return _Quadratic(centre[None], np.diag(curvature)[None])


def _product(pair: Pair, a: _Quadratic, b: _Quadratic, prior: _Quadratic) -> Moments:
    """The moments of p_a p_b / π."""
    precision = a.precision + b.precision - prior.precision
    scale = np.sqrt(np.diag(a.precision[0] + b.precision[0]))
    if np.linalg.eigvalsh(precision / np.outer(scale, scale)).min() <= 0:
        raise NotApplicable(
            f"{pair.a.label} and {pair.b.label} are wider than the prior, so they did not come "
            "from it. Give the prior that both runs used."
        )
    pull = apply(b.precision, b.centre - a.centre) - apply(prior.precision, prior.centre - a.centre)
    cov = inverse(precision)
    return Moments(a.centre + apply(cov, pull), cov)


def _dimension(run: Moments, prior: _Quadratic) -> Floats:
    """2 Var(ln L), where ln L = ln p − ln π."""
    gain = np.eye(run.mean.shape[1]) - run.cov @ prior.precision
    slope = apply(prior.precision, run.mean - prior.centre)
    spread = (gain * transpose(gain)).sum(axis=(1, 2))
    return np.asarray(spread + 2 * (slope * apply(run.cov, slope)).sum(axis=1))


def _outside_prior(pair: Pair) -> NotApplicable:
    return NotApplicable(
        f"{pair.a.label} and {pair.b.label} overlap only outside the prior, so R has no value. "
        "Give the prior that both runs used."
    )


def _log_normal(x: Floats, moments: Moments) -> Floats:
    distance = mahalanobis_squared(x - moments.mean, moments.cov)
    return -0.5 * (distance + log_det(2 * np.pi * moments.cov))
