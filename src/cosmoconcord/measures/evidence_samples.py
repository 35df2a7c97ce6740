"""ln Z from posterior samples alone: 1/Z = ⟨φ / (L π)⟩ for any normalized density φ.

Each half of the chain is averaged with a φ that was fitted to the other half.
"""

import math

import numpy as np

from cosmoconcord.core.diagnostics import check_enough_samples
from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.measures.evidence_likelihoods import with_likelihood
from cosmoconcord.measures.evidence_priors import normalized_log_prior
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.half_spaces import HalfSpaces
from cosmoconcord.numerics.harmonic_target import Rows, fit_target
from cosmoconcord.numerics.linalg import log_det, whitener
from cosmoconcord.numerics.quadratic_fit import evenly_weighted_rows
from cosmoconcord.numerics.threads import one_blas_thread

_SEGMENTS = 12  # dealt to the two halves in turn
_ROWS_FITTED = 8000
_CROSS_FITTING = 1.2  # the halves' errors are correlated, as each one's φ comes from the other
_UNSEEN_GAPS = 0.5  # n samples miss about d / n of a region, so φ may reach into a gap that large
_LARGEST_ERROR = 0.35  # beyond this a few rows carry the average, and it is biased


def log_posterior_of(posterior: Posterior) -> Floats:
    """ln(L π) of each row, or a refusal that says what the chain lacks."""
    chain = with_likelihood(posterior, "an evidence from samples")
    assert chain.log_likelihood is not None
    return np.asarray(normalized_log_prior(chain) + chain.log_likelihood)


@one_blas_thread()
def log_evidence_from_samples(marginal: Marginal) -> Estimate:
    """ln Z of a chain, given as its marginal in all the sampled parameters."""
    log_posterior = log_posterior_of(marginal.source)[marginal.rows]
    check_enough_samples(Marginal(marginal.source, marginal.names[:1]))
    gap_error = _UNSEEN_GAPS * len(marginal.names) / marginal.effective_size
    _check_precise_enough(marginal, gap_error)
    check_covariance(marginal.cov, marginal.names, marginal.label)
    level = float(marginal.weights @ log_posterior)
    log_posterior = log_posterior - level
    white = whitener(marginal.cov)
    z = (marginal.x - marginal.mean) @ white.T
    box = _whitened_box(marginal, white)

    segment = marginal.resampling.block * _SEGMENTS // marginal.resampling.n_blocks
    halves = [segment % 2 == half for half in (0, 1)]
    picks = [evenly_weighted_rows(marginal.weights * half, _ROWS_FITTED) for half in halves]
    rows = [Rows(z[pick], log_posterior[pick], marginal.effective_size / 2) for pick in picks]
    rng, is_cut = marginal.rng("evidence"), bool(marginal.chain.prior.extra)
    targets = [fit_target(rows[1 - i], rows[i], box, rng, is_cut=is_cut) for i in (0, 1)]
    log_ratios = -log_posterior
    for half, target in zip(halves, targets, strict=True):
        log_ratios[half] += target.log_pdf(z[half])

    ratios = np.exp(log_ratios - log_ratios.max())
    mean = float(marginal.weights @ ratios)
    error = math.hypot(
        _CROSS_FITTING * _sampling_error(marginal, ratios / mean, segment),
        *(target.draw_error / 2 for target in targets),
        sum(target.edge_error for target in targets) / 2,
        gap_error,
    )
    _check_precise_enough(marginal, error)
    log_inverse = math.log(mean) + log_ratios.max() - float(log_det(marginal.cov)) / 2
    return Estimate(level - log_inverse, error)


def _check_precise_enough(marginal: Marginal, error: float) -> None:
    if error > _LARGEST_ERROR:
        raise NotApplicable(
            f"{marginal.label}: its samples are too few for an evidence in {len(marginal.names)} "
            f"parameters of this shape (the error would be over {_LARGEST_ERROR}). Run a longer "
            "chain, or a nested sampler."
        )


def _whitened_box(marginal: Marginal, white: Floats) -> HalfSpaces:
    """The prior's bounds; a periodic parameter's are those of the turn that its samples are in."""
    turn = np.column_stack([marginal.x.min(axis=0), marginal.x.max(axis=0)])
    low, high = np.where(marginal.periods[:, None] > 0, turn, marginal.bounds).T - marginal.mean
    colour = np.linalg.inv(white)
    return HalfSpaces(np.vstack([-colour, colour]), np.concatenate([-low, high]))


def _sampling_error(marginal: Marginal, ratios: Floats, segment: Ints) -> float:
    """The larger of the scatters of blocks and of segments, which also see slow drifts."""
    by_segment = np.bincount(segment, marginal.weights * (ratios - 1))
    coarse = np.linalg.norm(by_segment) * math.sqrt(_SEGMENTS / (_SEGMENTS - 1))
    return max(float(marginal.resampling.means(ratios).std()), float(coarse))
