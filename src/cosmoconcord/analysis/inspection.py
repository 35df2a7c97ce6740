"""What was read from a run, whether it has converged, and what it can be used for."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.diagnostics import Diagnostics, diagnose
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, seed_from
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result
from cosmoconcord.core.run import Cut
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.evidence import evidence, why_no_evidence
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed


@dataclass(frozen=True)
class ParameterSummary:
    mean: float
    std: float
    is_derived: bool
    bounds: tuple[float | None, float | None]
    effective_size: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Inspection(Result):
    """The result of `inspect`."""

    kind: ClassVar[str] = "inspection"
    title: ClassVar[str] = "Inspection"

    label: str
    format: str
    sampling: str
    diagnostics: Diagnostics
    cuts: tuple[Cut, ...]
    parameters: dict[str, ParameterSummary]
    fixed: dict[str, float]
    likelihoods: tuple[str, ...]
    log_evidence: Estimate | None
    mean_log_likelihood: Estimate | None
    supports: tuple[str, ...]
    lacks: dict[str, str]  # a family of measures: what this run lacks for it
    notes: tuple[str, ...]

    def rows(self) -> list[tuple[str, str]]:
        health = self.diagnostics
        rows = {
            "run": self.label,
            "format": self.format if health.rows is None else f"{self.format}, {self.sampling}",
            "rows": health.rows and f"{health.rows:,} kept, {health.rows_cut:,} cut",
            "chains": health.n_chains if self.sampling == "mcmc" else None,
            "effective samples": health.effective_size and f"{health.effective_size:,.0f}",
            "R−1": health.r_minus_1 and f"{health.r_minus_1:.2g}",
            "ln Z": self.log_evidence,
            "⟨ln L⟩": self.mean_log_likelihood,
            "likelihoods": ", ".join(self.likelihoods),
            "supports": "; ".join(self.supports),
        }
        return [(name, str(value)) for name, value in rows.items() if value]


def inspect(source: Posterior, *, rng: Seed = DEFAULT_SEED) -> Inspection:
    """Summarize a chain or a published summary, given as an object or a path."""
    posterior = read_posterior(source)
    run = posterior.run
    marginal = Marginal.whole(posterior, seed_from(rng))
    health = diagnose(marginal)
    lacks = _lacks(posterior)
    return Inspection(
        label=posterior.label,
        format=run.format,
        sampling=run.sampling,
        diagnostics=health,
        cuts=run.cuts,
        parameters={name: _summary(marginal, name) for name in posterior.names},
        fixed=dict(run.fixed),
        likelihoods=run.likelihoods,
        log_evidence=_log_evidence(posterior),
        mean_log_likelihood=_mean_log_likelihood(marginal),
        supports=tuple(family for family, need in lacks.items() if need is None),
        lacks={family: need for family, need in lacks.items() if need is not None},
        notes=(*health.cautions, *run.notes),
    )


def _summary(marginal: Marginal, name: str) -> ParameterSummary:
    posterior, size = marginal.source, None
    if name in marginal.names:
        index = marginal.names.index(name)
        mean, variance = marginal.mean[index], marginal.cov[index, index]
        size = None if marginal.is_exact else float(marginal.effective_sizes[index])
    elif isinstance(posterior, Chain):
        mean = np.average(posterior[name], weights=posterior.weights)
        variance = np.average((posterior[name] - mean) ** 2, weights=posterior.weights)
    else:
        index = posterior.names.index(name)
        mean, variance = posterior.mean[index], posterior.cov[index, index]
    low, high = (e if np.isfinite(e) else None for e in posterior.bounds.get(name, (np.inf,) * 2))
    std = float(np.sqrt(variance))
    return ParameterSummary(float(mean), std, name in posterior.derived, (low, high), size)


def _log_evidence(posterior: Posterior) -> Estimate | None:
    """The sampler's own evidence; an estimate from samples is the job of `evidence`."""
    if posterior.run.log_evidence or posterior.run.dead_points is None:
        return posterior.run.log_evidence
    return evidence(posterior).log_evidence


def _mean_log_likelihood(marginal: Marginal) -> Estimate | None:
    if marginal.is_exact or marginal.chain.log_likelihood is None:
        return None
    values = marginal.chain.log_likelihood[marginal.rows]
    return Estimate.from_replicates(marginal.weights @ values, marginal.resampling.means(values))


def _lacks(posterior: Posterior) -> dict[str, str | None]:
    has_likelihood = isinstance(posterior, Chain) and posterior.log_likelihood is not None
    return {
        "Surprise, parameter shift, T, Q_DM and Q_UDM": None,
        "suspiciousness": None if has_likelihood else "It needs ln L for each row.",
        "Q_DMAP": None if posterior.run.best_fit else "It needs a minimizer's best fit.",
        "Bayes factors and R": why_no_evidence(posterior),
    }
