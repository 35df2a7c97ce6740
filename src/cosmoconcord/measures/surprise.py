"""The Surprise: choose the formula that the shapes of the posteriors allow."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.posterior import RELATIONS, Posterior, Relation
from cosmoconcord.core.validation import check_choice
from cosmoconcord.measures.cross_covariance import aligned_cross_covariance
from cosmoconcord.measures.gaussianity import (
    chance_gaussian,
    is_gaussian,
    why_not_gaussian,
    why_not_gaussian_update,
)
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise, with_rival
from cosmoconcord.measures.relative_entropy import relative_entropy_of
from cosmoconcord.measures.surprise_gaussian import gaussian_surprise
from cosmoconcord.measures.surprise_gaussianized import gaussianized_surprise
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed

METHODS = ("auto", "gaussian", "gaussianized")
NO_CALIBRATION = (
    "and two chains alone cannot calibrate such a pair. Compare separate runs of the two data "
    "sets (`compare A B`), or simulate from a model (`calibrate`)."
)


def surprise(
    a: Posterior,
    b: Posterior,
    *,
    relation: Relation,
    prior: Posterior | None = None,
    cross_cov: ArrayLike | None = None,
    params: Sequence[str] | None = None,
    method: str = "auto",
    rng: Seed = DEFAULT_SEED,
) -> Surprise:
    """The Surprise S = D − ⟨D⟩ in going from a to b (Seehars et al. 2016, eqs. 5-17).

    Parameters
    ----------
    relation : "update" if b's data include a's, or "independent" if the runs are separate
    prior : the prior that independent runs share, taken as Gaussian; by default it is wide
    cross_cov : the covariance between a's mean (rows) and b's (columns), for separate runs whose
        errors are correlated: an array in the order of `params`, or a file with a header of names
    params : the parameters to compare; by default the cosmological ones that both constrain
    method : "auto" uses the Gaussian formula where it is adequate, and otherwise "gaussianized",
        which applies it after a map that makes a Gaussian. "gaussian" forces the formula.
        Only separate runs can be Gaussianized: any other pair that is not Gaussian gets no σ.

    Examples
    --------
    >>> import cosmoconcord as cc
    >>> planck = cc.Gaussian([67.4], [[0.5**2]], names=["H0"])
    >>> ladder = cc.Gaussian([73.04], [[1.04**2]], names=["H0"])
    >>> round(cc.surprise(planck, ladder, relation="independent").sigma.value, 2)
    4.89
    """
    pair = prepare_pair(a, b, prior=prior, params=params, rng=rng)
    cross = aligned_cross_covariance(cross_cov, pair, relation, explicit_order=params is not None)
    return surprise_of(pair, relation, cross, method)


def surprise_of(
    pair: Pair, relation: Relation, cross_cov: Floats | None = None, method: str = "auto"
) -> Surprise:
    """`surprise` for a prepared pair."""
    return _surprise(
        pair if cross_cov is None else replace(pair, rivals=()), relation, cross_cov, method
    )


@with_choice_noise
def _surprise(pair: Pair, relation: Relation, cross_cov: Floats | None, method: str) -> Surprise:
    check_choice(relation, RELATIONS, "relation")
    check_choice(method, METHODS, "method")
    is_separate = relation == "independent" and cross_cov is None
    fault = why_not_gaussian(pair) if is_separate else why_not_gaussian_update(pair.a, pair.b)
    if method == "gaussianized" and is_separate:
        return _with_measured_entropy(gaussianized_surprise(pair), pair)
    result = gaussian_surprise(pair, relation, cross_cov)
    if method == "gaussian":
        warning = f"{fault}, so this forced Gaussian σ is not calibrated."
        return replace(result, notes=(*result.notes, warning)) if fault else result
    are_gaussian = is_gaussian(pair.a) and is_gaussian(pair.b)
    if is_separate:
        result = _of_separate_runs(pair, result, fault)
    elif fault and (result.sigma or not are_gaussian):
        result = _declined(result, f"{fault}, {NO_CALIBRATION}")
    return result if are_gaussian else _with_measured_entropy(result, pair)


def _of_separate_runs(pair: Pair, plain: Surprise, fault: str | None) -> Surprise:
    """The formula that the shapes call for. Near the limit, the other one widens the error."""
    if fault is None:
        return with_rival(plain, chance_gaussian(pair), lambda: gaussianized_surprise(pair))
    try:
        return with_rival(gaussianized_surprise(pair), chance_gaussian(pair), lambda: plain)
    except NotApplicable as refusal:
        return _declined(plain, f"{fault}. {refusal}")


def _declined(result: Surprise, reason: str) -> Surprise:
    significance = Significance.declined(reason)
    return replace(result, significance=significance, log_p_lower=None, distribution=None)


def _with_measured_entropy(result: Surprise, pair: Pair) -> Surprise:
    """The same Surprise, with D taken from the posteriors' own shapes, and ⟨D⟩ = D − S."""
    notes = result.notes
    if result.sigma is None:
        notes += ("The Surprise S has no calibration here, and is only a Gaussian approximation.",)
    try:
        measured = relative_entropy_of(pair)
    except NotApplicable:
        measured = None
    if measured is None or measured.is_bound:
        return replace(result, notes=(*notes, "The Surprise's D and ⟨D⟩ are approximations."))
    entropy, surprise = measured.relative_entropy_bits, result.surprise_bits
    error = math.hypot(entropy.error or 0, surprise.error or 0)
    expected = Estimate(entropy.value - surprise.value, error or None)
    return replace(result, relative_entropy_bits=entropy, expected_bits=expected, notes=notes)
