"""Two posteriors in the parameters on which they are compared: what every measure starts from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from cosmoconcord.core import chain, gaussian
from cosmoconcord.core.diagnostics import check_enough_samples, diagnose
from cosmoconcord.core.errors import InputError, NotApplicable
from cosmoconcord.core.marginal import Marginal, seed_from, stream
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.prior import Prior
from cosmoconcord.core.result import Tension
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.io.derive import with_derived
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.information import chances_unconstrained
from cosmoconcord.measures.recognition import in_common_names
from cosmoconcord.measures.selection import requested, shared_dimensions
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.numerics.threads import one_blas_thread

MOST_PARAMETERS = 100
_LEAST_DOUBT = 0.002

Options = ParamSpec("Options")
Found = TypeVar("Found", bound=Tension)


@dataclass(frozen=True, eq=False)
class Pair:
    """Validated marginals of a and b, and of their joint run and common prior where given."""

    a: Marginal
    b: Marginal
    joint: Marginal | None = None
    prior: Marginal | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)  # parameter: why
    unconstrained: tuple[str, ...] = ()  # those left out because one run says nothing of them
    rivals: tuple[tuple[float, "Pair"], ...] = ()  # choices that noise could have made, by chance
    seed: int = DEFAULT_SEED
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.a.names

    @property
    def marginals(self) -> tuple[Marginal, ...]:
        return tuple(m for m in (self.a, self.b, self.joint, self.prior) if m is not None)

    @property
    def has_chain(self) -> bool:
        """Whether any input is samples, so that results have Monte Carlo errors."""
        return not all(m.is_exact for m in self.marginals)

    @property
    def cautions(self) -> tuple[str, ...]:
        """Faults of the inputs, which every result repeats in its notes."""
        return tuple(caution for m in self.marginals for caution in diagnose(m).cautions)

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)


@one_blas_thread()
def prepare_pair(
    a: Posterior,
    b: Posterior,
    *,
    joint: Posterior | None = None,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> Pair:
    """Read the inputs if need be, choose the parameters, and check every input in them."""
    if isinstance(prior, Mapping | Prior):
        raise InputError(
            "Here the prior is samples of it or a Gaussian. Give a Chain, or leave it out: each "
            "chain's own bounds and prior are used anyway."
        )
    given = {"a": a, "b": b, "joint": joint, "prior": prior}
    read = {
        role: read_posterior(source)
        for role, source in given.items()
        if source is not None or role in ("a", "b")
    }
    runs = dict(zip(read, in_common_names(list(read.values())), strict=True))
    seed = seed_from(rng)
    if params is not None:
        return Pair(**_marginals(runs, requested(params, list(runs.values())), seed), seed=seed)
    selection = shared_dimensions(runs["a"], runs["b"])
    names = requested(selection.names, list(runs.values()))
    marginals = _marginals(runs, names, seed)
    sampled_prior = None if prior is None or marginals["prior"].is_exact else marginals["prior"]
    chances = chances_unconstrained([marginals["a"], marginals["b"]], sampled_prior)

    def without(idle: set[str]) -> Pair:
        dropped = tuple(name for name in names if name in idle and len(idle) < len(names))
        kept = tuple(name for name in names if name not in dropped)
        return Pair(
            **(_marginals(runs, kept, seed) if dropped else marginals),
            left_out={n: f"{chances[n][1]} leaves it at its prior" for n in dropped}
            | selection.left_out,
            unconstrained=dropped,
            seed=seed,
        )

    idle = {name for name, (chance, _) in chances.items() if chance > 0.5}
    doubts = {name: min(chance, 1 - chance) for name, (chance, _) in chances.items()}
    rivals = [(doubt, without(idle ^ {n})) for n, doubt in doubts.items() if doubt > _LEAST_DOUBT]
    return replace(without(idle), rivals=tuple(rivals))


def with_choice_noise(
    measure: Callable[Concatenate[Pair, Options], Found],
) -> Callable[Concatenate[Pair, Options], Found]:
    """Add to a measure's error the chance that other chains would choose other parameters."""

    @wraps(measure)
    @one_blas_thread()
    def measured(pair: Pair, /, *options: Options.args, **named: Options.kwargs) -> Found:
        result = measure(pair, *options, **named)
        for chance, rival in pair.rivals:
            result = with_rival(result, chance, partial(measure, rival, *options, **named))
        return result

    return measured


def with_rival(result: Found, chance: float, rival: Callable[[], Tension]) -> Found:
    """Add to a result's error this chance that other chains would give the rival's σ instead."""
    sigma, doubt = result.sigma, chance * (1 - chance)
    if sigma is None or result.is_bound or doubt <= _LEAST_DOUBT:
        return result
    try:
        other = rival().sigma or sigma
    except NotApplicable:
        return result
    error = math.hypot(sigma.error or 0, doubt**0.5 * (other.value - sigma.value))
    return replace(result, significance=replace(result.significance, sigma_error=error))


def _marginals(runs: Mapping[str, Posterior], names: tuple[str, ...], seed: int) -> dict[str, Any]:
    if len(names) > MOST_PARAMETERS:
        raise InputError(
            f"{len(names)} parameters are shared, and the limit is {MOST_PARAMETERS}. "
            "Choose those of interest (--params)."
        )
    labels = _distinct_labels(runs)
    marginals: dict[str, Marginal] = {}
    near: dict[str, float] = {}
    for offset, (role, run) in enumerate(runs.items(), start=1):
        complete = run if set(names) <= set(run.names) else with_derived(run, names)
        marginal = Marginal(complete, names, seed + offset, near, labels[role])
        check_enough_samples(marginal)
        check_covariance(marginal.cov, names, marginal.label)
        near = near or dict(zip(names, marginal.mean.tolist(), strict=True))
        marginals[role] = marginal
    return marginals


def _distinct_labels(runs: Mapping[str, Posterior]) -> dict[str, str]:
    labels = [run.label for run in runs.values()]
    distinct = {}
    for role, label in zip(runs, labels, strict=True):
        tag = role.upper() if role in ("a", "b") else role
        if label in (chain.UNNAMED, gaussian.UNNAMED):
            distinct[role] = tag
        else:
            distinct[role] = f"{label} ({tag})" if labels.count(label) > 1 else label
    return distinct
