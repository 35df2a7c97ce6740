"""How often automatic burn-in cuts a stationary chain, and how much of a transient it leaves.

python benchmarks/study_burn_in.py [runs of each kind]
"""

import sys

import numpy as np
from scipy.signal import lfilter

from cosmoconcord.io.burn_in import burn_in_rows

N_ROWS = 3000
SHAPES = [(1, 2, 0.0), (1, 6, 0.9), (1, 6, 0.97), (4, 6, 0.97), (4, 25, 0.9), (16, 3, 0.97)]
TRANSIENTS = [(100, 20), (10, 100), (5, 250), (3, 300)]  # first offset in σ, rows for each e-fold


def stationary(rng, n_chains, d, correlation):
    noise = rng.normal(size=(n_chains, N_ROWS, d))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1.0], [1.0, -correlation], noise, axis=1)


def metropolis(rng, log_density, n_chains):
    """Random-walk chains in four parameters, after a warm-up as long as what is kept."""
    x, rows = np.ones((n_chains, 4)), []
    for _ in range(2 * N_ROWS):
        proposal = x + 0.8 * rng.normal(size=x.shape)
        accepted = np.log(rng.random(n_chains)) < log_density(proposal) - log_density(x)
        x = np.where(accepted[:, None], proposal, x)
        rows.append(x)
    return np.stack(rows[N_ROWS:], axis=1)


def gaussian(x):
    return -0.5 * (x**2).sum(axis=1)


def curved(x):
    return gaussian(x[:, [0, 2, 3]]) - 2 * (x[:, 1] - x[:, 0] ** 2) ** 2


def heavy_tailed(x):
    return -3.5 * np.log1p((x**2).sum(axis=1) / 3)


def cuts_of(x, with_likelihood, log_density=gaussian):
    flat = x.reshape(-1, x.shape[2])
    chains = np.arange(len(flat)).reshape(x.shape[:2])
    log_likelihood = log_density(flat) if with_likelihood else None
    return np.array(burn_in_rows(list(chains), list(flat.T), np.ones(len(flat)), log_likelihood))


def main(n_runs):
    rng = np.random.default_rng(0)
    print("chains, parameters, correlation of neighbours: stationary runs that lose any row")
    for shape in SHAPES:
        alarms = [cuts_of(stationary(rng, *shape), run % 2).any() for run in range(n_runs)]
        print(f"  {shape}: {np.mean(alarms):.1%}")
    for density in (curved, heavy_tailed):
        runs = np.split(metropolis(rng, density, 4 * n_runs), n_runs)
        alarms = [cuts_of(x, run % 2, density).any() for run, x in enumerate(runs)]
        print(f"  4 Metropolis chains, {density.__name__}: {np.mean(alarms):.1%}")
    print("offset, e-folding rows, in each of 4 chains: bias left (median, worst); rows cut")
    for offset, duration in TRANSIENTS:
        transient = offset * np.exp(-np.arange(N_ROWS) / duration)
        biases, shares = [], []
        for run in range(n_runs):
            x = stationary(rng, 4, 6, 0.9)
            x[..., 0] += transient
            cuts = cuts_of(x, run % 2)
            biases.append(np.concatenate([transient[cut:] for cut in cuts]).mean())
            shares.append(cuts.mean() / N_ROWS)
        print(
            f"  {offset}σ, {duration}: {np.median(biases):.3f}σ, {max(biases):.3f}σ; "
            f"{np.median(shares):.0%}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
