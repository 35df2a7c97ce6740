"""D of single mocks in four parameters, as `simulate_surprise` finds it and as dynesty does.

python benchmarks/study_simulation.py [MOCKS]
"""

import sys

import numpy as np
from case_simulation import datasets, experiments, nested_run

from cosmoconcord.simulation.problem import Problem, named
from cosmoconcord.simulation.surprise_mocks import SurpriseMocks, draw_mocks
from cosmoconcord.simulation.surprise_observed import Observed

D, BANK_SIZE = 4, 32_768


def compare(tightness, n_mocks, n_live=500):
    """Rows of our D, dynesty's and its error, in bits."""
    rng = np.random.default_rng(0)
    sets, prior = datasets(D, tightness)
    one, two = named(sets)
    problems = tuple(Problem.of(group, prior) for group in ([one], [two], [one, two]))
    observed = Observed.of(problems, "update", with_others=False, n_points=BANK_SIZE, rng=rng)
    statistics = observed.statistics
    job = SurpriseMocks.of(
        statistics, observed.first, with_others=False, bank_size=BANK_SIZE, rng=rng
    )
    mocks = draw_mocks(statistics, job.source, 0, n_mocks, rng)
    ours = statistics.in_all_parameters(job.compared(mocks, 1, rng)[0])

    first, (_, error, predict) = experiments(D, tightness)
    before, rows = nested_run(D, [first], 0, n_live), []
    for seed, data in enumerate(error * mocks.data):
        run = nested_run(D, [first, (data, error, predict)], seed + 1, n_live)
        log_l = -0.5 * (((predict(run.samples) - data) / error) ** 2).sum(axis=1)
        theirs = run.importance_weights() @ log_l - run.logz[-1] + before.logz[-1]
        rows.append([ours[seed], theirs, np.hypot(run.logzerr[-1], before.logzerr[-1])])
    return np.array(rows) / np.log(2)


if __name__ == "__main__":
    for tightness in (1, 100):
        print(f"second data set {tightness} times tighter: D in bits")
        for ours, theirs, error in compare(tightness, int(sys.argv[1]) if sys.argv[1:] else 5):
            print(f"  ours {ours:6.2f}   dynesty {theirs:6.2f} ± {error:.2f}")
