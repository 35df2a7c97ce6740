"""Bayes factors between models of the same data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError, NotApplicable, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import seed_from
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result
from cosmoconcord.core.validation import numbers
from cosmoconcord.core.words import numbered_if_repeated
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.evidence import Evidence, evidence, signed_sum
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed

# Each grade, with the |ln B| at which it starts: every half decade.
JEFFREYS_SCALE = tuple(
    (grade, step * math.log(10) / 2)
    for step, grade in enumerate(
        ["barely worth mentioning", "substantial", "strong", "very strong", "decisive"]
    )
)


@dataclass(frozen=True, kw_only=True)
class ModelScore:
    """One model's evidence, and its probability among those compared."""

    label: str
    evidence: Evidence
    prior_probability: float
    posterior_probability: Estimate


@dataclass(frozen=True, kw_only=True)
class BayesFactor:
    """`model` against `reference`: ln B = `fit` − `occam_penalty`, and ln B > 0 favours `model`."""

    model: str
    reference: str
    log_bayes_factor: Estimate
    log_prior_odds: float
    log_posterior_odds: Estimate
    favours: str
    grade: str
    fit: Estimate | None  # the difference of ⟨ln L⟩
    occam_penalty: Estimate | None  # the difference of D_KL
    remark: str | None  # set when the error reaches another grade, or the other model

    def rows(self) -> list[tuple[str, str]]:
        grade = f"favours {self.favours}: {self.grade}"
        rows = [
            (f"{self.model} against {self.reference}", f"ln B = {self.log_bayes_factor}"),
            ("  Jeffreys grade", f"{grade} ({self.remark})" if self.remark else grade),
            ("  prior odds", odds_text(self.log_prior_odds)),
            ("  posterior odds", odds_text(self.log_posterior_odds.value)),
        ]
        if self.fit is not None:
            rows += [("  gain in fit", str(self.fit)), ("  Occam penalty", str(self.occam_penalty))]
        return rows


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelComparison(Result):
    """`bayes_factors` sets each model against every earlier one, starting with the first."""

    kind: ClassVar[str] = "models"
    title: ClassVar[str] = "Model comparison"
    how_to_read: ClassVar[str] = (
        "A Bayes factor multiplies the prior odds of two models. Its logarithm is the gain in mean "
        "fit minus the Occam penalty for unused prior volume, so it depends on the priors' widths."
    )
    references: ClassVar[tuple[str, ...]] = ("Jeffreys 1961, Theory of Probability",)

    headline: str
    models: tuple[ModelScore, ...]
    bayes_factors: tuple[BayesFactor, ...]
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        scores = [
            (
                model.label,
                f"ln Z = {model.evidence.log_evidence} ({model.evidence.method}), "
                f"probability {model.posterior_probability.value:.3g}",
            )
            for model in self.models
        ]
        against_first = self.bayes_factors[: len(self.models) - 1]
        return [("result", self.headline), *scores, *(r for f in against_first for r in f.rows())]


def compare_models(
    chains: Sequence[Posterior] | Mapping[str, Posterior],
    *,
    prior_odds: ArrayLike | None = None,
    method: str = "auto",
    rng: Seed = DEFAULT_SEED,
) -> ModelComparison:
    """Bayes factors, odds and Jeffreys grades for runs of different models on the same data.

    Parameters
    ----------
    chains : one run for each model, or {name: run}; the first is the reference
    prior_odds : one positive number for each model, on any scale; equal by default
    method : where each ln Z comes from, as in `evidence`
    """
    runs = list(map(read_posterior, chains.values() if isinstance(chains, Mapping) else chains))
    if len(runs) < 2:
        raise InputError("A Bayes factor needs at least two runs. Give one for each model.")
    labels = numbered_if_repeated(
        list(chains) if isinstance(chains, Mapping) else [r.label for r in runs]
    )
    log_prior = _log_prior_probabilities(prior_odds, len(runs))
    notes = _check_same_data(runs, labels)
    seed = seed_from(rng)
    evidences = [
        replace(evidence(run, method=method, rng=seed + offset), label=label)
        for offset, (run, label) in enumerate(zip(runs, labels, strict=True))
    ]
    factors = tuple(
        _bayes_factor(evidences[j], evidences[i], float(log_prior[j] - log_prior[i]))
        for i, j in combinations(range(len(runs)), 2)
    )
    models = _scores(evidences, log_prior)
    return ModelComparison(
        headline=_headline(models, factors),
        models=models,
        bayes_factors=factors,
        notes=tuple(dict.fromkeys([*notes, *(note for e in evidences for note in e.notes)])),
    )


def jeffreys_grade(log_bayes_factor: float) -> str:
    """The strength of the evidence, whichever model it favours."""
    return [grade for grade, start in JEFFREYS_SCALE if abs(log_bayes_factor) >= start][-1]


def odds_text(log_odds: float) -> str:
    """'3.1 : 1' or '1 : 3.1', also for odds too large for a float."""
    size = abs(log_odds)
    number = f"{math.exp(size):.3g}" if size < 700 else f"1e+{size / math.log(10):.0f}"
    return f"{number} : 1" if log_odds >= 0 else f"1 : {number}"


def _log_prior_probabilities(prior_odds: ArrayLike | None, n_models: int) -> Floats:
    odds = np.ones(n_models) if prior_odds is None else numbers(prior_odds, "values", "prior odds")
    if odds.shape != (n_models,) or not (np.isfinite(odds) & (odds > 0)).all():
        raise InputError(
            f"The prior odds are {odds.tolist()}. Give one positive number for each of the "
            f"{n_models} models, in their order."
        )
    return np.asarray(np.log(odds) - np.logaddexp.reduce(np.log(odds)))


def _check_same_data(runs: Sequence[Posterior], labels: Sequence[str]) -> list[str]:
    """Refuse runs on different likelihoods; give a note for those that cannot be checked."""
    used = {label: set(run.run.likelihoods) for label, run in zip(labels, runs, strict=True)}
    for first, second in combinations([label for label in used if used[label]], 2):
        if used[first] != used[second]:
            raise NotApplicable(
                f"{first} uses {listing(sorted(used[first]))}, but {second} uses "
                f"{listing(sorted(used[second]))}. A Bayes factor compares models on the same "
                "likelihoods; to compare data sets, use `compare`."
            )
    unnamed = [label for label in used if not used[label]]
    note = (
        f"No likelihoods are listed for {listing(unnamed)}. Check that every run uses the same "
        "data and the same normalization of ln L."
    )
    return [note] if unnamed else []


def _bayes_factor(model: Evidence, reference: Evidence, log_prior_odds: float) -> BayesFactor:
    def difference(ours: Estimate | None, theirs: Estimate | None) -> Estimate | None:
        return None if ours is None or theirs is None else signed_sum([ours], [theirs])

    log_b = signed_sum([model.log_evidence], [reference.log_evidence])
    return BayesFactor(
        model=model.label,
        reference=reference.label,
        log_bayes_factor=log_b,
        log_prior_odds=log_prior_odds,
        log_posterior_odds=Estimate(log_b.value + log_prior_odds, log_b.error),
        favours=model.label if log_b.value > 0 else reference.label,
        grade=jeffreys_grade(log_b.value),
        fit=difference(model.mean_log_likelihood, reference.mean_log_likelihood),
        occam_penalty=difference(model.kl_divergence, reference.kl_divergence),
        remark=_remark(log_b),
    )


def _remark(log_b: Estimate) -> str | None:
    size, error = abs(log_b.value), log_b.error or 0.0
    if size < error:
        return "within its error of favouring the other model"
    reached = dict.fromkeys(jeffreys_grade(end) for end in (size - error, size + error))
    others = [f"“{grade}”" for grade in reached if grade != jeffreys_grade(size)]
    return f"within its error of {listing(others)}" if others else None


def _scores(evidences: Sequence[Evidence], log_prior: Floats) -> tuple[ModelScore, ...]:
    log_posterior = log_prior + [e.log_evidence.value for e in evidences]
    p = np.exp(log_posterior - np.logaddexp.reduce(log_posterior))
    noise = np.array([e.log_evidence.error or 0.0 for e in evidences])
    errors = np.linalg.norm((np.diag(p) - np.outer(p, p)) * noise, axis=1)
    return tuple(
        ModelScore(
            label=e.label,
            evidence=e,
            prior_probability=math.exp(log_prior[i]),
            posterior_probability=Estimate(p[i], errors[i] or None),
        )
        for i, e in enumerate(evidences)
    )


def _headline(models: Sequence[ModelScore], factors: Sequence[BayesFactor]) -> str:
    best, second = sorted(models, key=lambda model: -model.evidence.log_evidence.value)[:2]
    factor = next(f for f in factors if {f.model, f.reference} == {best.label, second.label})
    log_b = Estimate(abs(factor.log_bayes_factor.value), factor.log_bayes_factor.error)
    rival = f"the next best, {second.label}," if len(models) > 2 else second.label
    remark = f", but {factor.remark}" if factor.remark else ""
    return (
        f"The data favour {best.label} over {rival} by {odds_text(log_b.value)} (ln B = {log_b}), "
        f"which is {factor.grade} on the Jeffreys scale{remark}."
    )
