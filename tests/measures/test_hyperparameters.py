import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from linear_models import random_model
from scipy import integrate, stats

import cosmoconcord as cc
from cosmoconcord.measures.hyperparameters import hyperparameters, weighted_posterior


def problem(d, sizes, tension, **options):
    rng = np.random.default_rng(0)
    model = random_model(d, rng, sizes=sizes, **options)
    return model, model.mock(rng, truth={"a": np.zeros(d), "b": np.full(d, tension)})


def assert_matches_quadrature(result, model, data):
    exact = model.closed_forms(data, "a", "b").hyperparameters()
    found = [result.log_bayes_factor, *result.weights.values()]
    for estimate, value in zip(found, [exact.log_bayes_factor, *exact.weights], strict=True):
        assert abs(estimate.value - value) < 3.5 * estimate.error < 0.2


@pytest.mark.parametrize(
    ("d", "sizes", "tension"),
    [(1, (5, 5), 10), (3, (20, 30), 0), (3, (20, 20), 3), (10, (50, 50), 2)],
)
def test_the_linear_model_against_quadrature_over_the_weights(d, sizes, tension):
    model, data = problem(d, sizes, tension)
    result = hyperparameters(model, data=data)
    assert_matches_quadrature(result, model, data)
    assert (result.log_bayes_factor.value > 0) == (tension > 0)


@pytest.mark.parametrize(("d", "n", "tension"), [(1, 5, 0), (3, 30, 0.5), (10, 300, 0)])
def test_a_reweighted_chain_against_quadrature(d, n, tension):
    model, data = problem(d, (n, n), tension)
    result = hyperparameters(model.chain(data, autocorrelation=0.5), counts={"a": n, "b": n})
    assert_matches_quadrature(result, model, data)
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert str(msgspec.convert(saved, type(result))) == str(result)


def test_curved_data_sets_against_an_integral_of_the_definition():
    """Three data sets measure x², and the last is wrong."""
    values = {"a": [4.1, 3.8, 4.0], "b": [3.9, 4.3], "c": [6.0, 6.2]}
    sets = [
        cc.Dataset(v, 0.04 * np.eye(len(v)), lambda x, v=v: np.tile(x**2, len(v)), name=name)
        for name, v in values.items()
    ]
    x, alpha = np.linspace(0, 4, 2001), np.geomspace(1e-7, 50, 600)[:, None]
    weighted = plain = 1.0
    for v in values.values():
        scaled = np.prod([stats.norm.pdf(y, x**2, 0.2 / np.sqrt(alpha)) for y in v], axis=0)
        weighted *= integrate.trapezoid(scaled * alpha * np.exp(-alpha), np.log(alpha), axis=0)
        plain *= np.prod([stats.norm.pdf(y, x**2, 0.2) for y in v], axis=0)
    prior = {"x": stats.uniform(0, 4)}
    result, chain = hyperparameters(sets, prior=prior), weighted_posterior(sets, prior=prior)
    log_factor = np.log(weighted.sum() / plain.sum())
    assert result.log_bayes_factor.value == pytest.approx(log_factor, abs=0.01)
    mean = result.parameters["x"].mean
    assert abs(mean.value - np.average(x, weights=weighted)) < 3 * mean.error
    assert np.average(chain["x"], weights=chain.weights) == pytest.approx(mean.value)
    assert result.weights["c"].value < 0.05 < 1 < result.weights["a"].value


def test_a_chain_that_does_not_reach_the_weighted_posterior_is_refused():
    model, data = problem(3, (20, 20), 3)
    with pytest.raises(cc.NotApplicable, match="reweighting leaves"):
        hyperparameters(model.chain(data), counts={"a": 20, "b": 20})


def test_bad_input_names_its_cause():
    model, data = problem(1, (50, 50), 0)
    chain = model.chain(data, n=2000)
    shared, _ = problem(1, (50, 50), 0, shared_noise=True)
    normalized = replace(chain, chi2={"a": chain.chi2["a"] - 500})
    for source, options, message in [
        (chain, {}, "counts="),
        (chain, {"counts": {"c": 5}}, "Choose from a and b"),
        (chain, {"counts": {"a": 0}}, "number of data points"),
        (normalized, {"counts": {"a": 50}}, "normalization"),
        (replace(chain, chi2=None), {"counts": {"a": 50}}, "no χ² column"),
        (shared, {"data": data}, "correlated"),
    ]:
        with pytest.raises(cc.InputError, match=message):
            hyperparameters(source, **options)
    assert "If the count is wrong" in hyperparameters(chain, counts={"a": 250}).notes[0]
