"""Points at which the model is evaluated once, and which every mock then reweights."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.linalg import whitener
from cosmoconcord.numerics.mixture import quadratic_features
from cosmoconcord.numerics.moments import weighted_moments
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.proposal import Proposal
from cosmoconcord.simulation.quasi_random import systematic_picks
from cosmoconcord.simulation.sampler import N_REPLICATES, Sample, weighted_draws
from cosmoconcord.simulation.summaries import Summaries, Wanted
from cosmoconcord.simulation.term import Table
from cosmoconcord.simulation.weights import FLOOR, normalized, tempering

_PAIRS_A_PASS = 1 << 16  # of mock and point; keeps the temporaries in the processor's cache
_COMPONENTS = (4, 8)
_POINTS_A_PILOT = 24


@dataclass(frozen=True, eq=False)
class Bank:
    """Weighted points of the posterior before the last data set, and that set's predictions."""

    base: Sample
    table: Table
    wanted: Wanted
    features: Floats  # (n, 1 + moments), single precision, of the standardized shared parameters
    extras: Floats  # (n, terms + 1): the base's ln weight, its ln L by term, the tracked value
    centre: Floats
    colour: Floats
    log_z: float | None  # of the base, where the points cover all of it

    @classmethod
    def of(cls, problem: Problem, base: Sample, wanted: Wanted) -> Self:
        term, theta = problem.terms[-1], problem.space.theta(base.x)
        shared = base.x[:, : problem.n_shared]
        distances = np.abs(shared - np.median(shared, axis=0)) / shared.std(axis=0)
        is_core = (distances.max(axis=1) < 3).astype(float)
        centre, cov = weighted_moments(shared, is_core + 1e-12)
        features = quadratic_features(whitener(cov) @ (shared - centre).T).T
        tracked = np.zeros(len(theta)) if wanted.tracked is None else wanted.tracked(base.x)
        return cls(
            base=base,
            table=Table.of(term, theta, term.predict(theta), base.log_weights),
            wanted=wanted,
            features=np.ascontiguousarray(features, dtype=np.float32),
            extras=np.column_stack([base.log_weights, *base.log_l, tracked]).astype(np.float32),
            centre=centre,
            colour=np.linalg.cholesky(cov),
            log_z=float(normalized(base.log_weights)[1]) if base.problem.terms else None,
        )

    def replicate(self, index: int, count: int = 1) -> slice:
        """The points of `count` of the independent draws: the run that holds this one."""
        first = index % N_REPLICATES // count * count
        return slice(*np.searchsorted(self.base.replicate, [first, first + count]))

    def truths(self, replicate: int, n: int, rng: np.random.Generator) -> Ints:
        """n random points of the base posterior."""
        points = self.replicate(replicate)
        weights = normalized(self.base.log_weights[points])[0]
        return np.asarray(points.start + rng.choice(len(weights), n, p=weights))

    def scouts(self, data: Floats, points: slice, n: int, rng: np.random.Generator) -> Floats:
        """n points for each mock, (m, n, d), from its posterior heated until they spread out."""
        log_weights = self.table(data, points)
        power = tempering(log_weights, min(2 * n, log_weights.shape[1] / 2))
        weights = normalized(power[:, None] * log_weights)[0]
        return np.asarray(self.base.x[points][systematic_picks(weights + 1e-30, n, rng)])

    def reweight(self, data: Floats, points: slice, rng: np.random.Generator) -> Summaries:
        """The posteriors for rows of the last data set, from some replicates."""
        x, m = self.base.x[points], len(data)
        columns = np.hstack([self.features[points], self.extras[points]])
        sums, peaks = np.empty((m, columns.shape[1])), np.empty(m)
        squares, entropy = np.empty(m), np.empty(m)
        picks = np.empty((m, self.wanted.n_picks, x.shape[1]))
        step = max(_PAIRS_A_PASS // len(x), 4)
        for start in range(0, m, step):
            rows = slice(start, start + step)
            log_weights = self.table(data[rows], points)
            peaks[rows] = np.maximum(log_weights.max(axis=1), -1e30)
            log_weights -= peaks[rows, None]
            relative = np.maximum(log_weights, FLOOR, out=log_weights).astype(np.float32)
            weights = np.exp(relative)
            sums[rows] = weights @ columns
            squares[rows], entropy[rows] = np.vecdot(weights, weights), np.vecdot(weights, relative)
            picks[rows] = self.wanted.pick(x, weights, rng)

        total, d = sums[:, 0], len(self.centre)
        means, extras = np.hsplit(sums / total[:, None], [self.features.shape[1]])
        mean, second = means[:, 1 : d + 1], np.empty((m, d, d))
        i, j = np.triu_indices(d)
        second[:, i, j] = second[:, j, i] = means[:, d + 1 :]
        last = entropy / total + peaks - extras[:, 0]
        return Summaries(
            log_z=np.log(total) + peaks + self._log_scale(points),
            log_l=np.column_stack([extras[:, 1:-1], last]),
            tracked=extras[:, -1],
            mean=self.centre + mean @ self.colour.T,
            cov=self.colour @ (second - mean[:, :, None] * mean[:, None, :]) @ self.colour.T,
            picks=picks,
            size=np.where(peaks > -1e30, total**2 / squares, 0),
        )

    def _log_scale(self, points: slice) -> float:
        """Normalizing on the same points cancels their noise, which a weak update depends on."""
        if self.log_z is not None:
            return self.log_z - float(normalized(self.base.log_weights[points])[1])
        return math.log(N_REPLICATES / (np.ptp(self.base.replicate[points]) + 1))


def covering(
    problem: Problem, data: Floats, truths: Floats, n_points: int, rng: np.random.Generator
) -> Sample:
    """Weighted points of the prior, placed where the posteriors of these pilot mocks lie."""
    space, term = problem.space, problem.terms[-1]
    prior_alone = problem.without_last()
    cloud = _near_modes(problem, data[: len(data) // 2], truths[: len(data) // 2], rng)
    proposal = Proposal.fitted(space, cloud, np.ones(len(cloud)), _COMPONENTS[0], rng)
    for n_components in _COMPONENTS:
        drawn = weighted_draws(prior_alone, proposal, max(n_points // 16, 512), rng)
        theta = space.theta(drawn.x)
        log_weights = Table.of(term, theta, term.predict(theta), drawn.log_weights)(data)
        power = tempering(log_weights, _POINTS_A_PILOT)
        weights = normalized(power[:, None] * log_weights)[0].mean(axis=0)
        # Where the points are too sparse for a mock, its own modes say more than they do.
        sparse = np.full(len(cloud), (0.1 + (power < 0.5).mean()) / len(cloud))
        x, weights = np.vstack([drawn.x, cloud]), np.append(weights, sparse)
        proposal = Proposal.fitted(space, x, weights, n_components, rng)
    return weighted_draws(prior_alone, proposal, n_points, rng)


def _near_modes(problem: Problem, data: Floats, truths: Floats, rng: np.random.Generator) -> Floats:
    """Rough posterior draws of each mock, found from its truth and from anywhere in the prior."""
    m, space = len(data), problem.space
    starts, anchor = np.vstack([truths, space.draw(m, rng)]), space.draw(2 * m, rng)
    modes = find_modes(problem, starts, np.vstack([data, data]), tolerance=0.2, anchor=anchor)
    plausible = modes.cost < np.tile(modes.cost[:m], 2) + 5 + space.size
    roots = np.linalg.cholesky(modes.cov[plausible])
    noise = rng.normal(size=(len(roots), 16, space.size)) @ roots.swapaxes(1, 2)
    return np.asarray((modes.x[plausible, None] + noise).reshape(-1, space.size))
