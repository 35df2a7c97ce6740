import mpmath
import numpy as np
import pytest
from synthetic import gaussian_chain

import cosmoconcord as cc
from cosmoconcord.core.diagnostics import diagnose
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.numerics.sigma import chi2_log_sf


def whole(chain, seed=0):
    return Marginal(chain, chain.names, seed)


@pytest.mark.parametrize("autocorrelation", [0.0, 0.5, 0.95])
def test_effective_size_of_an_autoregressive_chain(autocorrelation):
    chain = gaussian_chain([0, 0], np.eye(2), 50_000, np.random.default_rng(0), autocorrelation)
    expected = 50_000 * (1 - autocorrelation) / (1 + autocorrelation)
    assert whole(chain).effective_size == pytest.approx(expected, rel=0.15)


def test_errors_of_weighted_autocorrelated_moments_match_their_scatter():
    rng = np.random.default_rng(1)
    found, quoted = [], []
    for seed in range(200):
        chain = gaussian_chain(0, 1, 4000, rng, 0.8, weights=rng.exponential(size=4000))
        marginal = whole(chain, seed)
        found.append([marginal.mean[0], marginal.cov[0, 0]])
        quoted.append([moment.std() for moment in marginal.replicate_moments])
    np.testing.assert_allclose(np.mean(quoted, axis=0), np.std(found, axis=0), rtol=0.15)


def ideal_nested_run(rng, n_live=200, d=3):
    log_volume = -np.cumsum(rng.exponential(1 / n_live, 18 * n_live))
    radius = 30 * np.exp(log_volume / d)
    direction = rng.normal(size=(len(radius), d))
    samples = direction * (radius / np.linalg.norm(direction, axis=1))[:, None]
    log_likelihood = -(radius**2) / 2
    weights = np.exp(log_likelihood - np.arange(len(radius)) / n_live)
    return cc.Chain(samples, names=["a", "b", "c"], weights=weights, log_likelihood=log_likelihood)


def test_errors_of_a_nested_run_include_the_volume_noise():
    rng = np.random.default_rng(2)
    found, quoted = [], []
    for seed in range(150):
        marginal = whole(ideal_nested_run(rng), seed)
        values = np.column_stack([marginal.chain.log_likelihood[marginal.rows], marginal.x[:, 0]])
        found.append(marginal.weights @ values)
        quoted.append(marginal.resampling.means(values).std(axis=0))
    np.testing.assert_allclose(np.mean(quoted, axis=0), np.std(found, axis=0), rtol=0.2)


def test_interleaved_walkers_are_untangled():
    rng = np.random.default_rng(3)
    walkers = gaussian_chain(np.zeros(16), np.eye(16), 3000, rng, 0.9).samples
    chain = cc.Chain(walkers.ravel(), names=["x"], chain_ids=np.tile(np.arange(16), 3000))
    assert whole(chain).effective_size == pytest.approx(48_000 / 19, rel=0.2)


def test_a_periodic_parameter_is_unwrapped_across_its_edge():
    angles = np.random.default_rng(4).normal(0.1, 0.3, 20_000) % (2 * np.pi)
    chain = cc.Chain(angles, names=["phi"], bounds={"phi": (0, 2 * np.pi)}, periodic=["phi"])
    marginal = Marginal(chain, ("phi",), near={"phi": 6.0})
    assert marginal.mean[0] == pytest.approx(2 * np.pi + 0.1, abs=0.01)
    assert marginal.cov[0, 0] == pytest.approx(0.09, rel=0.05)


def test_r_minus_1_is_the_variance_of_means_over_the_mean_variance():
    rng = np.random.default_rng(5)
    offsets = np.array([0, 0.2, -0.3, 1.0])
    samples = rng.normal(size=(4, 20_000)) + offsets[:, None]
    chain = cc.Chain(samples.ravel(), names=["x"], chain_ids=np.repeat(range(4), 20_000))
    health = diagnose(whole(chain))
    assert health.r_minus_1 == pytest.approx(samples.mean(1).var(ddof=1) / samples.var(1).mean())
    assert "has not converged" in health.cautions[0]


def test_a_dominant_row_is_flagged():
    rng = np.random.default_rng(6)
    assert not diagnose(whole(gaussian_chain(0, 1, 5000, rng))).cautions
    chain = gaussian_chain(0, 1, 5000, rng, weights=np.r_[300, np.ones(4999)])
    assert any("single row dominates" in caution for caution in diagnose(whole(chain)).cautions)


@pytest.mark.parametrize(("x", "dof"), [(3, 1.14), (40, 6), (2000, 1), (5000, 30.5), (1e6, 2)])
def test_chi2_tail_against_mpmath(x, dof):
    exact = mpmath.log(mpmath.gammainc(dof / 2, x / 2, regularized=True))
    assert chi2_log_sf(x, dof) == pytest.approx(float(exact), rel=1e-11)


@pytest.mark.parametrize("has_repeats", [True, False])
def test_unlabelled_walkers_are_not_taken_for_independent_rows(has_repeats):
    rng = np.random.default_rng(7)
    walkers = gaussian_chain(np.zeros(20), np.eye(20), 1500, rng, 0.8).samples
    steps = np.repeat(walkers, 1 + has_repeats, axis=0)
    chain = cc.Chain(steps.ravel(), names=["x"])
    assert whole(chain).effective_size == pytest.approx(30_000 / 9, rel=0.35)
