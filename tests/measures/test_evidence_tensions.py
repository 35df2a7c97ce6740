"""Suspiciousness, R and T."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from linear_models import random_model, three_chains
from scipy import integrate, stats
from synthetic import correlated_normals

import cosmoconcord as cc
from cosmoconcord.core.run import Run
from cosmoconcord.io.read import read_chain
from cosmoconcord.measures.evidence_ratio import evidence_ratio, evidence_ratio_of
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.suspiciousness import suspiciousness
from cosmoconcord.measures.verde_t import verde_t, verde_t_of

SUPERNOVAE_AND_BAO = ("dovekie", "bao", "dovekie_bao")
REAL_RUNS = {
    "flcdm": [f"des-sn-desi-bao/flcdm/{n}_lcdm_nautilus.txt" for n in SUPERNOVAE_AND_BAO],
    "w0wacdm": [f"des-sn-desi-bao/w0wacdm/{n}_w0wacdm_nautilus.txt" for n in SUPERNOVAE_AND_BAO],
    "desi-sdss": [f"desi-sdss/{n}" for n in ("DESI", "SDSS", "DESI_SDSS")],
    "kids-boss": [f"kids-boss/{n}" for n in ("K1K_1c", "Cl", "K1K_Cl_1c")],
    "planck-des": [
        f"planck18-des-y1/{n}" for n in ("Planck18TTTEEE", "DES", "Planck18TTTEEE_DES", "prior")
    ],
}


def real_runs(data, name):
    return [read_chain(data / path, burn_in=0) for path in REAL_RUNS[name]]


def assert_close(estimate, truth):
    assert abs(estimate.value - truth) < 3.5 * estimate.error


def linear_case(d, seed, prior_width=100.0, **options):
    rng = np.random.default_rng(seed)
    model = random_model(d, rng, prior_width=prior_width)
    data = model.mock(rng)
    chains = three_chains(model, data, rng, **{"n": 8000, "autocorrelation": 0.5, **options})
    return model, data, chains, model.closed_forms(data, "a", "b")


def measuring(values, rng, n=4000, half_width=50.0, **options):
    """The chain of one parameter that each of `values` measures with unit error."""
    x = np.mean(values) + correlated_normals(n, 1, rng) / np.sqrt(len(values))
    columns = {"log_likelihood": stats.norm.logpdf(x, values).sum(axis=1), **options}
    return cc.Chain(x, names=["x"], bounds={"x": (-half_width, half_width)}, **columns)


@pytest.mark.parametrize("d", [1, 3, 10])
def test_each_measure_from_chains_agrees_with_its_closed_form(d):
    _, _, (a, b, joint), exact = linear_case(d, seed=d)
    result = suspiciousness(a, b, joint=joint)
    assert_close(result.log_s, exact.log_s)
    assert_close(result.dimension, exact.suspiciousness.dof)
    assert_close(result.sigma, exact.suspiciousness.significance.sigma.value)
    assert_close(verde_t(a, b).log_t, exact.log_t)
    for options, method in (({"joint": joint}, "evidences"), ({}, "gaussian")):
        ratio = evidence_ratio(a, b, **options)
        assert ratio.method == method
        assert_close(ratio.log_r, exact.log_r)
        assert_close(ratio.expected_log_r, exact.log_r - exact.log_s)


@given(seed=st.integers(0, 1000), d=st.integers(1, 5), prior_width=st.floats(0.3, 300))
def test_summaries_give_the_closed_forms_exactly(seed, d, prior_width):
    model, data, _, exact = linear_case(d, seed, prior_width, n=1)
    a, b = model.posterior(data, "a"), model.posterior(data, "b")
    ratio = evidence_ratio(a, b, prior=model.prior)
    assert ratio.log_r == cc.Estimate(ratio.log_r.value)
    assert ratio.log_r.value == pytest.approx(exact.log_r, abs=1e-6)
    assert ratio.expected_log_r.value == pytest.approx(exact.log_r - exact.log_s, abs=1e-6)
    if ratio.p_value is not None:
        assert ratio.p_value == pytest.approx(exact.suspiciousness.significance.p_value, abs=1e-5)
    assert verde_t(b, a).log_t.value == pytest.approx(exact.log_t)


def test_the_expected_log_r_is_the_mean_over_agreeing_data():
    rng = np.random.default_rng(0)
    runs = [measuring([0.0], rng), measuring([2.5], rng)]
    ratio = evidence_ratio(*runs)
    log_r = np.log(100) + stats.norm.logpdf(rng.normal(size=100_000) * np.sqrt(2), 0, np.sqrt(2))
    assert_close(ratio.expected_log_r, log_r.mean())
    assert_close(ratio.log_r, np.log(100) + stats.norm.logpdf(2.5, 0, np.sqrt(2)))


@pytest.mark.parametrize("d", [1, 3, 10])
def test_p_values_are_uniform_on_agreeing_data(d):
    rng = np.random.default_rng(d)
    model = random_model(d, rng)
    p_values = []
    for _ in range(60):
        data = model.mock(rng)
        a, b, joint = three_chains(model, data, rng, n=3000)
        summaries = [model.posterior(data, name) for name in "ab"]
        results = (
            suspiciousness(a, b, joint=joint),
            evidence_ratio(*summaries, prior=model.prior),
            verde_t(*summaries),
        )
        p_values.append([result.p_value for result in results])
    assert (stats.kstest(p_values, "uniform").pvalue > 0.005).all()


def test_three_data_sets():
    rng, values = np.random.default_rng(1), [0.0, 1.0, 4.0]
    result = suspiciousness(*(measuring([v], rng) for v in values), joint=measuring(values, rng))
    assert_close(result.dimension, 2)
    assert_close(result.log_s, 1 - 3 * np.var(values) / 2)


def test_no_sigma_when_the_data_sets_share_no_dimension():
    rng = np.random.default_rng(2)
    x, y, both = (rng.normal(size=(4000, d)) for d in (1, 1, 2))
    a, b, joint = (
        cc.Chain(z, names=list(names), log_likelihood=-(z**2).sum(axis=1) / 2)
        for z, names in ((x, "x"), (y, "y"), (both, "xy"))
    )
    result = suspiciousness(a, b, joint=joint)
    assert result.sigma is None
    assert "not clearly positive" in result.significance.reason


@pytest.mark.parametrize("offset", [-0.92, 0.92, -500])
def test_a_likelihood_with_another_normalization_is_refused(offset):
    _, _, (a, b, joint), _ = linear_case(3, seed=3, n=3000)
    joint = replace(joint, log_likelihood=joint.log_likelihood + offset)
    for measure in (suspiciousness, evidence_ratio):
        with pytest.raises(cc.NotApplicable, match="normalize their likelihoods differently"):
            measure(a, b, joint=joint)


def test_a_strong_tension_is_not_taken_for_a_normalization():
    rng = np.random.default_rng(4)
    a, b, joint = (measuring(values, rng) for values in ([0.0], [20.0], [0.0, 20.0]))
    assert suspiciousness(a, b, joint=joint).sigma.value == pytest.approx(20 / np.sqrt(2), rel=0.01)


def test_the_joint_run_must_hold_just_the_separate_likelihoods():
    rng = np.random.default_rng(5)
    a, b = (measuring([v], rng, run=Run(likelihoods=(n,))) for v, n in ((0, "sn"), (1, "bao")))
    larger = measuring([0, 1, 2], rng, run=Run(likelihoods=("sn", "bao", "cmb")))
    with pytest.raises(cc.NotApplicable, match="it adds cmb"):
        suspiciousness(a, b, joint=larger)
    renamed = measuring([0, 1], rng, run=Run(likelihoods=("both",)))
    assert_close(suspiciousness(a, b, joint=renamed).log_s, 0.25)
    with pytest.raises(cc.NotApplicable, match="no log-likelihood"):
        suspiciousness(a, replace(b, log_likelihood=None), joint=renamed)


def test_r_is_refused_when_the_priors_differ_or_are_unknown():
    rng = np.random.default_rng(6)
    a, b, wider = measuring([0], rng), measuring([1], rng), measuring([0, 1], rng, half_width=80)
    with pytest.raises(cc.NotApplicable, match=r"priors differ: x is uniform on \[-50, 50\]"):
        evidence_ratio(a, b, joint=wider)
    unbounded = [replace(run, bounds=None, prior=None) for run in (a, b)]
    with pytest.raises(cc.NotApplicable, match="R needs the prior"):
        evidence_ratio(*unbounded)
    gaussian = [
        replace(run, log_prior=stats.norm.logpdf(run["x"], 0, width))
        for run, width in zip(unbounded, (30, 60), strict=True)
    ]
    with pytest.raises(cc.NotApplicable, match="priors differ: ln π"):
        evidence_ratio(*gaussian)


def test_r_and_t_of_skewed_posteriors_against_quadrature():
    rng, shapes = np.random.default_rng(7), [stats.gamma(3), stats.gamma(4, loc=6, scale=0.5)]
    a, b = (cc.Chain(s.rvs(10_000, rng), names=["x"], bounds={"x": (0, 60)}) for s in shapes)

    def overlap(offset):
        return integrate.quad(lambda x: shapes[0].pdf(x) * shapes[1].pdf(x - offset), 0, 30)[0]

    pair = prepare_pair(a, b)
    ratio, t = evidence_ratio_of(pair), verde_t_of(pair)
    assert_close(ratio.log_r, np.log(60 * overlap(0)))
    assert_close(t.log_t, np.log(overlap(2 - 7.5) / overlap(0)))
    assert ratio.sigma is None
    assert t.sigma is None
    prior = cc.Chain(rng.uniform(0, 60, 10_000), names=["x"], bounds={"x": (0, 60)})
    assert_close(evidence_ratio(a, b, prior=prior).log_r, np.log(60 * overlap(0)))


def test_an_overlap_beyond_the_samples_is_refused():
    rng = np.random.default_rng(8)
    a, b = (
        cc.Chain(start + rng.gamma(2, size=4000), names=["x"], bounds={"x": (0, 200)})
        for start in (0, 100)
    )
    for measure in (evidence_ratio, verde_t):
        with pytest.raises(cc.NotApplicable, match="further apart than their samples reach"):
            measure(a, b)


def test_r_of_some_parameters_says_so():
    _, _, (a, b, _), _ = linear_case(3, seed=9, n=3000)
    assert "x0 alone" in evidence_ratio(a, b, params=["x0"]).notes[-1]


@pytest.mark.parametrize(
    ("name", "log_r", "log_s", "d", "sigma"),
    [("flcdm", 0.385, -1.330, 1.02, 1.91), ("w0wacdm", 1.886, -1.036, 2.37, 1.46)],
)
def test_des_supernovae_against_desi(data, name, log_r, log_s, d, sigma):
    a, b, joint = real_runs(data, name)
    result, ratio = suspiciousness(a, b, joint=joint), evidence_ratio(a, b, joint=joint)
    assert (ratio.log_r.value, result.log_s.value) == pytest.approx((log_r, log_s), abs=0.001)
    assert (result.dimension.value, result.sigma.value) == pytest.approx((d, sigma), abs=0.006)
    assert ratio.p_value == pytest.approx(result.p_value)
    assert_close(evidence_ratio(a, b).log_r, log_r)


def test_runs_of_different_models_or_cuts_are_refused(data):
    (a, b, _), (a_evolving, b_evolving, joint) = (real_runs(data, n) for n in ("flcdm", "w0wacdm"))
    with pytest.raises(cc.NotApplicable, match="only one side varies w and wa"):
        suspiciousness(a, b, joint=joint)
    with pytest.raises(cc.NotApplicable, match="w is fixed in dovekie_lcdm"):
        evidence_ratio(a, b_evolving, joint=joint)
    uncut = replace(b_evolving, prior=replace(b_evolving.prior, extra=()))
    with pytest.raises(cc.NotApplicable, match="wa < 0 applies to dovekie_w0wacdm"):
        evidence_ratio(a_evolving, uncut, joint=joint)


def test_desi_against_sdss_and_kids_against_boss(data):
    a, b, joint = real_runs(data, "desi-sdss")
    result, log_r = suspiciousness(a, b, joint=joint), evidence_ratio(a, b, joint=joint).log_r
    found = [(e.value, e.error) for e in (log_r, result.log_s, result.dimension)]
    assert np.ravel(found) == pytest.approx([2.54, 0.31, 0.05, 0.09, 1.14, 0.22], abs=0.03)
    a, b, joint = real_runs(data, "kids-boss")
    assert suspiciousness(a, b, joint=joint).log_s.value == pytest.approx(0.210, abs=0.001)


def test_planck_against_des(data):
    a, b, joint, prior = real_runs(data, "planck-des")
    result = suspiciousness(a, b, joint=joint)
    estimates = (result.log_s, result.dimension, result.sigma)
    assert [e.value for e in estimates] == pytest.approx([-5.285, 1.14, 3.35], abs=0.006)
    assert [e.error for e in estimates] == pytest.approx([0.05, 0.40, 0.16], rel=0.3)
    pair = prepare_pair(a, b, joint=joint, prior=prior)
    assert evidence_ratio_of(pair).sigma.value == pytest.approx(3.35, abs=0.006)
    assert verde_t_of(pair).sigma is None
    with pytest.raises(cc.NotApplicable, match="20 < H0 < 100"):
        evidence_ratio_of(replace(pair, prior=None))
    with pytest.raises(cc.NotApplicable, match="it lacks DES"):
        suspiciousness(a, b, joint=a)
