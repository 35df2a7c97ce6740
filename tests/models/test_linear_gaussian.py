import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from linear_models import random_model
from scipy import stats

from cosmoconcord import Gaussian, InputError
from cosmoconcord.models.linear_gaussian import LinearGaussianModel

WIDE = Gaussian(0.0, 1e16, names=["x"])


def toy(s1, s2):
    return LinearGaussianModel({"a": [[1]], "b": [[1]]}, {"a": [s1**2], "b": [s2**2]}, prior=WIDE)


@given(st.integers(1, 5), st.integers(0, 999), st.booleans())
def test_posterior_evidence_and_prediction_follow_from_conditioning(d, seed, shared):
    rng = np.random.default_rng(seed)
    model = random_model(d, rng, prior_width=2, shared_noise=shared)
    data, prior, design = model.mock(rng), model.prior, model.design
    vector, centre = np.concatenate([*data.values()]), model.offset + design @ prior.mean
    cov = model.noise + design @ prior.cov @ design.T
    gain = prior.cov @ design.T @ np.linalg.inv(cov)
    posterior = model.posterior(data)
    assert posterior.mean == pytest.approx(prior.mean + gain @ (vector - centre))
    assert posterior.cov == pytest.approx(prior.cov - gain @ design @ prior.cov)
    log_z = stats.multivariate_normal(centre, cov).logpdf(vector)
    assert model.log_evidence(data) == pytest.approx(log_z)
    for known, expected in [({}, model.log_evidence(data, "b")), (data, None)]:
        predicted = model.predictive("b", known)
        found = stats.multivariate_normal(predicted.mean, predicted.cov).logpdf(data["b"])
        assert found == pytest.approx(expected or log_z - model.log_evidence(data, "a"))


def test_chains_carry_the_true_likelihood_and_prior():
    rng = np.random.default_rng(0)
    model = random_model(3, rng, prior_width=0.5)
    data = model.mock(rng)
    chain, fit = model.chain(data, n=100_000, autocorrelation=0.5), model.fit(data)
    theta, vector = chain.samples, np.concatenate([*data.values()])
    noise = stats.multivariate_normal(cov=model.noise)
    residuals = vector - model.offset - theta[:20] @ model.design.T
    assert chain.log_likelihood[:20] == pytest.approx(noise.logpdf(residuals))
    assert np.allclose(chain.log_prior, chain.prior.log_pdf(theta, chain.names))
    assert np.allclose(sum(chain.chi2.values()), fit.chi2(theta))
    assert np.corrcoef(theta[1:, 0], theta[:-1, 0])[0, 1] == pytest.approx(0.5, abs=0.01)
    assert chain.log_likelihood.mean() == pytest.approx(fit.mean_log_likelihood, abs=0.02)
    assert 2 * chain.log_likelihood.var() == pytest.approx(fit.dimension, rel=0.04)
    assert model.chain({}).samples.std(axis=0) == pytest.approx(model.prior.std, rel=0.03)


def test_the_one_parameter_equations_of_the_paper():
    exact, v1, v2 = toy(1, 2).closed_forms({"a": [1], "b": [6]}, "a", "b"), 1, 4
    pull = 25 / (v1 + v2)
    nats = {r: exact.surprise(r).surprise_bits * np.log(2) for r in ("update", "independent")}
    assert nats["update"] == pytest.approx(v1 / (v1 + v2) * (pull - 1) / 2)
    assert nats["independent"] == pytest.approx((25 - v1 - v2) / v1 / 2)
    assert exact.log_r == pytest.approx(-(np.log((v1 + v2) / 1e16) + pull) / 2)
    assert exact.log_t == pytest.approx(pull / 2)
    for name in ("q_dm", "q_udm", "q_dmap", "suspiciousness", "best_fit_percentile"):
        assert getattr(exact, name).significance.sigma.value == pytest.approx(pull**0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"prior_width": 0.5},
        {"prior_width": 1, "shared_noise": True},
        {"prior_width": 1, "sizes": (4, 2)},
    ],
)
def test_exact_p_values_are_uniform_under_any_prior(options):
    rng = np.random.default_rng(1)
    model = random_model(3, rng, **options)
    forms = [model.closed_forms(model.mock(rng), "a", "b") for _ in range(200)]
    relations = ("update", "independent", "correlated")
    statistics = [
        *([form.surprise(relation) for form in forms] for relation in relations),
        *(
            [getattr(form, name) for form in forms]
            for name in ("q_dm", "q_udm", "q_dmap", "evidence_ratio")
        ),
    ]
    for values in statistics:
        assert stats.kstest([v.significance.p_value for v in values], "uniform").pvalue > 0.002
    log_r = [form.log_r for form in forms]
    assert abs(np.mean(log_r) - forms[0].expected_log_r) < 3 * stats.sem(log_r)


def test_mocks_can_be_put_in_tension():
    data = toy(0.01, 0.01).mock(truth={"a": [1], "b": [2]})
    assert [data["a"][0], data["b"][0]] == pytest.approx([1, 2], abs=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LinearGaussianModel({"a": [[1, 2]]}, {"a": [1]}, prior=WIDE), "design of a"),
        (lambda: LinearGaussianModel({"a": [[1]]}, {"b": [1]}, prior=WIDE), "same data sets"),
        (lambda: LinearGaussianModel({"a": [[1]]}, {"a": [-1]}, prior=WIDE), "positive"),
        (lambda: toy(1, 1).posterior({"c": [1]}), "Choose from a and b"),
        (lambda: toy(1, 1).posterior({"a": [1]}, "a", "a"), "at most once"),
        (lambda: toy(1, 1).posterior({"a": [1]}, "b"), "no data for b"),
        (lambda: toy(1, 1).posterior({"a": [np.nan]}), "not finite"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
