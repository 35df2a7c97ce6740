"""Three findings of Seehars et al. (2016): uncalibrated measures mislead."""

import numpy as np
import pytest
from scipy import stats

import cosmoconcord as cc


def twins(d, prior_width):
    """Two experiments that measure each of d parameters with unit error."""
    prior = cc.Gaussian(np.zeros(d), prior_width**2 * np.eye(d), names=map(str, range(d)))
    designs, covs = dict.fromkeys("ab", np.eye(d)), dict.fromkeys("ab", np.ones(d))
    return cc.LinearGaussianModel(designs, covs, prior=prior)


def consistent_trials(d, n=400):
    model, rng = twins(d, 1000), np.random.default_rng(0)
    return [model.closed_forms(model.mock(rng), "a", "b") for _ in range(n)]


def test_raw_r_hides_tension_as_the_prior_widens():
    four_sigma_apart = {"a": [-(8**0.5)], "b": [8**0.5]}
    forms = [twins(1, w).closed_forms(four_sigma_apart, "a", "b") for w in (1e2, 1e4, 1e6)]
    assert forms[0].log_r < -2.5
    assert forms[-1].log_r > 5
    assert np.diff([f.log_r for f in forms]) == pytest.approx(np.log(100), abs=0.01)
    assert [f.suspiciousness.significance.sigma.value for f in forms] == pytest.approx(
        [4] * 3, 1e-3
    )


def test_raw_t_overstates_tension_as_parameters_are_added():
    alarms = []
    for d in (1, 3, 10):
        trials = consistent_trials(d)
        log_t = np.array([trial.log_t for trial in trials])
        assert abs(log_t.mean() - d / 2) < 3 * stats.sem(log_t)
        calibrated = [trial.parameter_shift.significance.p_value for trial in trials]
        assert stats.kstest(calibrated, "uniform").pvalue > 0.01
        alarms.append((log_t > 1).mean())
    assert alarms[0] < 0.25 < alarms[1] < 0.95 < alarms[2]


@pytest.mark.parametrize("d", [1, 3, 10])
def test_the_raw_percentile_understates_tension(d):
    trials = consistent_trials(d)
    raw = np.array([trial.raw_percentile for trial in trials])
    calibrated = np.array([trial.best_fit_percentile.significance.p_value for trial in trials])
    assert (raw > calibrated).all()
    assert (raw < 0.05).mean() < 0.02
    assert stats.kstest(calibrated, "uniform").pvalue > 0.01
