"""D, ln R, the suspiciousness and T from posterior summaries: one code for real and mock data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmoconcord.core.posterior import Relation
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import mahalanobis_squared, whitener
from cosmoconcord.simulation.marginalizing import marginalize
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.summaries import Summaries, Wanted

_PICKS = 48
_WEAK = 0.25  # nats; below this, D is taken from the density ratio alone


@dataclass(frozen=True, eq=False)
class Statistics:
    """Two data sets, alone and together. The compared posterior is the joint or the second one."""

    first: Problem
    second: Problem
    joint: Problem
    relation: Relation
    reference: Summaries  # of the first posterior, in one row
    reference_point: Floats  # its mean, private parameters included

    @property
    def is_update(self) -> bool:
        return self.relation == "update"

    @property
    def compared(self) -> Problem:
        return self.joint if self.is_update else self.second

    @property
    def other(self) -> Problem:
        """The problem that only R, T and the suspiciousness need."""
        return self.second if self.is_update else self.joint

    @cached_property
    def needs_marginalizing(self) -> bool:
        """In a plain update, the first set's private parameters drop out of D by themselves."""
        in_first, in_second = (p.space.size > p.n_shared for p in (self.first, self.second))
        is_plain_update = self.is_update and self.joint.terms[1].given is None
        return in_second or (in_first and not is_plain_update)

    def wanted(self, problem: Problem) -> Wanted:
        """What must be averaged over the posterior of `joint` or of `second`."""
        frame = self.reference.mean[0], whitener(self.reference.cov[0])
        if problem is not self.compared:
            return Wanted(*frame)
        if self.needs_marginalizing:
            return Wanted(*frame, n_picks=_PICKS)
        return Wanted(*frame, tracked=None if self.is_update else self._first_log_likelihood)

    def relative_entropy(
        self, compared: Summaries, data: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """D in nats over the shared parameters, and the efficiency of any marginalization.

        D = ⟨ln L̄ − ln L̄₁⟩ − ln Z + ln Z₁, where a bar integrates out private parameters. Only the
        small part that needs the bars is averaged over a few points, and the rest over all.
        """
        whole = self.in_all_parameters(compared)
        if not self.needs_marginalizing:
            return whole, np.ones(len(whole))
        log_ratio, last, efficiency = self.log_ratio(compared.picks, data, rng)
        strong = whole - (last - log_ratio).mean(axis=1)
        return weak_or(strong, log_ratio, np.ones_like(log_ratio)), efficiency.mean(axis=1)

    def in_all_parameters(self, compared: Summaries) -> Floats:
        """D, but for the part that needs private parameters to be integrated out."""
        return compared.log_l[:, -1] - compared.tracked - compared.log_z + self.reference.log_z

    def log_ratio(
        self, x: Floats, data: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """ln L̄ − ln L̄₁ at points (m, p, d), the new data's mean ln L there, and the efficiency."""
        compared = marginalize(self.compared, x, data, rng)
        n_known = self.first.space.size if self.is_update else self.first.n_shared
        starts = np.tile(self.reference_point, (*x.shape[:2], 1))
        starts[..., :n_known] = x[..., :n_known]
        first = marginalize(self.first, starts, self.first.observed, rng)
        efficiency = np.minimum(first.efficiency, compared.efficiency)
        return compared.log_l - _floored(first.log_l), compared.last, efficiency

    def others(self, compared: Summaries, other: Summaries) -> Floats:
        """ln R, ln S of the suspiciousness, and ln T from means and covariances: (m, 3)."""
        first = self.reference
        joint, second = (compared, other) if self.is_update else (other, compared)
        log_r = joint.log_z - first.log_z - second.log_z
        log_s = joint.log_l.sum(axis=1) - first.log_l[:, 0] - second.log_l[:, 0]
        log_t = mahalanobis_squared(second.mean - first.mean, first.cov + second.cov) / 2
        return np.column_stack([log_r, log_s, log_t])

    def _first_log_likelihood(self, x: Floats) -> Floats:
        return _floored(self.first.log_likelihood(x[None], self.first.observed)[0])


def weak_or(strong: Floats, log_ratio: Floats, weights: Floats) -> Floats:
    """Where D is small, ⟨ln r⟩ + ln⟨1/r⟩ over the compared posterior; elsewhere `strong`.

    The first needs no evidences, whose noise would swamp a small D.
    """
    share = weights / weights.sum(axis=1, keepdims=True)
    centred = log_ratio - (share * log_ratio).sum(axis=1, keepdims=True)
    weak = np.log((share * np.exp(np.minimum(-centred, 300))).sum(axis=1))
    return np.where(np.maximum(weak, strong) < _WEAK, weak, strong)


def _floored(log_l: Floats) -> Floats:
    """Where the first posterior is zero, D is infinite; a huge number ranks mocks the same."""
    return np.asarray(np.maximum(log_l, -1e15))
