"""Goodness of fit, best-fit differences and the evidence as a sampling distribution."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from simulated_models import box, linear, measured

import cosmoconcord as cc
from cosmoconcord.simulation.desi import desi_halves, desi_prior
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.refit import Refitter

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_desi_and_union3_give_the_published_fits(data):
    example = runpy.run_path(str(EXAMPLES / "desi_union3.py"))
    prior = example["LCDM"]
    bao = cc.goodness_of_fit(example["desi"](data), prior=prior, n_mocks=2000)
    assert bao.chi2 == pytest.approx(10.27, abs=0.005)
    assert bao.best_fit == pytest.approx({"omegam": 0.2975, "hrd": 101.54}, rel=2e-4)
    assert bao.nominal_is_reliable
    supernovae = example["union3"](data, prior)
    fit = cc.goodness_of_fit(supernovae, prior={"omegam": prior["omegam"]}, n_mocks=100)
    assert fit.chi2 == pytest.approx(23.96, abs=0.01)
    assert fit.best_fit["omegam"] == pytest.approx(0.356, abs=0.001)


@pytest.mark.parametrize(("refit", "dof"), [("full", 11), ("linear", 11), ("none", 13)])
def test_each_refit_has_its_degrees_of_freedom(refit, dof):
    result = cc.goodness_of_fit(desi_halves(), prior=desi_prior(), refit=refit, n_mocks=4000)
    assert result.chi2 == pytest.approx(10.27, abs=0.03)  # from rounded figures
    assert result.effective_dof.value == pytest.approx(dof, abs=0.3)
    assert result.p_value == pytest.approx(stats.chi2.sf(result.chi2, dof), abs=0.03)
    assert result.nominal_is_reliable is (None if refit == "none" else True)
    assert (result.model_calls < 10_000) == (refit != "full")


@pytest.mark.parametrize("refit", ["full", "linear"])
@pytest.mark.parametrize("edge", ["prior", "constraint"])
def test_at_an_edge_the_nominal_p_is_wrong_and_the_refit_right(edge, refit):
    """Half of the mocks stop at the edge and keep a degree of freedom (Chernoff 1954)."""
    dataset = linear([-1.0, 1.5, 1.2], [[1], [0], [0]], np.eye(3))
    options = {"prior": {"x0": stats.uniform(0, 10)}}
    if edge == "constraint":
        options = {"prior": box(1), "constraint": lambda p: p["x0"] >= 0}
    result = cc.goodness_of_fit(dataset, refit=refit, n_mocks=6000, **options)
    assert result.chi2 == pytest.approx(4.69, abs=2e-3)
    assert result.p_value == pytest.approx(stats.chi2.sf(4.69, [2, 3]).mean(), abs=0.015)
    assert result.nominal_p_value == pytest.approx(stats.chi2.sf(4.69, 2), rel=2e-3)
    assert result.effective_dof.value == pytest.approx(2.5, abs=0.1)
    assert result.nominal_is_reliable is False


def test_a_full_refit_looks_elsewhere():
    """A bump that is not there is fitted wherever the noise is highest."""
    x, rng = np.arange(30), np.random.default_rng(0)

    def bump(theta):
        return theta[:, :1] * np.exp(-0.5 * (x - theta[:, 1:]) ** 2)

    prior = {"height": stats.uniform(0, 6), "place": stats.uniform(0, 29)}
    problem = Problem.of([measured(0.1 * rng.normal(size=30), 1, bump)], prior)
    refitter = Refitter.of(problem, rng).tuned(lambda n: rng.normal(size=(n, 30)))
    mocks = rng.normal(size=(200, 30))
    shapes = bump(np.column_stack([np.ones(3000), np.linspace(0, 29, 3000)]))
    gains = (np.maximum(mocks @ shapes.T, 0) ** 2 / (shapes**2).sum(axis=1)).max(axis=1)
    found = 2 * (refitter(mocks, rng).cost + problem.terms[0].log_norm)
    assert np.abs(found - ((mocks**2).sum(axis=1) - gains)).mean() < 0.02


@given(seed=st.integers(0, 10_000), d=st.integers(1, 6), scale=st.sampled_from([1e-9, 1, 70]))
def test_refits_within_bounds_agree_with_scipy(seed, d, scale):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(d + 3, d)) + 2 * rng.normal(size=(d + 3, 1))
    data = 3 * rng.normal(size=d + 3)
    dataset = linear(data, matrix / scale, np.eye(d + 3))
    result = cc.goodness_of_fit(dataset, prior=box(d, scale), n_mocks=20, refit="none")
    exact = 2 * optimize.lsq_linear(matrix, data, (-1, 1), method="bvls").cost
    assert result.chi2 == pytest.approx(exact, abs=1e-5)


def test_a_simulator_exposes_noise_that_is_not_gaussian():
    def heavy(means, rng):
        return means + rng.standard_t(3, means.shape) / np.sqrt(3)

    dataset = linear(np.arange(6) / 3, np.ones((6, 1)), np.eye(6), simulate=heavy)
    result = cc.goodness_of_fit(dataset, prior=box(1), refit="none", n_mocks=2000)
    assert result.nominal_is_reliable is False


def test_a_likelihood_with_kinks_is_refitted():
    """Laplace noise: the best fit is the median."""
    data = np.array([0.3, -1.2, 2.0, 0.1, 0.9])
    dataset = cc.Dataset(
        data,
        None,
        lambda theta: theta,
        log_likelihood=lambda y, centre: -np.abs(y - centre).sum(axis=1),
        simulate=lambda centre, rng: centre + rng.laplace(size=(len(centre), 5)),
    )
    result = cc.goodness_of_fit(dataset, prior=box(1, 20), n_mocks=2000)
    mocks = np.random.default_rng(0).laplace(size=(50_000, 5))
    null = 2 * np.abs(mocks - np.median(mocks, axis=1, keepdims=True)).sum(axis=1)
    assert result.chi2 == pytest.approx(2 * np.abs(data - 0.3).sum(), abs=0.01)
    assert result.p_value == pytest.approx((null >= result.chi2).mean(), abs=0.04)
    assert result.nominal_p_value is None


def test_a_model_that_fits_anything_gets_no_sigma():
    assert cc.goodness_of_fit(measured([1, 2], 0.1), prior=box(2), n_mocks=100).sigma is None


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_best_fit_differences_follow_the_linear_formula(correlation):
    first, second = measured([0, 0], [1, 0.5]), measured([2.5, -0.4], [1, 0.25])
    cross = correlation * np.diag([1, 0.5 * 0.25])
    variances = np.diag(first.cov + second.cov - 2 * cross)
    result = cc.compare_best_fits(first, second, prior=box(2, 20), cross_cov=cross)
    pulls = np.abs(second.data) / np.sqrt(variances)
    assert [p.significance.sigma.value for p in result.parameters.values()] == pytest.approx(
        pulls, abs=0.1
    )
    assert result.p_value == pytest.approx(stats.chi2.sf(pulls @ pulls, 2), rel=0.2)


def test_a_parameter_without_a_best_fit_is_left_out():
    degenerate = linear([1.0, 0.5], [[1, 0, 0], [0, 1, 1]], np.eye(2))
    result = cc.compare_best_fits(measured([0, 0, 0], 1), degenerate, prior=box(3), n_mocks=2000)
    assert list(result.parameters) == ["x0"]
    assert result.sigma.value == pytest.approx(1 / np.sqrt(2), abs=0.06)
    assert "x1 and x2" in result.notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_mirror_fits_are_not_a_tension(seed):
    first, second = measured([4.0], 0.1, np.square), measured([4.1], 0.1, np.square)
    result = cc.compare_best_fits(first, second, prior=box(1), n_mocks=1000, rng=seed)
    assert result.sigma.value == pytest.approx(1 / np.sqrt(2), abs=0.1)


def test_a_parameter_that_the_model_does_not_take_is_not_fitted():
    dataset = linear([0.0, 1, 2], np.ones((3, 1)), np.eye(3), params=["x1"])
    result = cc.goodness_of_fit(dataset, prior=box(2), n_mocks=1000)
    assert (result.dof, result.best_fit) == (2, {"x1": pytest.approx(1)})
    assert result.nominal_is_reliable


def test_each_model_spreads_its_evidence_over_the_data():
    dataset = measured([1.0], 0.5)
    priors = {"simple": (1.2, 0.3), "wrong": (-3, 0.3), "complex": (0, 4)}
    result = cc.evidence_distribution(
        {k: (dataset, {"x": stats.norm(*p)}) for k, p in priors.items()}
    )
    for name, (mean, width) in priors.items():
        exact, model = stats.norm(mean, np.hypot(width, 0.5)), result.models[name]
        assert model.log_evidence.value == pytest.approx(exact.logpdf(1.0), abs=0.01)
        assert model.density * np.diff(model.edges) == pytest.approx(
            np.diff(exact.cdf(model.edges)), abs=0.004
        )
        assert model.density_at_observed == pytest.approx(exact.pdf(1.0), rel=0.08, abs=1e-4)
