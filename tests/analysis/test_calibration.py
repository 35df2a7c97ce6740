"""A small, seeded version of benchmarks/study_calibration.py."""

import numpy as np
import pytest
from concordance_cases import FAMILIES, INJECTED_SHIFT, all_measures, likelihoods
from scipy import stats


def pooled(names, repeats, shift):
    rng = np.random.default_rng(0)
    families = [FAMILIES[name] for name in names] * repeats
    return [all_measures(family, likelihoods(family, rng, shift), rng) for family in families]


@pytest.mark.parametrize(
    ("names", "repeats"),
    [
        (["1 parameter", "3 parameters", "autocorrelated, 3", "weak update, 3"], 8),
        (["prior edge, 2", "curved, 2", "heavy tails, 2"], 5),
    ],
)
def test_consistent_pairs_raise_no_extra_alarms(names, repeats):
    trials = pooled(names, repeats, shift=0)
    for kind in trials[0]:
        p = [t[kind].p_value for t in trials if kind in t and t[kind].p_value is not None]
        alarms = sum(value < 0.05 for value in p)
        assert stats.binom.sf(alarms - 1, len(p), 0.05) > 0.005, kind
    assert stats.kstest([t["parameter_shift"].p_value for t in trials], "uniform").pvalue > 0.005


def test_injected_shifts_are_found_in_both_relations():
    trials = pooled(["1 parameter", "3 parameters"], 4, shift=1.5 * INJECTED_SHIFT)
    assert all(t[kind].p_value < 0.05 for t in trials for kind in ("parameter_shift", "update"))
