"""The evidence ratio R = Z_AB / (Z_A Z_B), beside the value that agreement would give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import listing
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.evidence import evidence, signed_sum, why_no_evidence
from cosmoconcord.measures.evidence_likelihoods import check_joint
from cosmoconcord.measures.evidence_overlap import (
    fitted_log_r,
    gaussian_log_r,
)
from cosmoconcord.measures.evidence_priors import check_same_prior, cut_notes
from cosmoconcord.measures.evidence_shared_prior import check_prior_is_known
from cosmoconcord.measures.gaussianity import departure, is_gaussian, why_not_gaussian
from cosmoconcord.measures.pair import Pair, prepare_pair
from cosmoconcord.measures.suspiciousness import Suspiciousness, from_change, suspiciousness_of
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed

_SOURCES = {
    "evidences": "from three evidences",
    "gaussian": "from two Gaussian posteriors and their prior",
    "densities": "from two fitted densities and their prior",
}
_SLIGHT_DEPARTURE = 0.001  # nats
_UNCALIBRATED = (
    "R alone depends on the prior's width, and its calibration needs ln L for every sample of both "
    "runs and their joint run, or Gaussian posteriors. Use the parameter shift."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class EvidenceRatio(Tension):
    """ln R, and ⟨ln R⟩ = D_A + D_B − D_AB where the inputs give it, in nats."""

    kind: ClassVar[str] = "evidence_ratio"
    title: ClassVar[str] = "Evidence ratio R"
    how_to_read: ClassVar[str] = (
        "R is the odds that one set of parameters explains both data sets. It grows with the "
        "prior's width, so compare ln R with its expected value, not with zero."
    )
    references: ClassVar[tuple[str, ...]] = (
        "Marshall, Rajguru and Slosar 2006, arXiv:astro-ph/0412535",
        "Seehars et al. 2016, arXiv:1510.08483",
    )

    method: str
    log_r: Estimate
    expected_log_r: Estimate | None

    def rows(self) -> list[tuple[str, str]]:
        rows = [("ln R", f"{self.log_r}, {_SOURCES[self.method]}")]
        if self.expected_log_r is not None:
            rows.append(("expected ⟨ln R⟩", str(self.expected_log_r)))
        return [*rows, ("tension", str(self.significance))]


def evidence_ratio(
    a: Posterior,
    b: Posterior,
    *,
    joint: Posterior | None = None,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> EvidenceRatio:
    """R = Z_AB / (Z_A Z_B) for independent runs with the same prior (Marshall et al. 2006).

    It comes from three evidences where the runs and `joint` give them. Otherwise it is
    ∫ p_a p_b / π over `params`, with π from `prior` or else from the chains' own bounds and shapes.
    ln R − ⟨ln R⟩ is the suspiciousness ln S, so the two have the same p-value.
    """
    return evidence_ratio_of(prepare_pair(a, b, joint=joint, prior=prior, params=params, rng=rng))


def evidence_ratio_of(pair: Pair) -> EvidenceRatio:
    """`evidence_ratio` for a prepared pair."""
    parts = [run.chain for run in (pair.a, pair.b) if not run.is_exact]
    joint = pair.joint.chain if pair.joint and not pair.joint.is_exact and len(parts) == 2 else None
    check_same_prior(parts, joint)
    if joint is None:
        return _from_overlap(pair, parts, None)
    runs, calibration = [*parts, joint], None
    if all(run.log_likelihood is not None for run in runs):
        calibration = suspiciousness_of(pair)
    else:
        check_joint(parts, joint)
    if any(why_no_evidence(run) for run in runs):
        return _from_overlap(pair, parts, calibration)
    rng = pair.rng("evidences")
    *separate, together = (evidence(run, rng=rng).log_evidence for run in runs)
    log_r = signed_sum([together], separate)
    return _result("evidences", log_r, calibration, pair.cautions + cut_notes(runs))


def _from_overlap(
    pair: Pair, parts: list[Chain], calibration: Suspiciousness | None
) -> EvidenceRatio:
    check_prior_is_known(pair)
    notes = pair.cautions + (cut_notes(parts) if pair.prior is None else ())
    covered = {*pair.names, *pair.unconstrained}  # a parameter left at its prior cancels from R
    if omitted := [
        n for n in pair.a.source.sampled if n in pair.b.source.sampled and n not in covered
    ]:
        notes += (
            f"This R is that of {listing(pair.names)} alone. Both runs also sample "
            f"{listing(omitted, 6)}, which would change it if they are the same parameters.",
        )
        calibration = None  # the joint run's covers every parameter
    if why_not_gaussian(pair) or not (is_gaussian(pair.a) and is_gaussian(pair.b)):
        return _result("densities", fitted_log_r(pair), calibration, notes)
    log_r, change = gaussian_log_r(pair)
    calibration = calibration or from_change(change)
    # A departure too slight to move the σ can still move ln R by more than its error.
    sizes = [departure(run) for run in (pair.a, pair.b)]
    if any(size.value > _SLIGHT_DEPARTURE + 3 * (size.error or 0) for size in sizes):
        return _result("densities", fitted_log_r(pair), calibration, notes)
    return _result("gaussian", log_r, calibration, notes)


def _result(
    method: str, log_r: Estimate, calibration: Suspiciousness | None, notes: tuple[str, ...]
) -> EvidenceRatio:
    expected, significance = None, Significance.declined(_UNCALIBRATED)
    if calibration is not None:
        expected, significance = signed_sum([log_r], [calibration.log_s]), calibration.significance
    return EvidenceRatio(
        method=method, log_r=log_r, expected_log_r=expected, significance=significance, notes=notes
    )
