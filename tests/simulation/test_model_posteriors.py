"""Distances, and `sample_posterior`."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from simulated_models import bent, box, measured

import cosmoconcord as cc
from cosmoconcord.models.background import comoving_distance
from cosmoconcord.simulation.desi import desi_halves


@given(omegam=st.floats(0.05, 0.99), w=st.floats(-2, 0), wa=st.floats(-3, 1))
def test_distances_match_quadrature(omegam, w, wa):
    def inverse_rate(z):
        dark = (1 + z) ** (3 * (1 + w + wa)) * np.exp(-3 * wa * z / (1 + z))
        return (omegam * (1 + z) ** 3 + (1 - omegam) * dark) ** -0.5

    redshifts = [0.05, 0.9, 2.33]
    exact = [integrate.quad(inverse_rate, 0, z)[0] for z in redshifts]
    assert comoving_distance(redshifts, omegam, w, wa)[0] == pytest.approx(exact, rel=2e-5)


def test_the_camb_example_agrees_with_the_fast_distances():
    pytest.importorskip("camb")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "desi_camb.py"))
    result = cc.goodness_of_fit(
        example["second"], prior=example["prior"], refit="linear", executor=1
    )
    omegam, hubble = result.best_fit.values()
    fast = desi_halves()[1].predict(np.array([[omegam, hubble * 1.4705]]))[0]
    assert example["second"].predict([omegam, hubble]) == pytest.approx(fast, rel=1e-3)
    assert result.nominal_is_reliable


@pytest.mark.parametrize(
    ("dataset", "d", "log_volume"),
    [
        (measured([2.0], 0.02, lambda t: np.hypot(*t.T)), 2, np.log(4 * np.pi)),
        (measured([4.0, 4.0], 0.01, np.square), 2, np.log(4 / 16)),
        (measured([0, -2] * 5, [1, 0.3] * 5, bent), 10, 0),
    ],
    ids=["ring", "four modes", "five bananas"],
)
def test_the_evidence_of_hard_shapes(dataset, d, log_volume):
    evidence = cc.sample_posterior(dataset, prior=box(d)).run.log_evidence
    assert evidence.value == pytest.approx(log_volume - d * np.log(10), abs=0.03)


def test_a_chain_holds_true_densities_under_any_prior():
    prior = {"a": stats.loguniform(1e-10, 1e-8), "b": stats.norm(1, 2), "c": stats.uniform(0, 1)}
    dataset = measured([2e-9, 0, 0.9], [1e-9, 1, 0.3], name="survey")
    chain = cc.sample_posterior(dataset, prior=prior, constraint=lambda p: p["b"] < 1)
    rng = np.random.default_rng(0)
    draws = np.column_stack([p.rvs(400_000, random_state=rng) for p in prior.values()])
    draws = draws[draws[:, 1] < 1]
    noise = stats.norm(dataset.data, np.sqrt(np.diag(dataset.cov)))
    log_l = noise.logpdf(draws).sum(axis=1)
    assert chain.run.log_evidence.value == pytest.approx(
        special.logsumexp(log_l, b=1 / len(draws)), abs=0.02
    )
    means = np.average(chain.samples, axis=0, weights=chain.weights)
    assert means == pytest.approx(special.softmax(log_l) @ draws, rel=0.1, abs=1e-11)
    assert chain.log_likelihood == pytest.approx(noise.logpdf(chain.samples).sum(axis=1))
    assert chain.log_prior == pytest.approx(
        chain.prior.log_pdf(chain.samples, chain.names) + np.log(2), abs=1e-3
    )
    assert chain.chi2["survey"].min() == pytest.approx(0, abs=0.1)
