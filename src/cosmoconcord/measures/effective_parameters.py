"""N_eff: the number of parameters that a run's data constrain better than its prior."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.diagnostics import diagnose
from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.result import Result
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.measures.pair import Pair, prepare_pair
from cosmoconcord.measures.q_modes import RAVERI_AND_HU
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.linalg import inverse, transpose

_TOUCHING = 0.1  # standard deviations from a bound to the nearest sample


@dataclass(frozen=True)
class ConstrainedCount:
    """N_eff of one run."""

    label: str
    n_eff: Estimate


@dataclass(frozen=True, kw_only=True, eq=False)
class EffectiveParameters(Result):
    """N_eff of each run, out of the number of `parameters`."""

    kind: ClassVar[str] = "effective_parameters"
    title: ClassVar[str] = "Effective number of parameters, N_eff"
    how_to_read: ClassVar[str] = (
        "Each direction counts 1 if the data fix it and 0 if only the prior does. It is read from "
        "covariances, so for a curved posterior it depends on the parametrization."
    )
    references: ClassVar[tuple[str, ...]] = (RAVERI_AND_HU,)

    parameters: tuple[str, ...]
    runs: tuple[ConstrainedCount, ...]
    notes: tuple[str, ...] = ()

    @property
    def n_eff(self) -> Estimate:
        """That of the first run."""
        return self.runs[0].n_eff

    def rows(self) -> list[tuple[str, str]]:
        return [(run.label, f"{run.n_eff} of {len(self.parameters)}") for run in self.runs]


def effective_parameters(
    posterior: Posterior,
    *,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> EffectiveParameters:
    """N_eff = d − tr(Σp⁻¹Σ), with each direction's share kept within 0 and 1 (Raveri and Hu 2019).

    `params` are by default all the sampled ones that the prior has too. Without `prior`, a chain
    or summary of the prior alone, Σp comes from the priors that the chain states.
    """
    run = read_posterior(posterior)
    prior = None if prior is None else read_posterior(prior)
    names = params or counted_names(run, prior) or None
    pair = prepare_pair(run, run if prior is None else prior, params=names, rng=rng)
    return _counts(
        [Marginal(pair.a.source, pair.names, pair.seed)], None if prior is None else pair.b
    )


def effective_parameters_of(pair: Pair) -> EffectiveParameters:
    """N_eff of each run of a pair, in the compared parameters."""
    return _counts([run for run in (pair.a, pair.b, pair.joint) if run], pair.prior)


def counted_names(posterior: Posterior, prior: Posterior | None) -> tuple[str, ...]:
    """The sampled parameters of a run that can be set against this prior."""
    return tuple(name for name in posterior.sampled if prior is None or name in prior.names)


def count_constrained(run: Marginal, prior: Marginal | None) -> Floats:
    """N_eff, followed by its replicates."""
    root = np.linalg.cholesky(Moments.of(run, replicated=True).cov)
    from_prior = np.linalg.eigvalsh(transpose(root) @ prior_precision(run, prior) @ root)
    return np.asarray(np.clip(1 - from_prior, 0, 1).sum(axis=1))


def prior_precision(run: Marginal, prior: Marginal | None) -> Floats:
    """Σp⁻¹, from a run of the prior alone or else from what `run` states."""
    return _stated_precision(run) if prior is None else precision_of(prior)


def precision_of(run: Marginal) -> Floats:
    """The inverse covariance, followed by its replicates."""
    return inverse(Moments.of(run, replicated=True).cov)


def stated_prior(run: Marginal, name: str) -> ParameterPrior | None:
    """The prior that a chain's files give for a parameter that it sampled."""
    if run.is_exact or name not in run.source.sampled:
        return None
    return run.chain.prior.parameters.get(name)


def _counts(runs: Sequence[Marginal], prior: Marginal | None) -> EffectiveParameters:
    stacks = [count_constrained(run, prior) for run in runs]
    return EffectiveParameters(
        parameters=runs[0].names,
        runs=tuple(
            ConstrainedCount(run.label, Estimate.from_replicates(stack[0], stack))
            for run, stack in zip(runs, stacks, strict=True)
        ),
        notes=tuple(note for run in (*runs, prior) if run for note in diagnose(run).cautions),
    )


def _stated_precision(run: Marginal) -> Floats:
    priors = {name: stated_prior(run, name) for name in run.names}
    if unknown := [name for name, prior in priors.items() if not prior or prior.shape == "other"]:
        fault = f"does not state its prior on {listing(unknown, 4)}"
    elif cuts := _other_terms(run):
        fault = f"has a prior that is also shaped by {listing(cuts, 4)}"
    else:
        return np.diag([_inverse_variance(prior) for prior in priors.values() if prior])
    raise NotApplicable(
        f"N_eff needs the covariance of the prior, and {run.label} {fault}. "
        "Give a chain or summary of the prior alone (--prior)."
    )


def _other_terms(run: Marginal) -> list[str]:
    """External priors and cuts, except those on fixed parameters or that no sample comes near."""
    chain, terms, harmless = run.chain, [], set(run.chain.run.fixed)
    for name in filter(chain.bounds.__contains__, chain.derived):
        x, (low, high) = chain[name][run.rows], chain.bounds[name]
        harmless.add(name)
        if min(x.min() - low, high - x.max()) < _TOUCHING * x.std():
            terms.append(f"the bounds on {name}")
    named = {term: set(re.findall(r"\b[A-Za-z_]\w*", term)) for term in chain.prior.extra}
    return terms + [term for term, names in named.items() if not names <= harmless]


def _inverse_variance(prior: ParameterPrior) -> float:
    if not prior.is_normalizable:
        return 0.0
    edges, masses = prior.on_grid()
    return float(1 / np.cov((edges[1:] + edges[:-1]) / 2, aweights=masses, ddof=0))
