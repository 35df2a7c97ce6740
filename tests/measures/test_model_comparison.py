import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosmoconcord as cc
from cosmoconcord.core.run import Run
from cosmoconcord.io.read import read_chain
from cosmoconcord.measures.model_comparison import ModelComparison, compare_models, jeffreys_grade


def run(log_z, error=0.01, likelihoods=("bao",), **options):
    x = np.random.default_rng(0).normal(size=500)
    facts = Run(log_evidence=cc.Estimate(log_z, error), likelihoods=likelihoods)
    return cc.Chain(x, names=["x"], log_likelihood=-(x**2) / 2, run=facts, **options)


@pytest.mark.parametrize(
    ("factor", "grade"),
    [
        (3, "barely worth mentioning"),
        (3.3, "substantial"),
        (11, "strong"),
        (32, "very strong"),
        (101, "decisive"),
    ],
)
def test_the_jeffreys_scale_reads_both_ways(factor, grade):
    assert jeffreys_grade(np.log(factor)) == jeffreys_grade(-np.log(factor)) == grade


def test_odds_and_probabilities_of_three_models():
    runs = {"flat": run(-10), "curved": run(-10 - np.log(20)), "evolving": run(-10 + np.log(4))}
    result = compare_models(runs, prior_odds=[4, 20, 1])
    assert [m.posterior_probability.value for m in result.models] == pytest.approx(
        [4 / 9, 1 / 9, 4 / 9]
    )
    curved = result.bayes_factors[0]
    assert (curved.model, curved.favours, curved.grade) == ("curved", "flat", "strong")
    assert np.exp(curved.log_posterior_odds.value) == pytest.approx(1 / 4)
    assert curved.log_bayes_factor.error == pytest.approx(0.01 * np.sqrt(2))
    assert result.headline.startswith("The data favour evolving over the next best, flat, by 4 : 1")
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert str(msgspec.convert(saved, ModelComparison)) == str(result)


@given(st.lists(st.floats(-3000, 3000), min_size=2, max_size=4))
def test_any_evidences_give_probabilities_and_a_split_that_add_up(log_evidences):
    result = compare_models([run(value) for value in log_evidences])
    assert sum(m.posterior_probability.value for m in result.models) == pytest.approx(1)
    assert len({model.label for model in result.models}) == len(log_evidences)
    for factor in result.bayes_factors:
        split = factor.fit.value - factor.occam_penalty.value
        assert split == pytest.approx(factor.log_bayes_factor.value, abs=1e-9)
    assert "inf" not in str(result)


@pytest.mark.parametrize(
    ("log_b", "remark"),
    [
        (1.1, "within its error of “substantial”"),
        (-2.4, "within its error of “substantial”"),
        (0.1, "within its error of favouring the other model"),
        (1.7, None),
    ],
)
def test_a_grade_within_the_error_of_the_next_is_remarked(log_b, remark):
    result = compare_models([run(0, 0.1), run(log_b, 0.1)])
    assert result.bayes_factors[0].remark == remark
    assert ("within its error" in result.headline) == (remark is not None)


def test_refusals():
    with pytest.raises(cc.NotApplicable, match="same likelihoods"):
        compare_models([run(0), run(0, likelihoods=("bao", "sn"))])
    with pytest.raises(cc.InputError, match="at least two"):
        compare_models([run(0)])
    for odds in ([1], [1, 0], [1, np.nan]):
        with pytest.raises(cc.InputError, match="one positive number for each"):
            compare_models([run(0), run(1)], prior_odds=odds)


def test_evolving_dark_energy_on_des_and_desi(data):
    folder = data / "des-sn-desi-bao"
    flat = read_chain(folder / "flcdm" / "dovekie_bao_lcdm_nautilus.txt")
    evolving = read_chain(folder / "w0wacdm" / "dovekie_bao_w0wacdm_nautilus.txt")
    (factor,) = compare_models([flat, evolving]).bayes_factors
    assert factor.log_bayes_factor.value == pytest.approx(-1.118, abs=0.001)
    assert (factor.favours, factor.grade) == (flat.label, "barely worth mentioning")
    assert 0 < factor.fit.value < factor.occam_penalty.value
    with pytest.raises(cc.NotApplicable, match="same likelihoods"):
        compare_models([evolving, read_chain(folder / "flcdm" / "bao_lcdm_nautilus.txt")])
