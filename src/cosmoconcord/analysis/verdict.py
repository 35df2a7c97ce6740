"""The verdict, by a rule fixed in advance, and the words that go with it."""

from collections.abc import Mapping

import numpy as np

from cosmoconcord.analysis.comparison import Verdict
from cosmoconcord.core.errors import listing
from cosmoconcord.core.posterior import Relation
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.measures.gaussianity import why_not_gaussian
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.linalg import mahalanobis_squared
from cosmoconcord.numerics.sigma import chi2_log_sf, sigma_from_log_p

READ_THE_CAUTIONS = " Do not quote this before reading the cautions on the inputs."
_GRADES = ((2.0, "agree"), (3.0, "are in mild tension"), (5.0, "are in tension"))
_WORTH_EXPLAINING = 0.7  # σ between a measure and the verdict
_FULL_SPACE = "it uses the likelihoods, and counts only the dimensions that both data constrain"
_WHY_DIFFERENT = {
    "surprise": "it weighs most the directions in which the second run is the wider one",
    "suspiciousness": _FULL_SPACE,
    "evidence_ratio": _FULL_SPACE,
    "q_dmap": _FULL_SPACE,
    "q_udm": "it counts only the directions in which the update adds precision, and each equally",
    "q_dm": "it allows for the pull of the prior that both runs share",
    "verde_t": "it takes a χ² distribution for granted, which holds only for Gaussians",
    "best_fit_percentile": "it weighs most the directions that the added data constrain best",
}


def deciding_measure(relation: Relation, *, is_correlated: bool) -> str:
    """The parameter shift for independent runs; otherwise the Surprise."""
    return "parameter_shift" if relation == "independent" and not is_correlated else "surprise"


def verdict_from(result: Result | None) -> Verdict | None:
    if not isinstance(result, Tension) or result.sigma is None or result.p_value is None:
        return None
    return Verdict(result.kind, result.sigma, result.p_value, result.is_bound)


def grade(sigma: float) -> str:
    """How two data sets stand at this significance, as the end of a sentence."""
    return next((words for limit, words in _GRADES if sigma < limit), "are in strong tension")


def headline(pair: Pair, result: Result | None, why_absent: str) -> str:
    """One sentence: how many σ, and which parameters drive it; or why there is no verdict."""
    both = f"{pair.a.label} and {pair.b.label}"
    if not isinstance(result, Tension):
        return f"No verdict on {both}: {why_absent}"
    if result.sigma is None:
        return f"No verdict on {both}: {result.significance.reason}"
    drivers = getattr(result, "drivers", ())
    is_tension = result.sigma.value >= _GRADES[0][0]
    state = grade(result.sigma.value) if is_tension or not result.is_bound else "differ"
    role = "driven by" if is_tension else "the difference is mostly in"
    where = (
        f"{',' if is_tension else ';'} {role} {listing(drivers)}"
        if drivers and result.sigma.value > 0.1
        else ""
    )
    if len(pair.names) == 1:
        where = f" in {pair.names[0]}"
    size = result.significance.sigma_text
    return f"{both} {state}: {size}{where}." + READ_THE_CAUTIONS * bool(pair.cautions)


def disagreements(
    pair: Pair, verdict: Verdict | None, measures: Mapping[str, Result]
) -> tuple[str, ...]:
    """A sentence for each number that a reader could set against the verdict."""
    if verdict is None or verdict.is_bound:
        return ()
    sentences = []
    for kind, result in measures.items():
        sigma = result.sigma if isinstance(result, Tension) and not result.is_bound else None
        if sigma and kind in _WHY_DIFFERENT and _differs(sigma.value, verdict, sigma.error):
            sentences.append(
                f"{result.title.split(', ')[-1]} gives {sigma.value:.1f}σ: {_WHY_DIFFERENT[kind]}."
            )
    if verdict.measure == "parameter_shift" and (fault := why_not_gaussian(pair)):
        chi2 = mahalanobis_squared(pair.b.mean - pair.a.mean, pair.a.cov + pair.b.cov)
        if _differs(float(sigma_from_log_p(chi2_log_sf(chi2, len(pair.names)))), verdict, None):
            sentences.append(
                f"Formulas that use only means and covariances give a different answer, which is "
                f"wrong here: {fault}."
            )
    return tuple(sentences)


def _differs(sigma: float, verdict: Verdict, error: float | None) -> bool:
    noise = np.hypot(error or 0, verdict.sigma.error or 0)
    gap = abs(sigma - verdict.sigma.value)
    return bool(gap > max(_WORTH_EXPLAINING, noise) and max(sigma, verdict.sigma.value) > 1.5)
