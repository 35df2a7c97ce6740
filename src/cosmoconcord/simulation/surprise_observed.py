"""The statistics of the real data, from large samples, with jackknife errors."""

from dataclasses import replace

import numpy as np

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.sampler import Sample, jackknife_error
from cosmoconcord.simulation.statistics import Statistics, weak_or
from cosmoconcord.simulation.summaries import Summaries, Wanted

_PICKS = 1024


def summarized(drawn: Sample, wanted: Wanted, rng: np.random.Generator) -> Summaries:
    """A row for the whole sample, then one without each replicate."""
    tracked = np.zeros(len(drawn.x)) if wanted.tracked is None else wanted.tracked(drawn.x)
    plain = replace(
        wanted, tracked=None, n_picks=wanted.n_picks and min(_PICKS, len(drawn.x) // 16)
    )
    weights, log_z = drawn.jackknife
    rows = [
        plain.summarize(drawn.x[None], w[None], z[None], drawn.log_l[:, None], rng)
        for w, z in zip(weights, log_z, strict=True)
    ]
    return replace(Summaries.joined(rows), tracked=weights @ tracked)


def observed_entropy(
    statistics: Statistics, first: Summaries, compared: Sample, rng: np.random.Generator
) -> Estimate:
    """D in nats. `first` has the jackknife rows of the first posterior."""
    summaries = summarized(compared, statistics.wanted(compared.problem), rng)
    jackknifed = replace(statistics, reference=first)
    data = np.repeat(compared.problem.observed, len(summaries.log_z), axis=0)
    values = jackknifed.relative_entropy(summaries, data, rng)[0]
    if statistics.needs_marginalizing:  # each row has its own few points, whose noise averages out
        return Estimate(values.mean(), jackknife_error(values))
    if statistics.is_update:
        values = weak_or(values, compared.log_l[-1:], compared.jackknife[0])
    return _estimate(values)


def observed_others(
    statistics: Statistics,
    first: Summaries,
    joint: Sample,
    second: Sample,
    rng: np.random.Generator,
) -> list[Estimate]:
    """ln R, ln S and ln T."""
    plain = replace(statistics.wanted(joint.problem), tracked=None, n_picks=0)
    both = summarized(joint, plain, rng), summarized(second, plain, rng)
    return [_estimate(column) for column in replace(statistics, reference=first).others(*both).T]


def _estimate(values: Floats) -> Estimate:
    return Estimate(values[0], jackknife_error(values))
