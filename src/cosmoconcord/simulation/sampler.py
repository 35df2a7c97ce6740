"""The posterior of the real data, by adaptive importance sampling.

Searches from many starts find the modes and spread along degeneracies. A mixture is then fitted to
the weighted draws, round after round, until it follows the posterior.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation.modes import Modes, find_modes
from cosmoconcord.simulation.own_proposals import own_draws
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.proposal import Proposal
from cosmoconcord.simulation.weights import effective_size, normalized, tempering

N_REPLICATES = 8  # independent draws, whose scatter gives errors
_COMPONENTS = (1, 4, 8, 16, 16, 32, 32, 48, 48, 48, 64, 64, 64, 64)  # in each round
_GOOD_EFFICIENCY = 0.45
_MOST_SEEDS, _SEED_SHARE = 24, 1 / 16
_NEGLIGIBLE_COST = 25.0
_MOST_GROWTH = 16


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted points of a posterior, all inside the prior."""

    problem: Problem
    proposal: Proposal
    x: Floats  # (n, d)
    log_l: Floats  # (terms, n)
    log_weights: Floats  # they sum to the evidence
    replicate: Ints
    n_drawn: int  # the points outside the prior included

    @cached_property
    def weights(self) -> Floats:
        return normalized(self.log_weights)[0]

    @property
    def size(self) -> float:
        return float(effective_size(self.weights))

    @cached_property
    def jackknife(self) -> tuple[Floats, Floats]:
        """Weights (1 + replicates, n) and ln Z: of all points, then without each replicate."""
        left_out = self.replicate == np.arange(-1, N_REPLICATES)[:, None]
        weights, log_z = normalized(np.where(left_out, -np.inf, self.log_weights))
        log_z[1:] += math.log(N_REPLICATES / (N_REPLICATES - 1))
        return weights, log_z


def jackknife_error(values: Floats) -> float:
    """The error of values[0], from the values without each replicate that follow it."""
    return float(values[1:].std() * math.sqrt(N_REPLICATES - 1))


def sample(problem: Problem, n_points: int, rng: np.random.Generator) -> Sample:
    """About `n_points` draws, or more where they would be worth under a quarter of that."""
    proposal, efficiency = _adapt(problem, max(n_points // 16, 512), rng)
    growth = np.clip(0.25 / efficiency, 1, _MOST_GROWTH)
    return weighted_draws(problem, proposal, int(n_points * growth), rng)


def weighted_draws(
    problem: Problem, proposal: Proposal, n_points: int, rng: np.random.Generator
) -> Sample:
    n = n_points // N_REPLICATES
    x = np.vstack([proposal.draw(n, rng) for _ in range(N_REPLICATES)])
    rows, log_l, log_target = _evaluated(problem, x)
    log_weights = log_target - proposal.log_pdf(x[rows]) - math.log(len(x))
    return Sample(problem, proposal, x[rows], log_l, log_weights, rows // n, len(x))


def search(problem: Problem, n_starts: int, rng: np.random.Generator, tolerance: float) -> Modes:
    """Modes of the real data from the best of many prior draws, and from others at random."""
    draws = problem.space.draw(8 * n_starts, rng)
    order = np.argsort(-problem.log_likelihood(draws[None], problem.observed)[0])
    others = rng.choice(order[n_starts // 2 :], n_starts - n_starts // 2, replace=False)
    starts = draws[np.concatenate([order[: n_starts // 2], others])]
    anchor = problem.space.draw(n_starts, rng)  # spreads the modes along degeneracies
    modes = find_modes(problem, starts, problem.observed, tolerance=tolerance, anchor=anchor)
    check_possible(problem, modes.cost)
    return modes


def check_possible(problem: Problem, costs: Floats) -> None:
    if not np.isfinite(costs).any():
        raise InputError(
            f"{problem.label}: the likelihood is zero at every point that was drawn from the "
            "prior. Narrow the prior to where the data are possible."
        )


def _evaluated(problem: Problem, x: Floats) -> tuple[Ints, Floats, Floats]:
    """The rows that have any posterior, with their ln L by term and their ln(prior × L)."""
    log_prior, log_l = problem.evaluate(x[None], problem.observed)
    rows = np.flatnonzero(np.isfinite(log_prior[0]))
    return rows, log_l[:, 0, rows], (log_prior + log_l.sum(axis=0))[0, rows]


def _adapt(problem: Problem, n_a_round: int, rng: np.random.Generator) -> tuple[Proposal, float]:
    """The best proposal found, and the share of its draws that count."""
    space, d = problem.space, problem.space.size
    n = n_a_round * max(d // 3, 1)
    modes = search(problem, min(n_a_round // 16, 32 + 8 * d), rng, 0.05)
    seeds = _around_modes(problem, modes)
    # One mode's own proposal can follow a ridge too thin for the first rounds to land on.
    start = modes.x[None, modes.cost.argmin()]
    own = [draws for _, draws in own_draws(problem, problem.observed, start, n // 2, rng)]
    proposals, x, log_target = [seeds], np.empty((0, d)), np.empty(0)
    log_q: list[Floats] = []  # each proposal's density at every point drawn so far
    for index, n_components in enumerate(_COMPONENTS):
        draws = proposals[-1].draw(n, rng)
        rows, _, values = _evaluated(problem, draws)
        earlier = [*log_q, proposals[-1].log_pdf(x)]
        log_q = [
            np.append(v, q.log_pdf(draws[rows])) for v, q in zip(earlier, proposals, strict=True)
        ]
        x, log_target = np.vstack([x, draws[rows]]), np.append(log_target, values)
        log_weights = log_target - np.logaddexp.reduce(log_q, axis=0) - math.log(n)
        weights, log_z = normalized(log_weights)
        # Judged on all points, a proposal pays for any region that it misses.
        efficiencies = np.exp(2 * log_z - normalized(log_weights + log_target - log_q)[1])
        is_settled = effective_size(weights) > 0.2 * len(log_q) * n * efficiencies.max()
        if index and is_settled and efficiencies[1:].max() > _GOOD_EFFICIENCY * 0.88**index:
            break
        power = tempering(log_weights[None], min(30 * d + 20 * n_components, len(x) / 4))
        cloud = x, normalized(power * log_weights)[0]
        if own and not index:
            cloud = own[0].x[0], own[0].weights[0]
        fitted = Proposal.fitted(space, *cloud, n_components, rng)
        proposals.append(fitted.mixed_with(seeds, _SEED_SHARE))
    best = 1 + int(efficiencies[1:].argmax())
    best = 0 if efficiencies[0] > 2 * efficiencies[best] else best
    return proposals[best], max(float(efficiencies[best]), 1e-9)


def _around_modes(problem: Problem, modes: Modes) -> Proposal:
    """Laplace approximations at the plausible modes that lie farthest from each other."""
    plausible = np.flatnonzero(modes.cost < modes.cost.min() + _NEGLIGIBLE_COST + modes.x.shape[1])
    chosen, nearest = [int(modes.cost.argmin())], np.full(len(plausible), np.inf)
    while len(chosen) < _MOST_SEEDS:
        offsets = modes.x[plausible] - modes.x[chosen[-1]]
        nearest = np.minimum(nearest, ((offsets @ modes.hessian[chosen[-1]]) * offsets).sum(axis=1))
        if nearest.max() < 1:
            break
        chosen.append(int(plausible[nearest.argmax()]))
    weights = 0.05 + np.exp((modes.cost.min() - modes.cost[chosen]) / 4)
    return Proposal.of(problem.space, weights, modes.x[chosen], modes.cov[chosen])
