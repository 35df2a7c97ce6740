"""Mocks of the second data set, drawn from the first posterior, and their statistics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.bank import Bank, covering
from cosmoconcord.simulation.controls import Controls
from cosmoconcord.simulation.mock_posteriors import MockPosteriors
from cosmoconcord.simulation.sampler import Sample
from cosmoconcord.simulation.statistics import Statistics

COLUMNS = ("relative_entropy", "nested", "route", "efficiency", "is_observed")  # then `others`
_PILOTS = 96


@dataclass(frozen=True, eq=False)
class _Mocks:
    truths: Floats  # (m, d) in the joint space
    data: Floats  # for the second term of the joint problem
    log_l: Floats  # of those data at the truth
    own_truths: Floats  # the same for the second problem
    own_data: Floats


@dataclass(frozen=True, eq=False)
class SurpriseMocks:
    """The job of one block. A posterior that no statistic needs is None."""

    statistics: Statistics
    source: Bank
    controls: Controls
    joint: MockPosteriors | None
    second: MockPosteriors | None

    @classmethod
    def of(
        cls,
        statistics: Statistics,
        first: Sample,
        *,
        with_others: bool,
        bank_size: int,
        rng: np.random.Generator,
    ) -> Self:
        """`first` samples the first posterior, with the second set's private parameters free."""
        source = Bank.of(statistics.joint, first, statistics.wanted(statistics.joint))
        pilots = _draw(statistics, source, 1, min(_PILOTS, bank_size // 64), rng)
        joint = second = None
        rng_joint, rng_second = rng.spawn(2)
        if with_others or statistics.is_update:
            joint = MockPosteriors.of(
                statistics.joint, source, pilots.data, pilots.truths, rng_joint
            )
        if with_others or not statistics.is_update:
            problem, data, truths = statistics.second, pilots.own_data, pilots.own_truths
            base = covering(problem, data, truths, bank_size, rng_second)
            bank = Bank.of(problem, base, statistics.wanted(problem))
            second = MockPosteriors.of(problem, bank, data, truths, rng_second)
        return cls(statistics, source, Controls.of(source, rng), joint, second)

    def __call__(self, block: int, size: int, rng: np.random.Generator) -> Floats:
        """Rows of `COLUMNS`. Truths come from one replicate of the bank, and weights from the next."""
        statistics = self.statistics
        mocks = _draw(statistics, self.source, block, size, rng)
        rng_joint, rng_second = rng.spawn(2)
        joint = self.joint and self.joint(mocks.data, mocks.truths, block + 1, rng_joint)
        second = self.second and self.second(
            mocks.own_data, mocks.own_truths, block + 1, rng_second
        )
        found = joint if statistics.is_update else second
        assert found is not None
        compared, routes = found
        data = statistics.joint.with_last(mocks.data) if statistics.is_update else mocks.own_data
        entropy, efficiency = statistics.relative_entropy(compared, data, rng)

        log_l = mocks.log_l
        if statistics.is_update and statistics.needs_marginalizing:
            log_l = statistics.log_ratio(mocks.truths[:, None], data, rng)[0][:, 0]
        nested = log_l - compared.log_z + statistics.reference.log_z
        is_observed = np.isclose(mocks.own_data, statistics.second.observed, rtol=1e-12, atol=0)
        others = [statistics.others(joint[0], second[0])] if joint and second else []
        return np.column_stack(
            [
                entropy,
                nested,
                routes,
                efficiency,
                is_observed.all(1),
                *others,
                self.controls(mocks.data),
            ]
        )


def _draw(
    statistics: Statistics, source: Bank, replicate: int, n: int, rng: np.random.Generator
) -> _Mocks:
    joint, second = statistics.joint, statistics.second
    points, term = source.truths(replicate, n, rng), joint.terms[1]
    truths, theta = source.base.x[points], source.table.theta[points]
    predictions = source.table.predictions(points)
    data = own_data = term.simulate(predictions, theta, rng)
    if term.given is not None:
        own_data = second.terms[0].whiten(joint.raw(joint.with_last(data), 1))
    own_truths = np.delete(truths, slice(joint.n_shared, statistics.first.space.size), axis=1)
    return _Mocks(truths, data, term.log_likelihood(data, predictions, theta), own_truths, own_data)
