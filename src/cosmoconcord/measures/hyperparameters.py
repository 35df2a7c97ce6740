"""Hyperparameters: let the joint fit choose a weight for each data set (Hobson et al. 2002)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.diagnostics import diagnose
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, seed_from
from cosmoconcord.core.result import Result
from cosmoconcord.measures.hyperparameters_sources import (
    Weighted,
    from_chain,
    from_datasets,
    from_linear_model,
)
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.models.linear_gaussian import Data, LinearGaussianModel
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.linalg import standard_deviations
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors

Source: TypeAlias = Chain | LinearGaussianModel | Dataset | Sequence[Dataset]


@dataclass(frozen=True)
class WeightedParameter:
    """One parameter's mean and standard deviation, with the weights and without."""

    mean: Estimate
    std: Estimate
    unweighted_mean: float
    unweighted_std: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Hyperparameters(Result):
    """Each data set's effective weight ⟨α⟩, and ln Z with the weights minus ln Z without."""

    kind: ClassVar[str] = "hyperparameters"
    title: ClassVar[str] = "Hyperparameter weights"
    how_to_read: ClassVar[str] = (
        "A weight α well below 1 means that the joint fit needs that data set's errors to be "
        "1/√α times larger. ln B is positive if the data prefer free weights to weights of 1."
    )
    references: ClassVar[tuple[str, ...]] = (
        "Hobson, Bridle and Lahav 2002, arXiv:astro-ph/0203259",
    )

    weights: dict[str, Estimate]
    log_bayes_factor: Estimate
    parameters: dict[str, WeightedParameter]
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("ln B for weighting", str(self.log_bayes_factor)),
            *((f"weight of {name}", str(weight)) for name, weight in self.weights.items()),
            *(
                (
                    name,
                    f"{Estimate(p.mean.value, p.std.value)} "
                    f"(unweighted {Estimate(p.unweighted_mean, p.unweighted_std)})",
                )
                for name, p in self.parameters.items()
            ),
        ]


def hyperparameters(
    source: Source,
    *,
    counts: Mapping[str, int] | None = None,
    data: Data | None = None,
    prior: Priors | None = None,
    constraint: Constraint | None = None,
    rng: Seed = DEFAULT_SEED,
) -> Hyperparameters:
    """Raise each independent data set's Gaussian likelihood to a free power α, with prior e^(−α).

    The effective weight of n data is the posterior mean of (n + 2)/(χ² + 2). `source` is one of:

    - a joint `Chain` with χ² columns, and `counts`, {column: its number of data}. Other columns
      keep weight 1. A chain that does not reach as far as the weighted posterior is refused.
    - a `LinearGaussianModel`, and its `data`.
    - `Dataset`s, and their `prior` and any `constraint`, as in `sample_posterior`.
    """
    weighted = _weighted(source, counts, data, prior, constraint, rng)
    plain = weighted.unweighted
    marginal = Marginal(weighted.chain, plain.names, plain.seed)
    stack = _summaries(marginal, weighted.counts)
    errors = stack[1:].std(axis=0)
    if weighted.trimmed is not None:  # what the chain never visited matters about as much
        trimmed = _summaries(Marginal(weighted.trimmed, plain.names), weighted.counts)
        errors = np.hypot(errors, stack[0] - trimmed[0])
    found, d = list(map(Estimate, stack[0], errors)), len(plain.names)
    before = plain.mean.tolist(), standard_deviations(plain.cov).tolist()
    parameters = map(WeightedParameter, found[:d], found[d : 2 * d], *before)
    return Hyperparameters(
        weights=dict(zip(weighted.counts, found[2 * d :], strict=True)),
        log_bayes_factor=weighted.log_bayes_factor,
        parameters=dict(zip(plain.names, parameters, strict=True)),
        notes=diagnose(marginal).cautions,
    )


def weighted_posterior(
    source: Source,
    *,
    counts: Mapping[str, int] | None = None,
    data: Data | None = None,
    prior: Priors | None = None,
    constraint: Constraint | None = None,
    rng: Seed = DEFAULT_SEED,
) -> Chain:
    """The down-weighted joint posterior that `hyperparameters` summarizes, from the same inputs."""
    return _weighted(source, counts, data, prior, constraint, rng).chain


def _summaries(marginal: Marginal, counts: Mapping[str, float]) -> Floats:
    """A row of the means, the standard deviations and the weights, followed by its replicates."""
    moments, chi2 = Moments.of(marginal, replicated=True), marginal.chain.chi2
    alpha = np.column_stack([(n + 2) / (chi2[k][marginal.rows] + 2) for k, n in counts.items()])
    weights = np.vstack([marginal.weights @ alpha, marginal.resampling.means(alpha)])
    return np.hstack([moments.mean, standard_deviations(moments.cov), weights])


def _weighted(
    source: Source,
    counts: Mapping[str, int] | None,
    data: Data | None,
    prior: Priors | None,
    constraint: Constraint | None,
    rng: Seed,
) -> Weighted:
    seed = seed_from(rng)
    if isinstance(source, Chain):
        if isinstance(counts, Mapping) and counts and not (data or prior or constraint):
            return from_chain(source, counts, seed)
    elif isinstance(source, LinearGaussianModel):
        if isinstance(data, Mapping) and data and not (counts or prior or constraint):
            return from_linear_model(source, data, seed)
    elif prior and not (counts or data):
        return from_datasets(source, prior, constraint, seed)
    raise InputError(
        "Hyperparameters need a joint Chain with counts={χ² column: number of data}, a "
        "LinearGaussianModel with data={data set: vector}, or Datasets with a prior. Give one of "
        "these, without the options of the others."
    )
