"""The statistics of the real data, from large samples, with jackknife errors."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.posterior import Relation
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.first_posterior import StandIn
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.sampler import Sample, jackknife_error, sample, weighted_draws
from cosmoconcord.simulation.statistics import Statistics, weak_or
from cosmoconcord.simulation.summaries import Summaries, Wanted
from cosmoconcord.simulation.weights import normalized

_PICKS = 1024
_WANTED_ERROR, _WANTED_RELATIVE_ERROR = 0.012, 5e-4  # of D, in nats
_MOST_GROWTH = 12


@dataclass(frozen=True, eq=False)
class Observed:
    """`first` samples the first posterior in the joint space. `other` is None without `others`."""

    statistics: Statistics
    first: Sample
    compared: Sample
    other: Sample | None
    relative_entropy: Estimate
    others: list[Estimate]

    @classmethod
    def of(
        cls,
        problems: tuple[Problem, Problem, Problem],
        relation: Relation,
        *,
        with_others: bool,
        n_points: int,
        rng: np.random.Generator,
    ) -> Self:
        """`problems` are those of the first data set, of the second, and of both."""
        alone, _, joint = problems
        first = sample(joint.without_last(), n_points, rng)
        moments_only = Wanted(np.zeros(joint.n_shared), np.eye(joint.n_shared))
        rows = _summarized(first, moments_only, rng)
        point = (first.weights @ first.x)[: alone.space.size]
        statistics = Statistics(*problems, relation, rows.head(), point)
        jackknifed = replace(statistics, reference=rows)

        compared = sample(statistics.compared, n_points // 2, rng)
        entropy = _relative_entropy(jackknifed, compared, rng)
        wanted = max(_WANTED_ERROR, _WANTED_RELATIVE_ERROR * entropy.value)
        if (
            growth := ((entropy.error or 0) / wanted) ** 2
        ) > 1 and not statistics.needs_marginalizing:
            n = int(n_points * min(compared.n_drawn * 2 * growth / n_points, _MOST_GROWTH))
            compared = weighted_draws(
                compared.problem, compared.proposal, max(n, compared.n_drawn), rng
            )
            entropy = _relative_entropy(jackknifed, compared, rng)
        if not with_others:
            return cls(statistics, first, compared, None, entropy, [])
        other = sample(statistics.other, n_points // 2, rng)
        values = jackknifed.others(*(_summarized(s, moments_only, rng) for s in (compared, other)))
        return cls(statistics, first, compared, other, entropy, [_estimate(v) for v in values.T])

    def with_error_of(self, chain: StandIn) -> Self:
        """Add the scatter of D over the fits of the chain's density."""
        if chain.member_log_ratios is None:
            return self
        columns, compared = self.statistics.first.terms[0].columns, self.compared
        shift, first_shift = (
            chain.member_log_ratios(drawn.problem.space.theta(drawn.x)[:, columns])
            for drawn in (compared, self.first)
        )
        changes = -shift @ compared.weights
        if self.statistics.is_update:
            weights, log_z = normalized(compared.log_weights + shift)
            first_log_z = normalized(self.first.log_weights + first_shift)[1]
            changes = weights @ compared.log_l[-1] - log_z + first_log_z
        error = math.hypot(self.relative_entropy.error or 0, changes.std())
        return replace(self, relative_entropy=replace(self.relative_entropy, error=error))


def _summarized(drawn: Sample, wanted: Wanted, rng: np.random.Generator) -> Summaries:
    """A row for the whole sample, then one without each replicate."""
    tracked = np.zeros(len(drawn.x)) if wanted.tracked is None else wanted.tracked(drawn.x)
    n_picks = wanted.n_picks and min(_PICKS, len(drawn.x) // 16)
    plain = replace(wanted, tracked=None, n_picks=n_picks)
    weights, log_z = drawn.jackknife
    rows = [
        plain.summarize(drawn.x[None], w[None], z[None], drawn.log_l[:, None], rng)
        for w, z in zip(weights, log_z, strict=True)
    ]
    return replace(Summaries.joined(rows), tracked=weights @ tracked)


def _relative_entropy(statistics: Statistics, drawn: Sample, rng: np.random.Generator) -> Estimate:
    summaries = _summarized(drawn, statistics.wanted(drawn.problem), rng)
    data = np.repeat(drawn.problem.observed, len(summaries.log_z), axis=0)
    values = statistics.relative_entropy(summaries, data, rng)[0]
    if statistics.needs_marginalizing:  # each row has its own few points, whose noise averages out
        rest = jackknife_error(statistics.in_all_parameters(summaries))
        error = math.hypot(rest, values.std(ddof=1) / math.sqrt(len(values)))
        return Estimate(values.mean(), min(error, jackknife_error(values)))
    if statistics.is_update:
        values = weak_or(values, drawn.log_l[-1:], drawn.jackknife[0])
    return _estimate(values)


def _estimate(values: Floats) -> Estimate:
    return Estimate(values[0], jackknife_error(values))
