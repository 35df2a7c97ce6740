"""Q_DM, Q_UDM, Q_DMAP, N_eff and the best-fit percentile."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from linear_models import random_model, three_chains
from scipy import stats
from synthetic import gaussian_chain

import cosmoconcord as cc
from cosmoconcord.measures.best_fit_percentile import best_fit_percentile, best_fit_percentile_of
from cosmoconcord.measures.effective_parameters import effective_parameters_of
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.q_dm import q_dm_of
from cosmoconcord.measures.q_dmap import q_dmap_of
from cosmoconcord.measures.q_udm import q_udm_of


def measures(a, b, joint, prior=None):
    pair = prepare_pair(a, b, joint=joint, prior=prior, params=a.names)
    update = prepare_pair(a, joint, params=a.names)
    return {
        "q_dm": q_dm_of(pair),
        "q_dmap": q_dmap_of(pair),
        "q_udm": q_udm_of(update, "update"),
        "best_fit_percentile": best_fit_percentile_of(update, "update"),
    }


def summaries(model, data):
    return [model.posterior(data, *sets) for sets in ("a", "b", "ab")]


def assert_within_error(estimate, exact):
    assert abs(estimate.value - exact) < 3.5 * estimate.error


@settings(max_examples=10)
@given(st.integers(1, 10), st.integers(0, 999), st.sampled_from([0.7, 3, 1000]))
def test_exact_posteriors_give_the_closed_forms(d, seed, prior_width):
    rng = np.random.default_rng(seed)
    model = random_model(d, rng, prior_width=prior_width)
    data = model.mock(rng)
    exact, found = (
        model.closed_forms(data, "a", "b"),
        measures(*summaries(model, data), model.prior),
    )
    for name, result in found.items():
        log_p = getattr(exact, name).significance.log_p
        assert result.significance.log_p == pytest.approx(log_p, abs=1e-5)
    assert found["q_dmap"].dof.value == pytest.approx(exact.q_dmap.null.mean(), abs=1e-5)
    assert found["best_fit_percentile"].raw.value == pytest.approx(exact.raw_percentile)


@pytest.mark.parametrize(("d", "prior_width"), [(1, 100), (3, 100), (10, 100), (3, 0.5)])
def test_chains_agree_with_the_closed_forms_within_their_errors(d, prior_width):
    rng = np.random.default_rng(d)
    model = random_model(d, rng, prior_width=prior_width, sizes=(4 * d, 8 * d))
    data = model.mock(rng, truth={"a": np.zeros(d), "b": np.full(d, 1 / d)})
    a, b, joint = three_chains(model, data, rng, autocorrelation=0.5)
    exact, found = model.closed_forms(data, "a", "b"), measures(a, b, joint)
    for name, result in found.items():
        assert_within_error(result.sigma, getattr(exact, name).significance.sigma.value)
    assert_within_error(found["q_dm"].q, exact.q_dm.value)
    assert_within_error(found["q_udm"].q, exact.q_udm.value)
    assert_within_error(found["best_fit_percentile"].raw, exact.raw_percentile)
    for prior in (None, model.chain({}, rng=rng)):
        counted = cc.effective_parameters(a, prior=prior).n_eff
        assert_within_error(counted, exact.a.effective_parameters)
    unminimized = cc.q_dmap(a, b, joint=replace(joint, run=replace(joint.run, best_fit=None)))
    assert not unminimized.from_minimizer
    assert_within_error(unminimized.q, exact.q_dmap.value)


@pytest.mark.parametrize("d", [1, 3, 10])
def test_p_values_from_chains_are_uniform_on_consistent_data(d):
    rng = np.random.default_rng(0)
    model = random_model(d, rng)
    trials = [measures(*three_chains(model, model.mock(rng), rng, n=2000)) for _ in range(30)]
    for name in trials[0]:
        p_values = [trial[name].p_value for trial in trials if trial[name].sigma]
        assert len(p_values) >= 28  # a short chain may fail the check of Gaussianity by chance
        assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("added_precision", [0, 0.05])
def test_a_weak_update_raises_no_false_alarms(added_precision):
    rng, variance = np.random.default_rng(0), 1 / (1 + added_precision)
    p_values = []
    for _ in range(40):
        base = gaussian_chain(np.zeros(2), np.eye(2), 5000, rng)
        shift = rng.normal(0, np.sqrt(1 - variance), 2)
        result = cc.q_udm(base, gaussian_chain(shift, variance * np.eye(2), 5000, rng))
        p_values.append(result.p_value or 1)
    assert np.sum(np.less(p_values, 0.05)) <= stats.binom.ppf(0.99, 40, 0.05)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_units_and_linear_maps_change_nothing(seed):
    rng = np.random.default_rng(seed)
    model = random_model(3, rng, prior_width=1)
    inputs = [*summaries(model, model.mock(rng)), model.prior]
    mix = np.diag([1e-9, 1, 70]) @ stats.ortho_group.rvs(3, random_state=rng)
    mapped = [replace(g, mean=mix @ g.mean, cov=mix @ g.cov @ mix.T) for g in inputs]
    before, after = ([r.p_value for r in measures(*runs).values()] for runs in (inputs, mapped))
    assert after == pytest.approx(before, rel=1e-6)


@pytest.mark.parametrize("peak", [(1.0, 0.5), (0.0, 1.5), (2.0, 2.0)])
def test_the_raw_percentile_follows_a_curved_posterior(peak):
    """y − x²/2 and x are unit normals, so the share outside a contour is exp(−r²/2)."""
    x, rest = np.random.default_rng(0).normal(size=(2, 20_000))
    base = cc.Chain(np.column_stack([x, rest + x**2 / 2]), names=["x", "y"])
    result = best_fit_percentile(base, cc.Gaussian(peak, 0.01 * np.eye(2), names=["x", "y"]))
    assert_within_error(result.raw, np.exp(-(peak[0] ** 2 + (peak[1] - peak[0] ** 2 / 2) ** 2) / 2))
    assert result.raw.error < 0.03
    assert result.sigma is None


def test_q_dm_never_takes_a_box_for_a_gaussian_prior():
    rng = np.random.default_rng(0)
    box = cc.Chain(rng.uniform(-4, 4, 20_000), names=["x"])
    result = cc.q_dm(cc.Gaussian(-1, 1, names=["x"]), cc.Gaussian(1, 1, names=["x"]), prior=box)
    assert not result.prior_corrected
    assert result.q.value == pytest.approx(2)


def test_q_dm_declines_a_prior_narrower_than_the_posteriors():
    a, b, prior = (cc.Gaussian(*moments, names=["x"]) for moments in ((0, 1), (1, 0.1), (0, 0.3)))
    assert "wider than the prior" in cc.q_dm(a, b, prior=prior).significance.reason


def test_q_udm_declines_runs_in_the_wrong_order():
    wide, narrow = cc.Gaussian(0, 2, names=["x"]), cc.Gaussian(1, 1, names=["x"])
    assert cc.q_udm(wide, narrow).q.value == pytest.approx(1)
    assert "earlier run first" in cc.q_udm(narrow, wide).significance.reason


def test_the_base_of_the_update_does_not_depend_on_the_order_of_the_runs():
    rng = np.random.default_rng(0)
    model = random_model(2, rng, b_strength=5)
    a, b, joint = summaries(model, model.mock(rng))
    for runs in ((a, b), (b, a)):
        assert q_udm_of(prepare_pair(*runs, joint=joint), "independent").base == "a"


@pytest.mark.parametrize(
    ("prior", "variance"),
    [
        (cc.ParameterPrior("uniform", 1, 9), 64 / 12),
        (cc.ParameterPrior("log-uniform", 1, 9), stats.loguniform(1, 9).var()),
        (cc.ParameterPrior("gaussian", 0, loc=0, scale=4), stats.halfnorm(0, 4).var()),
        (cc.ParameterPrior("exponential", 0, scale=2), 4),
        (cc.ParameterPrior("uniform", 0), np.inf),
    ],
)
def test_n_eff_from_each_stated_prior(prior, variance):
    chain = gaussian_chain(5, 1, 500, np.random.default_rng(0), prior=cc.Prior({"x0": prior}))
    expected = 1 - chain.samples.var() / variance
    assert cc.effective_parameters(chain).n_eff.value == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("prior", [None, cc.Prior({"x0": cc.ParameterPrior()}, ("x0 < 9",))])
def test_n_eff_needs_the_whole_prior(prior):
    with pytest.raises(cc.NotApplicable, match="--prior"):
        cc.effective_parameters(gaussian_chain(5, 1, 500, np.random.default_rng(0), prior=prior))


def test_results_load_again_from_strict_json():
    rng = np.random.default_rng(0)
    model = random_model(2, rng)
    a, b, joint = three_chains(model, model.mock(rng), rng, n=2000)
    for result in (*measures(a, b, joint).values(), cc.effective_parameters(a)):
        saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert str(msgspec.convert(saved, type(result))) == str(result)


@pytest.fixture(scope="module")
def planck_and_des(data):
    names = ("Planck18TTTEEE", "DES", "Planck18TTTEEE_DES", "prior")
    a, b, joint, prior = (cc.read_chain(data / "planck18-des-y1" / n, burn_in=0) for n in names)
    return prepare_pair(a, b, joint=joint, prior=prior, params=a.sampled)


def test_the_values_for_planck_and_des(planck_and_des):
    pair = planck_and_des
    counts = [run.n_eff.value for run in effective_parameters_of(pair).runs]
    assert counts == pytest.approx([5.979, 3.315, 5.979], abs=1e-3)
    fixed_cut = q_udm_of(pair, "independent", min_variance_ratio=1.05)
    assert (fixed_cut.q.value, fixed_cut.dof.value) == pytest.approx((12.127, 2), abs=1e-3)
    loss = q_dmap_of(pair)
    assert (loss.q.value, loss.dof.value) == pytest.approx((14.049, 3.315), abs=1e-3)


def test_the_curved_des_posterior_gets_no_gaussian_sigma(planck_and_des):
    pair = planck_and_des
    des, joint = pair.b.source, pair.joint.source
    results = q_dm_of(pair), q_dmap_of(pair), cc.q_udm(des, joint), best_fit_percentile(des, joint)
    for result in results:
        assert result.sigma is None
        assert "DES is far from Gaussian" in result.significance.reason
    assert q_udm_of(pair, "independent").base == "Planck18TTTEEE"


def test_the_error_of_q_udm_covers_a_mode_on_the_cut():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        base = cc.Chain(rng.normal(size=(8000, 2)), names=["x", "y"])
        updated = cc.Gaussian([2.5, 0.0], np.diag([0.3, 1 / 1.2]), names=["x", "y"])
        found.append(cc.q_udm(base, updated, min_variance_ratio=1.2))
    assert {result.dof.value for result in found} == {1, 2}
    values, errors = np.transpose([(r.sigma.value, r.sigma.error) for r in found])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(ddof=1), rel=0.25)


def test_the_error_of_q_udm_covers_a_shift_in_a_mode_that_is_left_out():
    rng = np.random.default_rng(0)
    updated = cc.Gaussian([0.3, 0.5], np.diag([0.85, 1.0]), names=["x", "y"])
    bases = (cc.Chain(rng.normal(size=(8000, 2)), names=["x", "y"]) for _ in range(40))
    found = [cc.q_udm(base, updated, min_variance_ratio=1.1) for base in bases]
    values, errors = np.transpose([(r.sigma.value, r.sigma.error) for r in found if r.sigma])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(ddof=1), rel=0.25)
