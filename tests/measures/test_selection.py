import numpy as np
import pytest
from scipy import stats

import cosmoconcord as cc
from cosmoconcord.analysis.omissions import model_differences
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.run import Run
from cosmoconcord.measures.information import information_gain
from cosmoconcord.measures.pair import prepare_pair

N = 8000
TYPICAL = {"ombh2": 0.0224, "omch2": 0.12, "H0": 68, "omegam": 0.31, "omegab": 0.049, "logA": 3}


def run(sampled, derived=(), fixed=None, label="run", seed=0):
    names = [*sampled, *derived]
    noise = np.random.default_rng(seed).normal(1, 0.02, (N, len(names)))
    samples = noise * [TYPICAL.get(name, 1) for name in names]
    return cc.Chain(samples, names=names, derived=derived, label=label, run=Run(fixed=fixed or {}))


def test_nuisance_and_derived_parameters_are_left_out_and_named():
    a, b = (run(["ombh2", "omch2", "A_IA"], ["omegamh2"], seed=seed) for seed in (0, 1))
    pair = prepare_pair(a, b)
    assert pair.names == ("ombh2", "omch2")
    assert "not a recognized" in pair.left_out["A_IA"]
    assert "adds no dimension" in pair.left_out["omegamh2"]


@pytest.mark.parametrize("names", [["x", "y"], ["w", "b"], ["theta", "phi"], ["r", "tau", "z"]])
def test_a_toy_model_keeps_all_its_names(names):
    assert prepare_pair(run(names), run(names, seed=1)).names == tuple(names)


def test_different_bases_meet_in_independent_parameters():
    cmb = run(["ombh2", "omch2", "theta_MC_100", "tau", "logA"], ["H0", "omegam", "sigma8"])
    shear = run(["omegam", "H0", "omegab", "sigma8"], fixed={"tau": 0.06, "mnu": 0.06}, label="WL")
    pair = prepare_pair(cmb, shear)
    assert len(pair.names) == 4
    assert set(prepare_pair(shear, cmb).names) == set(pair.names)
    assert not {"ombh2", "omegab", "H0"} <= set(pair.names)
    assert pair.left_out["tau"] == "fixed in WL"
    assert "different models" in model_differences(cmb, shear)[0]


def test_a_derived_parameter_meets_a_published_value():
    pair = prepare_pair(run(["ombh2", "omch2", "theta_MC_100"], ["H0"]), "H0=73.04+-1.04")
    assert pair.names == ("H0",)


def test_spellings_in_memory_become_common():
    names = ["omegabh2", "theta", "ns"]
    summary = cc.Gaussian([0.022, 1.04, 0.96], np.eye(3), names=names)
    assert prepare_pair(summary, summary).names == ("ombh2", "theta_MC_100", "ns")
    assert prepare_pair(summary, summary, params=["theta"]).names == ("theta_MC_100",)


def boxed(samples):
    return cc.Chain(samples, names=["x", "y"], bounds={"x": (0, 1), "y": (0, 1)})


def test_information_gain_of_a_gaussian_in_a_box():
    rng = np.random.default_rng(0)
    samples = np.column_stack([rng.normal(0.5, 0.1, N), rng.uniform(size=N)])
    marginal = Marginal(boxed(samples), ("x", "y"))
    exact = -stats.norm(0, 0.1).entropy()
    assert 0.75 * exact < information_gain(marginal, "x", None, np.inf) < exact  # bins lose some
    assert information_gain(marginal, "y", None, np.inf) < 0.005


def test_only_what_a_run_says_nothing_about_is_dropped():
    rng = np.random.default_rng(1)
    tight, x = boxed(rng.normal(0.5, 0.05, (N, 2))), rng.uniform(size=N)
    silent = boxed(np.column_stack([rng.normal(0.5, 0.05, N), x]))
    degenerate = boxed(np.column_stack([x, (x + rng.normal(0, 0.03, N)) % 1]))
    assert prepare_pair(tight, silent).unconstrained == ("y",)
    assert prepare_pair(tight, silent, params=["x", "y"]).names == ("x", "y")
    assert prepare_pair(tight, degenerate).names == ("x", "y")


@pytest.mark.parametrize(
    ("params", "message"),
    [(["H0", "H0"], "each parameter once"), (["nonsense"], "has no parameter"), (["w"], "fixes w")],
)
def test_bad_params_are_refused(params, message):
    chain = run(["H0", "omegam"], fixed={"w": -1})
    with pytest.raises(cc.InputError, match=message):
        prepare_pair(chain, chain, params=params)


def test_real_runs(planck_des, data):
    pair = prepare_pair(planck_des["planck"], planck_des["des"])
    assert pair.names == ("ombh2", "omch2", "theta_MC_100", "logA", "ns")
    folder = data / "des-sn-desi-bao" / "w0wacdm"
    pair = prepare_pair(*(folder / f"{name}_w0wacdm_nautilus.txt" for name in ("dovekie", "bao")))
    assert (pair.names, pair.unconstrained) == (("omegam", "w", "wa"), ("H0", "omegab"))


def test_units_in_memory_are_matched_where_the_runs_differ():
    little = cc.Gaussian([0.67, 0.3], 1e-4 * np.eye(2), names=["h", "omegam"])
    large = cc.Gaussian([73, 0.3], np.diag([1, 1e-4]), names=["H0", "omegam"])
    assert cc.parameter_shift(little, large).p_value == pytest.approx(stats.chi2.sf(18, 2))
    chain = cc.Chain(run(["x", "y"]).samples * [0.7, 0.3], names=["h", "omegam"])
    assert prepare_pair(chain, large).a.mean[0] == pytest.approx(70, abs=0.1)
    assert prepare_pair(little, little).names == ("h", "omegam")


def test_a_large_shift_in_a_left_out_parameter_reaches_the_headline():
    a, b = (cc.Gaussian([70, x], np.eye(2), names=["H0", "coupling"]) for x in (0, 6))
    assert "coupling differs by 4.2σ" in cc.compare(a, b).headline


def test_a_tension_that_a_summary_cannot_include_withholds_the_verdict(data):
    planck = data / "planck18-summaries" / "base_plikHM_TTTEEE_lowl_lowE"
    result = cc.compare(planck, "omegam=0.315+-0.02,S8=0.70+-0.02")
    assert result.verdict is None
    assert "S8 alone differs by about 5" in result.headline


def test_omega_m_is_settled_by_the_other_file_or_refused(data):
    pair = prepare_pair(data / "formats" / "cosmosis-polychord", "omega_m=0.35+-0.01")
    assert pair.names == ("omegam",)
    with pytest.raises(cc.InputError, match="omega_m is ambiguous"):
        prepare_pair(run(["H0", "omegam"]), run(["H0", "omega_m"]))


def test_constant_columns_and_fixed_values_are_reported():
    free = run(["H0", "omegam"], fixed={"mnu": 0.06})
    flat = cc.Chain(free.samples * [1, 0], names=free.names, label="B", run=Run(fixed={"mnu": 0}))
    assert prepare_pair(free, flat).left_out["omegam"] == "fixed in B"
    assert "fixes mnu at 0.06" in model_differences(free, flat)[0]


def test_a_borderline_choice_of_parameters_is_part_of_the_error():
    rng, other = np.random.default_rng(2), cc.Gaussian([3, 0], np.eye(2), names=["x", "y"])
    prior = cc.Prior({"y": cc.ParameterPrior("gaussian")})
    sigmas = [
        cc.parameter_shift(
            cc.Chain(rng.normal([0, 0.455], 1, (3000, 2)), names=["x", "y"], prior=prior),
            other,
            method="gaussian",
        ).sigma
        for _ in range(40)
    ]
    values, errors = np.array([(s.value, s.error) for s in sigmas]).T
    assert values.std() > 0.15
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.35)
