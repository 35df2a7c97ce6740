"""Bad models and options each get one message with the cause."""

import re

import numpy as np
import pytest
from scipy import stats
from simulated_models import box, measured

import cosmoconcord as cc

GOOD = measured([0, 0], 1)
CUT_CHAIN = cc.Chain(np.random.default_rng(0).random(500), names=["x0"], bounds={"x0": (0, 1)})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, np.nan], np.eye(2), abs), "datum 2 is nan"),
        (([1, 2], [1, 1], abs), "np.diag"),
        (([1, 2], np.ones((2, 2)), abs), "singular"),
        (([1, 2], [[1, 0.5], [0, 1]], abs), "not symmetric"),
        (([1, 2], None, abs), "log_likelihood"),
        (([1, 2], np.eye(2), "model"), "must be a function"),
        ((np.zeros(5001), None, abs), "limit of 5,000"),
    ],
)
def test_bad_data_sets(arguments, cause):
    with pytest.raises(cc.InputError, match=cause):
        cc.Dataset(*arguments)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_mocks": 10**9}, "from 20 to 5,000,000"),
        ({"n_mocks": 100.5}, "whole number"),
        ({"relation": "joint"}, "'update' or 'independent'"),
        ({"prior": [stats.norm()]}, "must map"),
        ({"prior": {"a": (0, 1), "b": (0, 1)}}, "frozen"),
        ({"prior": {"a": stats.norm, "b": stats.norm}}, "frozen"),
        ({"prior": {"a": stats.uniform(1, -2), "b": stats.norm()}}, "high - low"),
        ({"prior": box(31)}, "limit of 30"),
        ({"prior": box(3)}, r"returned shape \(4, 3\)"),
        ({"constraint": lambda p: p["x0"] > 6}, "allows 0.00%"),
        ({"constraint": lambda p: p["w"] < 0}, "KeyError"),
        ({"cross_cov": np.eye(2)}, "singular"),
        ({"cross_cov": np.eye(3)}, "shape"),
        ({"executor": 0}, "number of workers"),
        ({"first": cc.Gaussian([70], [[1]], names=["x0"])}, "outside the prior of x0"),
        ({"first": cc.Gaussian([0], [[1]], names=["H0"])}, "no parameter x0"),
        ({"first": CUT_CHAIN, "relation": "independent"}, "narrower bounds on x0"),
        ({"second": np.zeros(2)}, "Expected Dataset"),
    ],
)
def test_bad_options(options, cause):
    defaults = {"first": GOOD, "second": GOOD, "prior": box(2), "relation": "update"}
    with pytest.raises(cc.InputError, match=cause):
        cc.simulate_surprise(**defaults | options)


def raises_above(theta):
    if np.any(theta[..., 0] > 4):
        raise ZeroDivisionError("too large")
    return theta


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize(
    ("model", "cause"),
    [(raises_above, "too large"), (lambda t: t * np.sqrt(4 - t[..., :1]), "NaN")],
)
def test_a_failing_model_is_reported_with_its_parameters(model, cause, vectorized):
    dataset = measured([0, 0], 1, model, name="survey", vectorized=vectorized)
    with pytest.raises(cc.ModelError, match=f"survey.*{cause}") as caught:
        cc.goodness_of_fit(dataset, prior=box(2))
    assert float(re.search(r"x0 = (\S+),", str(caught.value))[1]) > 4


def test_the_model_is_never_called_outside_the_constraint():
    dataset = measured([3.9, 0], 0.5, raises_above)
    options = {"prior": box(2), "constraint": lambda p: p["x0"] <= 4, "n_mocks": 100}
    assert cc.goodness_of_fit(dataset, **options).chi2 == pytest.approx(0, abs=1e-6)
    result = cc.simulate_surprise(dataset, dataset, relation="update", bank_size=1024, **options)
    assert result.p_value > 0.3


def test_a_model_of_one_point_is_not_mistaken_for_a_vectorized_one():
    dataset = measured([0, 0, 0], 1, lambda theta: [theta[0], theta[1], theta[2]])
    with pytest.raises(cc.ModelError, match="vectorized=False"):
        cc.goodness_of_fit(dataset, prior=box(3))
