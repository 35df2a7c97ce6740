import json
from dataclasses import replace

import numpy as np
import pytest
from curved import curved_chain
from linear_models import random_model
from nested_runs import exact_statistics, nested_chain
from scipy import special, stats
from synthetic import names_for

import cosmoconcord as cc
from cosmoconcord.core.run import DeadPoints
from cosmoconcord.io.read import read_chain
from cosmoconcord.measures.evidence import evidence, why_no_evidence


def assert_close(estimate, truth, largest_error):
    assert abs(estimate.value - truth) < 3.5 * estimate.error
    assert estimate.error < largest_error


def unit_gaussian(rng, d=2, n=4000, **options):
    x = rng.normal(size=(n, d))
    columns = {"log_likelihood": stats.norm.logpdf(x).sum(axis=1), **options}
    return cc.Chain(x, names=names_for(d), **columns)


@pytest.mark.parametrize("d", [1, 3, 10])
def test_samples_give_the_linear_models_closed_forms(d):
    rng = np.random.default_rng(d)
    model = random_model(d, rng, prior_width=3.0)
    data = model.mock(rng)
    result = evidence(model.chain(data, "a", n=10_000, autocorrelation=0.6, rng=rng))
    fit = model.fit(data, "a")
    assert result.method == "samples"
    assert_close(result.log_evidence, fit.log_evidence, 0.03)
    assert_close(result.kl_divergence, fit.information, 0.1)
    assert_close(result.mean_log_likelihood, fit.mean_log_likelihood, 0.1)
    assert_close(result.dimension, fit.dimension, 0.5)


@pytest.mark.parametrize(
    ("shape", "d", "tolerance"),
    [("bends in series", 6, 0.05), ("skewed", 6, 0.05), ("every pair bent", 20, 0.15)],
)
def test_curved_metropolis_chains(shape, d, tolerance):
    chain, truth = curved_chain(shape, d, np.random.default_rng(100))
    result = evidence(chain).log_evidence
    assert result.value == pytest.approx(truth, abs=tolerance)
    assert_close(result, truth, tolerance)


def test_a_slanted_cut_through_the_peak_that_nothing_describes():
    chain, truth = curved_chain("gaussian", 6, np.random.default_rng(0), cut=0.0)
    assert_close(evidence(chain).log_evidence, truth, 0.03)


@pytest.mark.parametrize("knows_bounds", [True, False])
def test_flat_directions_that_fill_the_box(knows_bounds):
    rng = np.random.default_rng(1)
    x = np.column_stack([rng.normal(1, 0.01, 8000), rng.uniform(0, 2, (8000, 3))])
    prior = {"bounds": dict.fromkeys(names_for(4), (0, 2))}
    chain = cc.Chain(
        x,
        names=names_for(4),
        log_likelihood=stats.norm.logpdf(x[:, 0], 1, 0.01),
        **(prior if knows_bounds else {"log_prior": np.full(8000, -4 * np.log(2))}),
    )
    assert_close(evidence(chain).log_evidence, -np.log(2), 0.03)


def test_two_modes_in_tiny_units():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(8000, 2))
    narrow = rng.random(8000) < 0.3
    x[narrow] = 8 + 0.2 * x[narrow]
    modes = 0.7 * stats.norm.pdf(x).prod(axis=1), 0.3 * stats.norm.pdf(x, 8, 0.2).prod(axis=1)
    bounds = {"As": (-2e-8, 2e-8), "H0": (50, 90)}
    chain = cc.Chain(
        x * [1e-9, 1] + [0, 70], names=bounds, log_likelihood=np.log(sum(modes)), bounds=bounds
    )
    assert_close(evidence(chain).log_evidence, -2 * np.log(40), 0.03)


def test_a_periodic_parameter_that_peaks_at_its_seam():
    phase = np.random.default_rng(3).vonmises(0, 0.5, 4000) % (2 * np.pi)
    chain = cc.Chain(
        phase,
        names=["phase"],
        log_likelihood=0.5 * np.cos(phase),
        bounds={"phase": (0, 2 * np.pi)},
        periodic=["phase"],
    )
    assert_close(evidence(chain).log_evidence, np.log(special.i0(0.5)), 0.03)


def test_a_nested_run_by_each_method():
    chain = nested_chain(3, 400, np.random.default_rng(4), log_evidence=cc.Estimate(-6.5, 0.1))
    assert evidence(chain).log_evidence == cc.Estimate(-6.5, 0.1)
    births, samples = (evidence(chain, method=method) for method in ("births", "samples"))
    parts = [births.log_evidence, births.kl_divergence, births.mean_log_likelihood]
    for estimate, truth in zip([*parts, births.dimension], exact_statistics(3), strict=True):
        assert_close(estimate, truth, 0.2)
    assert_close(samples.log_evidence, exact_statistics(3)[0], 0.06)
    assert json.loads(json.dumps(births.to_dict()))["log_evidence"]["error"] > 0


def test_the_share_of_the_prior_that_the_sampler_found_valid_counts_once():
    chain = nested_chain(2, 100, np.random.default_rng(5))
    dead = chain.run.dead_points
    halved = DeadPoints(dead.log_likelihood, dead.birth, log_volume=np.log(0.5))
    cut = replace(chain, run=replace(chain.run, dead_points=halved))
    change = evidence(cut).log_evidence.value - evidence(chain).log_evidence.value
    assert change == pytest.approx(np.log(0.5))


def test_a_log_prior_of_zeros_is_normalized_by_the_bounds():
    bounds = dict.fromkeys(names_for(2), (-10, 10))
    chain = unit_gaussian(np.random.default_rng(6), log_prior=np.zeros(4000), bounds=bounds)
    assert_close(evidence(chain).log_evidence, -2 * np.log(20), 0.03)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "x0 and x1 is unbounded"),
        ({"log_prior": np.zeros(4000)}, "unbounded"),
        ({"bounds": {"x0": (-9, 9), "x1": (-9, None)}}, "prior of x1 is unbounded"),
        ({"log_likelihood": None}, "no log-likelihood"),
    ],
)
def test_what_a_chain_lacks_is_named(options, cause):
    chain = unit_gaussian(np.random.default_rng(7), **options)
    assert cause in why_no_evidence(chain)
    with pytest.raises(cc.NotApplicable, match=cause):
        evidence(chain)


def test_other_refusals():
    rng = np.random.default_rng(8)
    with pytest.raises(cc.NotApplicable, match="not normalized"):
        evidence(unit_gaussian(rng, log_prior=np.full(4000, 2.0)))
    with pytest.raises(cc.InputError, match="too few effective samples"):
        evidence(unit_gaussian(rng, n=30, log_prior=np.full(30, -9.0)))
    with pytest.raises(cc.NotApplicable, match="no birth contours"):
        evidence(unit_gaussian(rng), method="births")
    with pytest.raises(cc.InputError, match="Choose from"):
        evidence(unit_gaussian(rng), method="harmonic")
    with pytest.raises(cc.NotApplicable, match="summary"):
        evidence(cc.Gaussian([0], [[1]], names=["x"]))


@pytest.mark.parametrize("run", ["dovekie", "bao", "dovekie_bao"])
@pytest.mark.parametrize(("folder", "model"), [("flcdm", "lcdm"), ("w0wacdm", "w0wacdm")])
def test_samples_reproduce_the_stored_evidences_of_des_and_desi(data, folder, model, run):
    chain = read_chain(data / "des-sn-desi-bao" / folder / f"{run}_{model}_nautilus.txt")
    stored, found = chain.run.log_evidence, evidence(chain, method="samples").log_evidence
    assert abs(found.value - stored.value) < min(0.1, 3.5 * np.hypot(found.error, stored.error))


def test_stripped_nuisance_columns_are_refused(data):
    with pytest.raises(cc.NotApplicable, match="lacks the columns of 21 sampled"):
        evidence(data / "planck18-des-y1" / "Planck18TTTEEE")
