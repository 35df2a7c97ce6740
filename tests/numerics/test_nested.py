from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nested_runs import dead_points, exact_statistics
from scipy.special import logsumexp

from cosmoconcord.numerics.nested import live_counts, log_weights, nested_statistics


def table(log_likelihood, birth):
    return np.array(astuple(nested_statistics(log_likelihood, birth))).T


@pytest.mark.parametrize("d", [1, 4])
def test_values_are_unbiased_and_errors_match_the_scatter_of_runs(d):
    rng = np.random.default_rng(d)
    values, errors = np.stack([table(*dead_points(d, 200, rng)) for _ in range(300)], axis=1)
    assert np.abs(values.mean(axis=0) - exact_statistics(d)) == pytest.approx(0, abs=0.04)
    assert errors.mean(axis=0) == pytest.approx(values.std(axis=0), rel=0.15)


def test_errors_agree_with_anesthetic_when_the_live_points_vary():
    anesthetic = pytest.importorskip("anesthetic")
    rng = np.random.default_rng(0)
    runs = dead_points(3, 100, rng), dead_points(3, 150, rng, depth=5)
    log_likelihood, birth = np.hstack(runs)
    theirs = anesthetic.NestedSamples(logL=log_likelihood, logL_birth=birth).stats(2000)
    values, errors = table(log_likelihood, birth)
    assert errors == pytest.approx(theirs.std().to_numpy(), rel=0.1)
    assert (np.abs(values - theirs.mean().to_numpy()) < 0.25 * errors).all()


@given(seed=st.integers(0, 1000), offset=st.floats(-1e4, 1e4))
def test_weights_follow_their_rows_and_sum_to_the_evidence(seed, offset):
    rng = np.random.default_rng(seed)
    log_likelihood, birth = dead_points(2, 20, rng)
    order = rng.permutation(len(birth))
    moved = log_weights(log_likelihood[order] + offset, birth[order] + offset)
    assert moved - offset == pytest.approx(log_weights(log_likelihood, birth)[order], abs=1e-6)
    assert logsumexp(moved) - offset == pytest.approx(table(log_likelihood, birth)[0, 0], abs=1e-6)


@pytest.mark.parametrize("log_zero", [-1e30, -1e300])
def test_a_plateau_takes_its_share_of_the_prior(log_zero):
    # 700 of 1000 prior draws have no likelihood; they are replaced by points with L = 1.
    log_likelihood = np.repeat([log_zero, 0.0, 0.0], [700, 300, 700])
    birth = np.repeat([-np.inf, log_zero], [1000, 700])
    assert live_counts(log_likelihood, birth)[[0, 699, 700]].tolist() == [1000, 301, 1000]
    (log_z, *_), (error, *_) = table(log_likelihood, birth)
    assert log_z == pytest.approx(np.log(0.3), abs=0.005)
    assert error == pytest.approx(np.sqrt(0.7 / 300), rel=0.05)


def test_a_birth_rounded_onto_its_own_contour_still_counts():
    counts = live_counts(np.array([1.0, 2.0, 2.0]), np.array([-np.inf, 1.0, 2.0]))
    assert counts.tolist() == [1, 2, 1]
