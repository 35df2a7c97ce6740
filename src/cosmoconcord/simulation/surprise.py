"""The Surprise of any model, calibrated by mock data (Seehars et al. 2016, eqs. 6 to 11)."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import BITS_A_NAT, Estimate, Significance
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Ints, Seed
from cosmoconcord.simulation import limits
from cosmoconcord.simulation.blocks import Blocks, Progress, seeded
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.first_posterior import StandIn, stand_in
from cosmoconcord.simulation.mock_posteriors import ROUTES
from cosmoconcord.simulation.null import NullDistribution, mock_mean, upper_tail
from cosmoconcord.simulation.posterior import shortfalls
from cosmoconcord.simulation.problem import Problem, check_prior, named
from cosmoconcord.simulation.sampler import N_REPLICATES, Sample, sample
from cosmoconcord.simulation.statistics import Relation, Statistics
from cosmoconcord.simulation.summaries import Wanted
from cosmoconcord.simulation.surprise_mocks import COLUMNS, SurpriseMocks
from cosmoconcord.simulation.surprise_observed import observed_entropy, observed_others, summarized
from cosmoconcord.simulation.surprise_result import CalibratedMeasure, SimulatedSurprise
from cosmoconcord.simulation.weights import normalized
from cosmoconcord.simulation.workers import Engine, working

_OTHERS = (  # kind, label, and the sign that makes tension positive
    ("evidence_ratio", "ln R", -1),
    ("suspiciousness", "ln S (suspiciousness)", -1),
    ("verde_t", "ln T", 1),
)
_LEAST_EFFICIENCY = 0.4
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
    if relation not in ("update", "independent"):
        raise InputError(f"relation is {relation!r}. Give 'update' or 'independent'.")
    n_mocks = limits.checked_mocks(n_mocks)
    bank_size = limits.checked_count(
        bank_size, "bank_size", limits.FEWEST_POINTS, limits.MOST_POINTS
    )
    check_prior(prior)
    seed, generator = seeded(rng)
    streams = generator.spawn(5)

    with working(executor) as (workers, tally):
        chain = stand_in(first, prior, seed) if isinstance(first, Posterior) else None
        datasets = named([first if chain is None else chain.dataset, second])
        joint = Problem.of(datasets, prior, constraint, cross_cov)
        alone = [Problem.of([dataset], prior, constraint) for dataset in datasets]
        bank_size = min(bank_size, max(_BANK_VALUES // len(second.data), 4096))

        base = sample(joint.without_last(), bank_size, streams[0])
        shared = joint.n_shared
        jackknifed = summarized(base, Wanted(np.zeros(shared), np.eye(shared)), streams[0])
        point = (base.weights @ base.x)[: alone[0].space.size]
        statistics = Statistics(alone[0], alone[1], joint, relation, jackknifed.head(), point)
        samples = {
            name: sample(problem, bank_size // 2, stream)
            for name, problem, stream in [
                ("update", joint, streams[1]),
                ("independent", alone[1], streams[2]),
            ]
            if others or name == relation
        }
        entropy = observed_entropy(statistics, jackknifed, samples[relation], streams[3])
        if chain is not None:
            entropy = _with_chain_error(entropy, chain, statistics, base, samples[relation])
        observed = (
            observed_others(statistics, jackknifed, *samples.values(), streams[3]) if others else []
        )

        job = SurpriseMocks.of(
            statistics, base, with_others=others, bank_size=bank_size, rng=streams[4]
        )
        block = joint.block_size
        rows, calls = Blocks(job, n_mocks, block, seed).run(
            workers,
            progress=progress,
            checkpoint=checkpoint,
            inputs=[joint.observed, entropy.value],
        )

    mocks = dict(zip(COLUMNS, rows.T, strict=False))
    groups = np.arange(n_mocks) // block % N_REPLICATES
    ties = mocks["is_observed"] > 0  # discrete data can repeat the real ones
    null = np.where(ties, entropy.value, mocks["relative_entropy"])
    n_axes = job.controls.axes.shape[1]
    expected = job.controls.mean(null, rows[:, rows.shape[1] - n_axes :], groups)
    fault = _fault(null, mocks["efficiency"], base, samples[relation])
    fault_of_others = _fault(null, np.ones(1), base, *samples.values())
    calibrated = {
        kind: _calibrated(
            label, sign, value, np.where(ties, value.value, values), groups, fault_of_others
        )
        for (kind, label, sign), value, values in zip(
            _OTHERS, observed, rows.T[len(COLUMNS) :], strict=False
        )
    }
    surprise = Estimate(
        entropy.value - expected.value, math.hypot(entropy.error or 0, expected.error or 0)
    )
    counts = np.bincount(mocks["route"].astype(int), minlength=len(ROUTES))
    nested = mock_mean(mocks["nested"], groups).scaled(BITS_A_NAT)
    return SimulatedSurprise(
        significance=fault or upper_tail(null, entropy, groups),
        notes=() if chain is None else chain.cautions,
        labels=(datasets[0].name, datasets[1].name),
        relation=relation,
        parameters=tuple(prior),
        relative_entropy_bits=entropy.scaled(BITS_A_NAT),
        expected_bits=expected.scaled(BITS_A_NAT),
        surprise_bits=surprise.scaled(BITS_A_NAT),
        nested_expected_bits=nested if statistics.is_update else None,
        scatter_bits=float(null.std()) * BITS_A_NAT,
        lower_tail_p=None if fault else upper_tail(-null, entropy.scaled(-1)).p_value,
        null=NullDistribution.of(
            "S [bits]", surprise.value * BITS_A_NAT, (null - expected.value) * BITS_A_NAT
        ),
        calibrated=calibrated,
        n_mocks=n_mocks,
        model_calls=tally.calls + calls,
        routes=dict(zip(ROUTES, counts.tolist(), strict=True)),
    )


def _calibrated(
    label: str, sign: int, value: Estimate, null: Floats, groups: Ints, fault: Significance | None
) -> CalibratedMeasure:
    return CalibratedMeasure(
        significance=fault or upper_tail(sign * null, value.scaled(sign), groups),
        value=value,
        expected=mock_mean(null, groups),
        null=NullDistribution.of(label, value.value, null),
    )


def _fault(null: Floats, efficiency: Floats, *samples: Sample) -> Significance | None:
    """Why the mocks can give no σ."""
    if short := shortfalls(*samples):
        return Significance.declined(short[0])
    if np.abs(null).max() < _NO_INFORMATION:
        return Significance.declined(
            "The second data set adds no information on these parameters. Check its model."
        )
    if efficiency.mean() < _LEAST_EFFICIENCY:
        return Significance.declined(
            "The nuisance parameters are too far from Gaussian to be integrated out. Move them "
            "into the prior, so that they are compared too."
        )
    return None


def _with_chain_error(
    entropy: Estimate, chain: StandIn, statistics: Statistics, first: Sample, compared: Sample
) -> Estimate:
    """Add the scatter of D over the fits of the chain's density."""
    if chain.member_log_ratios is None:
        return entropy
    columns = statistics.first.terms[0].columns
    shift, base_shift = (
        chain.member_log_ratios(drawn.problem.space.theta(drawn.x)[:, columns])
        for drawn in (compared, first)
    )
    changes = -shift @ compared.weights
    if statistics.is_update:
        weights, log_z = normalized(np.log(compared.weights + 1e-300) + shift)
        base_log_z = normalized(np.log(first.weights + 1e-300) + base_shift)[1]
        changes = weights @ compared.log_l[-1] - log_z + base_log_z
    return replace(entropy, error=math.hypot(entropy.error or 0, changes.std()))
