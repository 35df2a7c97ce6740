import dataclasses
import json
import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import cosmoconcord as cc
from cosmoconcord.core.files import replacing
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.result import plain

ROWS = np.arange(12.0).reshape(6, 2)
WITH_NAN = np.where(ROWS == 5, np.nan, ROWS)


def test_chain_is_a_frozen_copy():
    samples = ROWS.copy()
    chain = cc.Chain(samples, names=["a", "b"])
    samples[0, 0] = 99
    assert chain["a"][0] == 0
    with pytest.raises(ValueError, match="read-only"):
        chain.samples[0, 0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        chain.label = "other"


def test_chain_survives_replace_and_pickle():
    chain = cc.Chain(ROWS, names=["a", "b"], bounds={"a": (0, None)}, chi2={"x": ROWS[:, 0]})
    copy = pickle.loads(pickle.dumps(dataclasses.replace(chain, label="new")))
    assert (copy.label, copy.bounds["a"]) == ("new", (0, np.inf))
    np.testing.assert_array_equal(copy.chi2["x"], ROWS[:, 0])


def test_a_weightless_row_may_hold_anything():
    chain = cc.Chain(WITH_NAN, names=["a", "b"], weights=[1, 1, 0, 1, 0, 1])
    assert chain["a"].tolist() == [0, 2, 6, 8, 10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": WITH_NAN}, r"b is not finite \(nan\) in row 3"),
        ({"samples": ROWS[:0]}, "at least one row"),
        ({"samples": [["x", "y"]]}, "array of numbers"),
        ({"names": ["a"]}, "1 names for 2"),
        ({"names": ["a", "a"]}, "a is repeated"),
        ({"weights": -np.ones(6)}, "log weights"),
        ({"weights": np.zeros(6)}, "every weight is zero"),
        ({"log_likelihood": np.ones(5)}, "one value for each row"),
        ({"bounds": {"c": (0, 1)}}, "no parameter c"),
        ({"bounds": {"a": (1, 0)}}, r"\(low, high\)"),
        ({"periodic": ["a"]}, "both of its bounds"),
    ],
)
def test_bad_chains_are_refused(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.Chain(**{"samples": ROWS, "names": ["a", "b"], **options})


@pytest.mark.parametrize(
    ("cov", "message"),
    [
        ([[1, 1], [1, 1]], "a and b are linearly dependent"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 0], [0, 0]], "b has no positive variance"),
        ([[1, 0], [0.5, 1]], "not symmetric"),
        ([[1, 0], [0, np.inf]], "b is not finite"),
        ([1, 1], "np.diag"),
    ],
)
def test_bad_covariances_are_refused(cov, message):
    with pytest.raises(cc.InputError, match=message):
        cc.Gaussian([0, 0], cov, names=["a", "b"])


@pytest.mark.parametrize(
    "prior",
    [
        ParameterPrior("uniform", 1, 4),
        ParameterPrior("log-uniform", 1, 4),
        ParameterPrior("gaussian", 1, 4, loc=-9, scale=1),
        ParameterPrior("gaussian", 1, 4, loc=2, scale=3),
        ParameterPrior("exponential", 1, 4, scale=2),
        ParameterPrior("exponential", 1, 4, scale=-2),
    ],
)
def test_priors_are_normalized(prior):
    assert integrate.quad(lambda x: np.exp(prior.log_pdf(x)), 1, 4)[0] == pytest.approx(1)
    assert prior.log_pdf(np.array([0.5, 4.5])).tolist() == [-np.inf, -np.inf]


@pytest.mark.parametrize("sigma", [0.1, 1, 5, 30, 1000])
def test_sigma_is_two_sided_in_the_far_tail(sigma):
    significance = cc.Significance(stats.norm.logsf(sigma) + np.log(2))
    assert significance.sigma.value == pytest.approx(sigma, rel=1e-9)


def test_simulated_p_is_never_zero_and_its_error_is_binomial():
    assert cc.Significance.from_counts(0, 999).is_bound
    assert cc.Significance.from_counts(0, 999).p_value == pytest.approx(1e-3)
    counts = np.random.default_rng(0).binomial(2000, 0.05, 500)
    sigmas = [cc.Significance.from_counts(int(k), 2000).sigma for k in counts]
    assert sigmas[0].error == pytest.approx(np.std([s.value for s in sigmas]), rel=0.15)


def test_json_holds_no_nan():
    text = json.dumps(plain({"x": np.array([1.0, np.nan]), "e": cc.Estimate(1, np.inf)}))
    assert json.loads(text) == {"x": [1.0, None], "e": {"value": 1.0, "error": None}}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def write_half():
        with replacing(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    target = tmp_path / "result.json"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result.json", "old")]
