"""Mocks of the second data set, drawn from the first posterior, and their statistics."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.bank import Bank, covering
from cosmoconcord.simulation.controls import Controls
from cosmoconcord.simulation.mock_posteriors import MockPosteriors, Mocks
from cosmoconcord.simulation.sampler import N_REPLICATES, Sample
from cosmoconcord.simulation.statistics import Statistics

_PILOTS = 96
_TOLERATED_NOISE = 0.2  # in a mock's D, over the scatter of D; it moves a σ by 2% at most
_RETRIES = 3


class Columns(NamedTuple):
    """One value for each mock; the last two have several."""

    relative_entropy: Floats
    nested: Floats  # the summand of eq. 10
    route: Floats
    efficiency: Floats  # of the integrals over private parameters
    is_observed: Floats  # discrete data can repeat the real ones
    others: Floats
    controls: Floats


@dataclass(frozen=True, eq=False)
class SurpriseMocks:
    """The job of one block. `other` is the posterior, joint or second, that D does not need."""

    statistics: Statistics
    source: Bank
    controls: Controls
    compared: MockPosteriors
    other: MockPosteriors | None
    noise: float = 0.0  # the numerical error of a mock's D, over the scatter of D
    shared_error: float = 0.0  # nats by which the one bank may shift the D of all mocks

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
        pilots = draw_mocks(statistics, source, 1, int(np.clip(bank_size // 64, 32, _PILOTS)), rng)
        (other_rng,) = rng.spawn(1)

        def posteriors(is_joint: bool, stream: np.random.Generator) -> MockPosteriors:
            if is_joint:
                return MockPosteriors.of(statistics.joint, source, pilots, stream)
            problem, own = statistics.second, _for_second(statistics, pilots)
            base = covering(problem, own.data, own.truths, bank_size, stream)
            bank = Bank.of(problem, base, statistics.wanted(problem))
            return MockPosteriors.of(problem, bank, own, stream)

        compared = posteriors(statistics.is_update, rng)
        other = posteriors(not statistics.is_update, other_rng) if with_others else None
        job = cls(statistics, source, Controls.of(source, rng), compared, other)
        return job._tuned(pilots if statistics.is_update else _for_second(statistics, pilots), rng)

    def __call__(self, block: int, size: int, rng: np.random.Generator) -> Floats:
        """Truths come from one replicate of the bank, and weights from the next."""
        statistics, (other_rng,) = self.statistics, rng.spawn(1)
        joint = draw_mocks(statistics, self.source, block, size, rng)
        own = _for_second(statistics, joint)
        mocks, other_mocks = (joint, own) if statistics.is_update else (own, joint)
        compared, routes = self.compared(mocks, block + 1, rng)
        data = self.compared.problem.with_last(mocks.data)
        entropy, efficiency = statistics.relative_entropy(compared, data, rng)

        log_l = joint.log_l
        if statistics.is_update and statistics.needs_marginalizing:
            log_l = statistics.log_ratio(joint.truths[:, None], data, rng)[0][:, 0]
        nested = log_l - compared.log_z + statistics.reference.log_z
        is_observed = np.isclose(own.data, statistics.second.observed, rtol=1e-12, atol=0).all(1)
        others: Floats = np.empty((size, 0))
        if self.other is not None:
            others = statistics.others(compared, self.other(other_mocks, block + 1, other_rng)[0])
        controls = self.controls(joint.data)
        return np.column_stack([entropy, nested, routes, efficiency, is_observed, others, controls])

    def columns(self, rows: Floats) -> Columns:
        """The blocks' rows by name."""
        n_single = len(Columns._fields) - 2
        end = rows.shape[1] - self.controls.axes.shape[1]
        return Columns._make([*rows.T[:n_single], rows[:, n_single:end], rows[:, end:]])

    def _tuned(self, pilots: Mocks, rng: np.random.Generator) -> Self:
        """Analyse the pilots twice, and work harder on the route whose two answers differ."""
        compared = self.compared
        for remaining in reversed(range(_RETRIES + 1)):
            one, two = (self._trial(compared, pilots, half, rng) for half in (0, 1))
            squares = (one[0] - two[0]) ** 2 / 2 / max(float(np.var(one[0] + two[0])) / 4, 1e-30)
            by_bank, noise = np.maximum(one[1], two[1]) == 0, float(np.sqrt(squares.mean()))
            if noise < _TOLERATED_NOISE or not remaining:
                break
            compared = compared.harder(on_bank=squares[by_bank].sum() > squares[~by_bank].sum())
        shared_error = by_bank.mean() * self._bank_error(pilots.data[by_bank], rng)
        return replace(self, compared=compared, noise=noise, shared_error=float(shared_error))

    def _trial(
        self, compared: MockPosteriors, pilots: Mocks, half: int, rng: np.random.Generator
    ) -> Floats:
        """The pilots' D and routes, (2, m), in groups that each use another replicate."""
        width, results = N_REPLICATES // 2, []
        for index, rows in enumerate(np.array_split(np.arange(len(pilots.data)), width)):
            some = Mocks(pilots.data[rows], pilots.truths[rows], pilots.log_l[rows])
            summaries, routes = compared(some, half * width + index, rng, n_replicates=width)
            data = compared.problem.with_last(some.data)
            results.append([self.statistics.relative_entropy(summaries, data, rng)[0], routes])
        return np.hstack(results)

    def _bank_error(self, data: Floats, rng: np.random.Generator) -> float:
        if not len(data):
            return 0.0
        bank = self.compared.bank
        each = (bank.reweight(data, bank.replicate(index), rng) for index in range(N_REPLICATES))
        means = [self.statistics.in_all_parameters(summaries).mean() for summaries in each]
        return float(np.std(means, ddof=1) / np.sqrt(N_REPLICATES))


def draw_mocks(
    statistics: Statistics, source: Bank, replicate: int, n: int, rng: np.random.Generator
) -> Mocks:
    """Mocks for the joint problem."""
    points, term = source.truths(replicate, n, rng), statistics.joint.terms[1]
    theta, predictions = source.table.theta[points], source.table.predictions(points)
    data = term.simulate(predictions, theta, rng)
    return Mocks(data, source.base.x[points], term.log_likelihood(data, predictions, theta))


def _for_second(statistics: Statistics, mocks: Mocks) -> Mocks:
    """The same mocks as the second data set alone sees them."""
    joint, data = statistics.joint, mocks.data
    if joint.terms[1].given is not None:
        data = statistics.second.terms[0].whiten(joint.raw(joint.with_last(data), 1))
    truths = np.delete(mocks.truths, slice(joint.n_shared, statistics.first.space.size), axis=1)
    return replace(mocks, data=data, truths=truths)
