import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from synthetic import gaussian_chain

import cosmoconcord as cc
from cosmoconcord.analysis.plan import MEASURES
from cosmoconcord.core.run import Run

A = cc.Gaussian([0, 0], np.eye(2), names=["x0", "x1"], label="first")
B = cc.Gaussian([5, 0.2], 0.5 * np.eye(2), names=["x0", "x1"], label="second")


def test_the_verdict_follows_the_relation():
    separate, update = cc.compare(A, B), cc.compare(A, B, relation="update")
    assert separate.verdict.measure == "parameter_shift"
    assert separate.verdict.p_value == pytest.approx(stats.chi2.sf(25.04 / 1.5, 2))
    assert separate.headline == "first and second are in tension: 3.68σ, driven by x0."
    assert update.verdict.measure == "surprise"
    assert update.verdict.p_value == pytest.approx(stats.chi2.sf(25.04 / 0.5, 2))


def test_correlated_runs_are_judged_by_the_surprise_alone():
    result = cc.compare(A, B, cross_cov=0.25 * np.eye(2))
    assert result.verdict.measure == "surprise"
    assert result.verdict.p_value == pytest.approx(stats.chi2.sf(25.04, 2))
    assert "correlated" in result.skipped["parameter_shift"]


def test_every_measure_is_run_or_skipped_with_a_reason():
    result = cc.compare(A, B)
    assert sorted([*result.measures, *result.skipped]) == sorted(MEASURES)
    assert "joint" in result.skipped["q_udm"]


def test_entries_are_the_functions_own_results_whatever_else_runs():
    rng = np.random.default_rng(0)
    a, b = (gaussian_chain([m, 0], np.eye(2), 3000, rng, 0.5) for m in (0, 3))
    whole = json.loads(json.dumps(cc.compare(a, b, rng=7).to_dict(), allow_nan=False))
    surprise = cc.surprise(a, b, relation="independent", rng=7).to_dict()
    assert whole["measures"]["surprise"] == surprise
    assert whole["measures"]["parameter_shift"] == cc.parameter_shift(a, b, rng=7).to_dict()
    alone = cc.compare(a, b, only=["surprise"], rng=7)
    assert alone.to_dict()["measures"] == {"surprise": surprise}
    assert alone.verdict is None


def test_runs_that_share_a_likelihood_need_a_relation():
    a = replace(A, run=Run(likelihoods=("bao",)))
    b = replace(B, run=Run(likelihoods=("bao", "sn")))
    with pytest.raises(cc.InputError, match=r"both use bao.*give first first"):
        cc.compare(b, a)
    assert cc.compare(a, b, relation="update").verdict is not None
    assert "Both runs list bao" in cc.compare(a, b, relation="independent").notes[0]


def test_an_unconverged_chain_is_flagged_in_every_result():
    rng = np.random.default_rng(1)
    ids = np.repeat(np.arange(40), 200)
    samples = rng.normal(size=(8000, 2)) + rng.normal(0, 0.45, (40, 2))[ids]
    result = cc.compare(cc.Chain(samples, names=A.names, chain_ids=ids, label="short"), B)
    assert "Do not quote" in result.headline
    for part in (result, *result.measures.values()):
        assert any("short has not converged" in note for note in part.notes), part.kind


def test_results_print_as_text_in_a_notebook():
    result = cc.compare(replace(A, label="<b>x</b>"), B)
    assert "<b>" not in result._repr_html_()
    assert "3.68σ" in str(result)


def test_planck_against_des(planck_des):
    planck, des, joint, prior = planck_des.values()
    result = cc.compare(planck, des, joint=joint, prior=prior)
    swapped = cc.compare(des, planck, only=["parameter_shift", "surprise"], rng=1)
    sigma, other = result.verdict.sigma, swapped.verdict.sigma
    assert 2.7 < sigma.value < 3.2
    assert 2.7 < other.value < 3.2
    assert abs(sigma.value - other.value) < 2 * np.hypot(sigma.error, other.error)
    assert not result.skipped
    for measure in (*result.measures.values(), swapped.measures["surprise"]):
        assert getattr(measure, "sigma", None) is None or measure.sigma.value > 2.5, measure.kind


@pytest.mark.parametrize(
    ("first", "second", "low", "high"),
    [
        ("flcdm/dovekie_lcdm_nautilus.txt", "flcdm/bao_lcdm_nautilus.txt", 1.85, 1.95),
        ("w0wacdm/dovekie_w0wacdm_nautilus.txt", "w0wacdm/bao_w0wacdm_nautilus.txt", 1.1, 1.3),
        ("../kids-boss/K1K_1c", "../kids-boss/Cl", 0, 2),
    ],
)
def test_verdicts_on_other_public_runs(data, first, second, low, high):
    folder = data / "des-sn-desi-bao"
    result = cc.compare(folder / first, folder / second, only=["parameter_shift"])
    assert low < result.verdict.sigma.value < high
