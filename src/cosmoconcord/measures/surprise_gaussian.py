"""The Surprise from means and covariances, for each way in which two runs can be related."""

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import BITS_A_NAT, Estimate, Significance
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.core.posterior import Relation
from cosmoconcord.measures.directions import (
    Direction,
    describe,
    largest_direction,
    shift_drivers,
    split_surprise,
    standardize,
)
from cosmoconcord.measures.moment_stacks import Moments, stacked_moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise_null import (
    Null,
    SurpriseTerms,
    common_prior_null,
    independent_null,
    noise_floor,
    update_null,
)
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.measures.surprise_tails import Tails, exact_tails, noisy_tails
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import whitener

_LARGEST_WIDENING = 0.15  # of the first posterior's variance, in a real update of a near Gaussian


def gaussian_surprise(pair: Pair, relation: Relation, cross_cov: Floats | None = None) -> Surprise:
    """The paper's formula, whatever the shapes of the posteriors."""
    return _of_update(pair) if relation == "update" else _by_formula(pair, relation, cross_cov)


@once
def _of_update(pair: Pair) -> Surprise:
    """Q_UDM and the best-fit percentile ask for it too."""
    return _by_formula(pair, "update", None)


def _by_formula(pair: Pair, relation: Relation, cross_cov: Floats | None) -> Surprise:
    a, b = stacked_moments(pair)
    if relation == "update":
        case, null = "update", update_null(a, b)
    elif cross_cov is not None:
        case, null = "correlated", independent_null(a, b, cross_cov)
    elif pair.prior is not None:
        prior = Moments.of(pair.prior, replicated=pair.has_chain)
        case, null = "common prior", common_prior_null(a, b, prior)
    else:
        case, null = "independent", independent_null(a, b)
    terms = SurpriseTerms.of(a, b, null)
    frame = standardize(a.mean[0], a.cov[0], pair.names)
    second_moment = null.cov[0] + np.outer(null.mean[0], null.mean[0])
    directions = split_surprise(frame, pair.names, b.mean[0], b.cov[0], second_moment)
    if case == "independent":
        tails = exact_tails(terms)
    elif reason := _why_no_null(pair, case, terms, null.whitened(whitener(a.cov[0]))):
        tails = Tails(Significance.declined(reason))
    elif pair.has_chain:
        tails = noisy_tails(terms, null, a.cov, a.mean_noise + b.mean_noise)
    else:
        tails = exact_tails(terms)
    return surprise_from_terms(pair, "gaussian", case, terms, tails, directions)


def surprise_from_terms(
    pair: Pair,
    method: str,
    case: str,
    terms: SurpriseTerms,
    tails: Tails,
    directions: tuple[Direction, ...],
) -> Surprise:
    """The result, in bits."""
    return Surprise(
        significance=tails.upper,
        notes=pair.cautions,
        method=method,
        case=case,
        labels=(pair.a.label, pair.b.label),
        parameters=pair.names,
        relative_entropy_bits=_bits(terms.relative_entropy),
        expected_bits=_bits(terms.relative_entropy - terms.surprise),
        surprise_bits=_bits(terms.surprise),
        scatter_bits=_bits(terms.scatter),
        log_p_lower=tails.log_lower,
        distribution=tails.distribution,
        directions=directions,
        drivers=shift_drivers(pair.b.mean - pair.a.mean, pair.a.cov, pair.names)
        if method == "gaussian"
        else largest_direction(directions).leading_parameters,
        explanation=describe(directions, pair.a.label, pair.b.label),
    )


def _bits(nats: Floats) -> Estimate:
    return Estimate.from_replicates(nats[0], nats).scaled(BITS_A_NAT)


def _widening(run: Marginal, prior: Marginal) -> float:
    """The most by which a run's variance clearly exceeds the prior's, as a share of that."""
    white = whitener(prior.cov)
    noise = np.sqrt(2 * len(run.names) * (1 / run.effective_size + 1 / prior.effective_size))
    return float(np.linalg.eigvalsh(white @ run.cov @ white.T)[-1] - 1 - 3 * noise)


def _why_no_null(pair: Pair, case: str, terms: SurpriseTerms, null: Null) -> str | None:
    """Why the null covariance, which may be a difference, predicts no distribution of shifts."""
    first, second = pair.a.label, pair.b.label
    weights = np.linalg.eigvalsh(null.cov[0])
    noise = noise_floor(pair.marginals, null.cov)
    if weights[0] < -max(_LARGEST_WIDENING, 2 * noise):
        if case == "correlated":
            raise InputError(
                f"The cross-covariance is too large for {first} and {second}: their difference "
                "would have a negative variance. Check its units and the order of its parameters."
            )
        return (
            f"{second} is wider than {first} along one direction, so it is not a Gaussian update "
            "of it. Give the earlier run first, or use --relation independent."
        )
    if pair.prior is not None and case == "common prior":
        for run in (pair.a, pair.b):
            if _widening(run, pair.prior) > _LARGEST_WIDENING:
                return (
                    f"{run.label} is wider than the prior, which no Gaussian posterior can be. "
                    "Check the prior, or leave it out."
                )
    if weights[-1] > noise:
        return None
    gain = {
        "update": f"{second} adds no measurable precision to {first}",
        "common prior": f"{second} adds no measurable precision to the prior",
        "correlated": f"the errors of {first} and {second} are the same errors",
    }[case]
    return (
        f"{gain} in these parameters, so no shift can be calibrated (the means are "
        f"{np.sqrt(terms.statistic[0]):.2g} standard deviations apart). Choose parameters that "
        "the new data constrain."
    )
