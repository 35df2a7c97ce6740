"""The Bayesian evidence of one run: stored, from birth contours, or from the samples alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.diagnostics import diagnose
from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, seed_from
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result
from cosmoconcord.core.validation import check_choice
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.evidence_likelihoods import likelihood_moments
from cosmoconcord.measures.evidence_priors import cut_notes
from cosmoconcord.measures.evidence_samples import log_evidence_from_samples, log_posterior_of
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.numerics.nested import nested_statistics

_SOURCES = {
    "stored": "stored by the sampler",
    "births": "from the birth contours",
    "samples": "from the posterior samples",
}
METHODS = ("auto", *_SOURCES)
_LOWEST_KL = -0.2  # nats; a relative entropy is never negative, but for noise


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence(Result):
    """ln Z = ⟨ln L⟩ − D_KL, in nats. Only ln Z is known for a run that does not hold ln L."""

    kind: ClassVar[str] = "evidence"
    title: ClassVar[str] = "Evidence"
    how_to_read: ClassVar[str] = (
        "ln Z is the mean fit ⟨ln L⟩ minus the Occam penalty D_KL. Only its differences between "
        "models of the same data have a meaning."
    )
    references: ClassVar[tuple[str, ...]] = (
        "Skilling 2006, Bayesian Analysis 1, 833",
        "Handley and Lemos 2019, arXiv:1903.06682",
        "Gelfand and Dey 1994, J. R. Stat. Soc. B 56, 501",
    )

    label: str
    method: str
    log_evidence: Estimate
    mean_log_likelihood: Estimate | None = None
    kl_divergence: Estimate | None = None
    dimension: Estimate | None = None
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        parts = {
            "fit ⟨ln L⟩": self.mean_log_likelihood,
            "Occam penalty D_KL": self.kl_divergence,
            "dimensionality": self.dimension,
        }
        rows = [(name, str(value)) for name, value in parts.items() if value is not None]
        return [("ln Z", f"{self.log_evidence}, {_SOURCES[self.method]}"), *rows]


def evidence(chain: Posterior, *, method: str = "auto", rng: Seed = DEFAULT_SEED) -> Evidence:
    """The evidence Z = ∫ L π dθ of a run, with ⟨ln L⟩, D_KL and the dimensionality 2 Var(ln L).

    `method` is "stored" (the sampler's own value), "births" (a nested run's birth contours),
    "samples", or "auto" for the first of these that the run supports. From samples, the chain needs
    every sampled column, `log_likelihood`, and either a normalized `log_prior` or finite `bounds`,
    within which the prior is then flat.
    """
    check_choice(method, METHODS, "method")
    chain = read_posterior(chain)
    if not isinstance(chain, Chain):
        raise NotApplicable(
            f"{chain.label} is a summary, which holds no evidence. Give the chain behind it."
        )
    method = _chosen(chain, method)
    marginal = Marginal.whole(chain, seed_from(rng))
    dead = chain.run.dead_points
    nested = None if dead is None else nested_statistics(dead.log_likelihood, dead.birth)
    if method == "stored" and chain.run.log_evidence:
        log_z = chain.run.log_evidence
    elif method == "births" and dead and nested:
        log_z = Estimate(nested.log_evidence[0] + dead.log_volume, nested.log_evidence[1])
    else:
        log_z = log_evidence_from_samples(marginal)

    mean = kl = dimension = None
    if dead and nested and dead.is_true_likelihood:
        mean, dimension = Estimate(*nested.mean_log_likelihood), Estimate(*nested.dimension)
        kl = signed_sum([mean], [log_z])
        if method == "births":  # the errors of both terms come from the same volumes
            kl = Estimate(kl.value, nested.kl_divergence[1])
    elif chain.log_likelihood is not None:
        moments = likelihood_moments(marginal)
        mean, dimension = moments.mean, moments.dimension
        kl = signed_sum([mean], [log_z])
    if kl and method == "samples":
        _check_normalized(kl, chain.label)
    return Evidence(
        label=chain.label,
        method=method,
        log_evidence=log_z,
        mean_log_likelihood=mean,
        kl_divergence=kl,
        dimension=dimension,
        notes=diagnose(marginal).cautions + cut_notes([chain]),
    )


def why_no_evidence(posterior: Posterior) -> str | None:
    """What a run lacks for an evidence, found without computing one; None if it lacks nothing."""
    if posterior.run.log_evidence is None and posterior.run.dead_points is None:
        try:
            log_posterior_of(posterior)
        except NotApplicable as refusal:
            return str(refusal)
    return None


def signed_sum(added: Sequence[Estimate], subtracted: Sequence[Estimate]) -> Estimate:
    """Σ added − Σ subtracted, for independent estimates."""
    errors = [term.error for term in (*added, *subtracted) if term.error is not None]
    value = sum(term.value for term in added) - sum(term.value for term in subtracted)
    return Estimate(value, math.hypot(*errors) if errors else None)


def _chosen(chain: Chain, method: str) -> str:
    held = {"stored": chain.run.log_evidence, "births": chain.run.dead_points, "samples": chain}
    available = [name for name, source in held.items() if source is not None]
    if method not in ("auto", *available):
        lacking = "stored evidence" if method == "stored" else "birth contours"
        raise NotApplicable(f"{chain.label} has no {lacking}. Use the method {available[0]!r}.")
    return available[0] if method == "auto" else method


def _check_normalized(kl: Estimate, label: str) -> None:
    if kl.value < _LOWEST_KL - 4 * (kl.error or 0):
        raise NotApplicable(
            f"{label}: its prior is not normalized, as the relative entropy from it to the "
            f"posterior comes out negative ({kl}). Give a `log_prior` that integrates to 1."
        )
