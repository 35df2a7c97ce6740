"""Sequential Monte Carlo for the mocks that nothing cheaper can handle, many at once.

Particles start from the bank's proposal q and follow q^(1 − β) (prior × L)^β up to β = 1
(Del Moral, Doucet and Jasra 2006). It needs no derivatives, and keeps several modes.
"""

import math

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation.bank import Bank
from cosmoconcord.simulation.local import Draws
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.quasi_random import systematic_picks
from cosmoconcord.simulation.sampler import N_REPLICATES
from cosmoconcord.simulation.summaries import moments
from cosmoconcord.simulation.weights import normalized, tempering

_KEPT = 0.6  # the share of the particles that stays effective in a step
_ACCEPTANCE = 0.45
_FEWEST_MOVES = 6  # at each temperature
_MOST_TEMPERATURES = 200


def anneal(
    problem: Problem, bank: Bank, points: slice, data: Floats, n: int, rng: np.random.Generator
) -> Draws:
    """n particles for each row of `data`, starting from one replicate of the bank."""
    m, d = len(data), problem.space.size
    n_drawn = bank.base.n_drawn / N_REPLICATES
    ratio = bank.table(data[:, -problem.terms[-1].size :], points) + math.log(bank.base.n_drawn)
    beta = tempering(ratio, min(n, ratio.shape[1] / 2))
    weights, log_z = normalized(beta[:, None] * ratio)
    log_z -= math.log(n_drawn)
    picks = systematic_picks(weights + 1e-30, n, rng)
    x, ratio = bank.base.x[points][picks], np.take_along_axis(ratio, picks, axis=1)
    steps, rows = np.full((m, d), 1.5), np.arange(m)
    for remaining in reversed(range(_MOST_TEMPERATURES)):
        x[rows], ratio[rows], steps[rows] = _move(
            problem, bank, data[rows], x[rows], ratio[rows], beta[rows], steps[rows], rng
        )
        rows = rows[beta[rows] < 1]
        if not len(rows):
            break
        left = 1 - beta[rows]
        rise = tempering(ratio[rows], _KEPT * n, left) if remaining > 1 else left
        weights, log_sum = normalized(rise[:, None] * ratio[rows])
        log_z[rows] += log_sum - math.log(n)
        beta[rows] = np.where(rise == left, 1, beta[rows] + rise)
        survivors: tuple[Ints, Ints] = rows[:, None], systematic_picks(weights + 1e-30, n, rng)
        x[rows], ratio[rows] = x[survivors], ratio[survivors]
    return Draws(x, np.full((m, n), 1 / n), log_z, problem.evaluate(x, data)[1])


def _move(
    problem: Problem,
    bank: Bank,
    data: Floats,
    x: Floats,
    ratio: Floats,
    beta: Floats,
    steps: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """Metropolis steps along each principal axis of a mock's particles, each with its own size.

    `ratio` is ln(prior × L / q).
    """
    m, n, d = x.shape

    def proposal_density(points: Floats) -> Floats:
        return bank.base.proposal.log_pdf(points.reshape(-1, d)).reshape(m, n)

    variances, axes = np.linalg.eigh(moments(x, np.full((m, n), 1 / n))[1])
    axes *= np.sqrt(np.abs(variances) + 1e-12 * variances[:, -1:])[:, None, :]
    log_q = proposal_density(x)
    for move in range(max(_FEWEST_MOVES, 2 * d)):
        axis = move % d
        lengths = steps[:, axis, None] * rng.standard_normal((m, n))
        trial = x + lengths[..., None] * axes[:, None, :, axis]
        log_prior, log_l = problem.evaluate(trial, data)
        trial_q = proposal_density(trial)
        trial_ratio = log_prior + log_l.sum(axis=0) - trial_q
        odds = trial_q - log_q + beta[:, None] * (trial_ratio - ratio)
        accepted = odds > -rng.standard_exponential((m, n))
        np.copyto(x, trial, where=accepted[..., None])
        ratio, log_q = np.where(accepted, trial_ratio, ratio), np.where(accepted, trial_q, log_q)
        steps[:, axis] *= ((accepted.mean(axis=1) + 0.05) / (_ACCEPTANCE + 0.05)).clip(0.3, 1.6)
    return x, ratio, steps
