"""Common names and units, exact identities, and the user's own definitions."""

import math

import chain_files as known
import numpy as np
import pytest

import cosmoconcord as cc
from cosmoconcord.core.run import Run
from cosmoconcord.io.derive import derivable, derive, inputs_of, rename, with_derived
from cosmoconcord.io.identities import RULES
from cosmoconcord.io.names import COSMOLOGICAL, common_name, latex_label, translate
from cosmoconcord.io.objects import as_chain
from cosmoconcord.io.read import read_chain, read_posterior

SECTION = "cosmological_parameters--"
POINT = {"H0": 70.0, "omegam": 0.3 * 1.21, "sigma8": 0.8, "S8": 0.88, "omegab": 0.05}
POINT |= {"ombh2": 0.0245, "omegamh2": 0.17787, "omnuh2": 0.00147, "omegac": 0.31, "omch2": 0.1519}
POINT |= {
    "rdrag": 150,
    "hrdrag": 105,
    "As": 2e-9,
    "logA": math.log(20),
    "s8omegamp5": 0.8 * 0.363**0.5,
}


def scattered(*names, **fixed):
    rng = np.random.default_rng(0)
    columns = np.column_stack([POINT[name] * rng.normal(1, 0.01, 200) for name in names])
    return cc.Chain(columns, names=names, run=Run(fixed=fixed))


@pytest.mark.parametrize(
    ("spelling", "dialect", "value", "expected"),
    [
        ("omega_m", "class", 0.14, ("omegamh2", 1)),
        ("omega_m", "cosmosis", 0.3, ("omegam", 1)),
        ("omega_m", "any", 0.3, ("omega_m", 1)),
        ("omega_b", "class", 0.022, ("ombh2", 1)),
        (SECTION + "omega_b", "any", 0.05, ("omegab", 1)),
        (SECTION + "h0", "cosmosis", 0.7, ("H0", 100)),
        ("h0", "any", 70, ("H0", 1)),
        (SECTION + "cosmomc_theta", "cosmosis", 1.04, ("theta_MC_100", 1)),
        ("cosmomc_theta", "any", 0.0104, ("theta_MC_100", 100)),
        ("thetastar", "any", 0.0104, ("thetastar", 100)),
        ("100*theta_s", "class", 1.04, ("theta_s_100", 1)),
        ("theta", "any", 3.1, ("theta", 1)),
        ("COSMOLOGICAL_PARAMETERS--S_8", "cosmosis", 0.8, ("S8", 1)),
        (SECTION + "a_s_1e9", "cosmosis", 2.1, ("As", 1e-9)),
        ("supernova_params--w", "cosmosis", 1, ("supernova_params--w", 1)),
    ],
)
def test_translation(spelling, dialect, value, expected):
    assert translate(spelling, dialect, value) == expected


def test_common_names():
    assert [common_name(s) for s in ("omegabh2", "theta", "n_s", "omega_m")] == [
        "ombh2",
        "theta_MC_100",
        "ns",
        None,
    ]
    assert all(common_name(name) == name and latex_label(name) for name in COSMOLOGICAL)


def test_h_is_the_hubble_constant_only_among_cosmological_parameters():
    x = np.random.default_rng(0).normal(0.7, 0.01, (50, 2))
    assert as_chain(x, names=["g", "h"]).names == ("g", "h")
    assert as_chain(x, names=["Omega_m", "h"])["H0"] == pytest.approx(100 * x[:, 1])


def test_a_change_of_unit_carries_bounds_prior_and_jacobian(tmp_path):
    rng = np.random.default_rng(0)
    h, omega_b = rng.normal(0.7, 0.02, 500), rng.uniform(0.03, 0.07, 500)
    prior = -0.5 * ((h - 0.7) / 0.02) ** 2 - math.log(0.02 * math.sqrt(2 * math.pi) * 0.04)
    columns = [
        (SECTION + "h0", h),
        (SECTION + "omega_b", omega_b),
        ("prior", prior),
        ("post", prior - 1),
    ]
    ini = (
        "START_OF_VALUES_INI\n[cosmological_parameters]\nh0 = 0.5 0.7 0.9\nomega_b = 0.03 0.07\n"
        "n_s = 0.96 ; fixed\nEND_OF_VALUES_INI\n"
        "START_OF_PRIORS_INI\n[cosmological_parameters]\nh0 = gaussian 0.7 0.02\nEND_OF_PRIORS_INI"
    )
    chain = read_chain(known.cosmosis_file(tmp_path / "run.txt", columns, "emcee", ini=ini))
    assert (chain.sampled, chain.derived, chain.run.fixed) == (
        ("H0", "omegab"),
        ("ombh2",),
        {"ns": 0.96},
    )
    assert chain.bounds["H0"] == (50, 90)
    np.testing.assert_allclose(chain["h0"], 100 * h)
    np.testing.assert_allclose(chain["ombh2"], omega_b * h**2)
    np.testing.assert_allclose(chain.log_prior, prior - math.log(100), atol=1e-7)
    np.testing.assert_allclose(
        chain.prior.log_pdf(chain.samples, chain.sampled), chain.log_prior, atol=1e-6
    )
    np.testing.assert_allclose(chain.log_likelihood, -1, atol=1e-7)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.output)
def test_each_identity_holds_at_a_known_point(rule):
    assert rule.apply(POINT) == pytest.approx(POINT[rule.output], rel=1e-12)


def test_derived_parameters_follow_through_several_steps():
    chain = scattered("ombh2", "omch2", "H0", "sigma8", omnuh2=POINT["omnuh2"])
    full = with_derived(chain)
    assert full.derived == derivable(chain) == ("omegam", "S8", "omegab", "omegamh2", "omegac")
    for name in full.derived:
        assert full[name].mean() == pytest.approx(POINT[name], rel=0.01)
    assert set(inputs_of(full, "S8")) == set(chain.names)
    assert inputs_of(chain, "H0") == ()
    assert "omegam" not in derivable(scattered("ombh2", "omch2", "H0"))


def test_a_fixed_value_is_used_only_on_request():
    chain = scattered("H0", omegab=0.05)
    assert derivable(chain) == ()
    asked = with_derived(chain, ["ombh2", "tau"])
    np.testing.assert_allclose(asked["ombh2"], 0.05 * (chain["H0"] / 100) ** 2)
    assert inputs_of(asked, "ombh2") == ("H0",)


def test_an_edge_in_the_amplitude_is_an_edge_in_its_logarithm():
    chain = cc.Chain(np.linspace(1e-9, 2e-9), names=["As"], bounds={"As": (0, 5e-9)})
    assert with_derived(chain).bounds["logA"] == (-math.inf, pytest.approx(math.log(50)))


def test_a_summary_gains_no_nonlinear_parameter():
    summary = read_posterior("sigma8=0.8+-0.1, omegam=0.3+-0.1")
    assert with_derived(summary, ["S8"]) is summary


def test_renaming_and_defining(tmp_path):
    chain = rename(read_chain(known.cosmosis(tmp_path)), {"p--x": "a"})
    assert chain.bounds["a"] == (chain.prior.parameters["a"].low, 6)
    chain = derive(chain, b=lambda a: 2 * a, c=lambda b, a, k=3: k * a - b, d=lambda c_: c_["p--y"])
    assert chain.derived == ("b", "c", "d")
    np.testing.assert_allclose(chain.samples[:, 3:], chain.samples[:, :2], atol=1e-12)
    assert rename(read_posterior("h=0.7+-0.1"), {"h": "x"}).names == ("x",)
    with pytest.raises(cc.InputError, match="no parameter z"):
        derive(chain, e=lambda a, z: a + z)
    with pytest.raises(cc.InputError, match="repeated"):
        rename(chain, {"a": "b"})
