"""The Surprise of any model, calibrated by mock data (Seehars et al. 2016, eqs. 6 to 11)."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import BITS_A_NAT, Estimate, Significance
from cosmoconcord.core.posterior import RELATIONS, Posterior, Relation
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Ints, Seed
from cosmoconcord.simulation.blocks import Blocks, Progress, seeded
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.first_posterior import stand_in
from cosmoconcord.simulation.limits import checked_mocks, checked_points
from cosmoconcord.simulation.mock_posteriors import ROUTES
from cosmoconcord.simulation.null import NullDistribution, mock_mean, upper_tail
from cosmoconcord.simulation.posterior import shortfalls
from cosmoconcord.simulation.problem import Problem, check_prior, named
from cosmoconcord.simulation.sampler import N_REPLICATES
from cosmoconcord.simulation.surprise_mocks import Columns, SurpriseMocks
from cosmoconcord.simulation.surprise_observed import Observed
from cosmoconcord.simulation.surprise_result import CalibratedMeasure, SimulatedSurprise
from cosmoconcord.simulation.workers import Engine, working

_OTHERS = (  # kind, label, and the sign that makes tension positive
    ("evidence_ratio", "ln R", -1),
    ("suspiciousness", "ln S (suspiciousness)", -1),
    ("verde_t", "ln T", 1),
)
_LEAST_EFFICIENCY = 0.4
_MOST_NOISE = 0.6
_NO_INFORMATION = 1e-5  # nats
_BANK_VALUES = 1 << 23  # bounds the memory of a long data vector's predictions


def simulate_surprise(
    first: Dataset | Posterior,
    second: Dataset,
    *,
    prior: Priors,
    relation: Relation,
    n_mocks: int = 10_000,
    constraint: Constraint | None = None,
    cross_cov: ArrayLike | None = None,
    others: bool = True,
    bank_size: int = 32_768,
    executor: Engine = None,
    progress: Progress | None = None,
    checkpoint: str | Path | None = None,
    rng: Seed = DEFAULT_SEED,
) -> SimulatedSurprise:
    """The observed D, its expectation, S = D − ⟨D⟩, and the distribution of S if the data agree.

    Parameters
    ----------
    first : a data set, or the chain or summary of a run with the same prior
    second : only the new data
    prior : {name: frozen scipy.stats distribution}, in the order of `predict`'s columns
    relation : "update" compares the joint posterior with the first, "independent" the second's own
    constraint : cuts the prior, as `lambda p: p["w"] + p["wa"] < 0` does
    cross_cov : covariance between the noise of the first data set (rows) and the second
    others : whether the mocks also calibrate R, T and the suspiciousness, at twice the cost
    bank_size : points at which the model is evaluated for all mocks; lower it for a slow model
    executor : a `concurrent.futures.Executor`, a Dask client or a number of local processes.
        By default, long jobs use every core.
    progress : called with the mocks done and the mocks in all
    checkpoint : a file that keeps finished mocks, from which the same call continues
    """
    if relation not in RELATIONS:
        raise InputError(f"relation is {relation!r}. Give 'update' or 'independent'.")
    n_mocks, bank_size = checked_mocks(n_mocks), checked_points(bank_size, "bank_size")
    check_prior(prior)
    seed, generator = seeded(rng)
    for_observed, for_mocks = generator.spawn(2)
    with working(executor) as (workers, tally):
        chain = None
        if isinstance(first, Posterior):
            chain = stand_in(first, prior, seed, is_update=relation == "update")
        one, two = named([first if chain is None else chain.dataset, second])
        joint = Problem.of([one, two], prior, constraint, cross_cov)
        problems = Problem.of([one], prior, constraint), Problem.of([two], prior, constraint), joint
        bank_size = min(bank_size, max(_BANK_VALUES // len(two.data), 4096))
        observed = Observed.of(
            problems, relation, with_others=others, n_points=bank_size, rng=for_observed
        )
        observed = observed if chain is None else observed.with_error_of(chain)
        job = SurpriseMocks.of(
            observed.statistics,
            observed.first,
            with_others=others,
            bank_size=bank_size,
            rng=for_mocks,
        )
        inputs: list[ArrayLike] = [joint.observed, observed.relative_entropy.value]
        rows, calls = Blocks(job, n_mocks, joint.block_size, seed).run(
            workers, progress=progress, checkpoint=checkpoint, inputs=inputs
        )
        notes = () if chain is None else chain.cautions
        return _result(observed, job, job.columns(rows), tally.calls + calls, notes)


def _result(
    observed: Observed, job: SurpriseMocks, mocks: Columns, calls: int, notes: tuple[str, ...]
) -> SimulatedSurprise:
    statistics, entropy = observed.statistics, observed.relative_entropy
    first, second = (term.dataset.name for term in statistics.joint.terms)
    null = np.where(mocks.is_observed, entropy.value, mocks.relative_entropy)
    groups = np.arange(len(null)) // statistics.joint.block_size % N_REPLICATES
    expected = job.controls.mean(null, mocks.controls, groups)
    expected = _widened(expected, job.shared_error)
    surprise = _widened(replace(entropy, value=entropy.value - expected.value), expected.error)
    surprise, threshold = surprise.scaled(BITS_A_NAT), _widened(entropy, job.shared_error)
    nested = mock_mean(mocks.nested, groups).scaled(BITS_A_NAT)
    fault = _fault(observed, mocks, job.noise)
    counts = np.bincount(mocks.route.astype(int), minlength=len(ROUTES))
    return SimulatedSurprise(
        significance=fault or _with_noise(upper_tail(null, threshold, groups), job.noise),
        notes=notes,
        labels=(first, second),
        relation=statistics.relation,
        parameters=statistics.joint.space.names[: statistics.joint.n_shared],
        relative_entropy_bits=entropy.scaled(BITS_A_NAT),
        expected_bits=expected.scaled(BITS_A_NAT),
        surprise_bits=surprise,
        nested_expected_bits=nested if statistics.is_update else None,
        scatter_bits=float(null.std()) * BITS_A_NAT,
        lower_tail_p=None if fault else upper_tail(-null, entropy.scaled(-1)).p_value,
        null=NullDistribution.of("S [bits]", surprise.value, (null - expected.value) * BITS_A_NAT),
        calibrated=_calibrated(observed, mocks, groups),
        n_mocks=len(null),
        model_calls=calls,
        routes=dict(zip(ROUTES, counts.tolist(), strict=True)),
    )


def _calibrated(observed: Observed, mocks: Columns, groups: Ints) -> dict[str, CalibratedMeasure]:
    if observed.other is None:
        return {}
    short = shortfalls(observed.first, observed.compared, observed.other)
    measures = {}
    for (kind, label, sign), value, column in zip(
        _OTHERS, observed.others, mocks.others.T, strict=True
    ):
        null: Floats = np.where(mocks.is_observed, value.value, column)
        significance = upper_tail(sign * null, value.scaled(sign), groups)
        measures[kind] = CalibratedMeasure(
            significance=Significance.declined(short[0]) if short else significance,
            value=value,
            expected=mock_mean(null, groups),
            null=NullDistribution.of(label, value.value, null),
        )
    return measures


def _fault(observed: Observed, mocks: Columns, noise: float) -> Significance | None:
    """Why the mocks can give no σ."""
    reasons = list(shortfalls(observed.first, observed.compared))
    if np.abs(mocks.relative_entropy).max() < _NO_INFORMATION:
        reasons.append(
            "The second data set adds no information on these parameters. Check its model."
        )
    if mocks.efficiency.mean() < _LEAST_EFFICIENCY:
        reasons.append(
            "The nuisance parameters are too far from Gaussian to be integrated out. Move them "
            "into the prior, so that they are compared too."
        )
    if noise > _MOST_NOISE:
        reasons.append(
            "D varies less between mocks than it can be computed. Raise bank_size, or use "
            "relation='update'."
        )
    return Significance.declined(reasons[0]) if reasons else None


def _widened(estimate: Estimate, error: float | None) -> Estimate:
    return Estimate(estimate.value, math.hypot(estimate.error or 0, error or 0))


def _with_noise(significance: Significance, noise: float) -> Significance:
    """Numerical noise widens the null distribution, and lowers σ by up to this much."""
    sigma = significance.sigma
    assert sigma is not None
    return replace(
        significance, sigma_error=math.hypot(sigma.error or 0, sigma.value * noise**2 / 2)
    )
