import json
from dataclasses import replace

import numpy as np
import pytest
import shapes
from scipy import stats
from synthetic import names_for

import cosmoconcord as cc
from cosmoconcord.core.errors import InputError
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.parameter_shift import parameter_shift, parameter_shift_of
from cosmoconcord.measures.relative_entropy import relative_entropy_of
from cosmoconcord.measures.surprise import surprise_of


def chains(route, d, sigma, n=20_000, seed=0, **options):
    return shapes.exact_pair(route, d, sigma, **options).chains(np.random.default_rng(seed), n)


def sigma_of(p):
    return stats.norm.isf(p / 2)


def test_two_summaries_give_the_exact_chi2():
    a = cc.Gaussian([0, 0, 0], np.eye(3), names=["x", "y", "z"])
    b = cc.Gaussian([0, 6, 1], 3 * np.eye(3), names=["x", "y", "z"])
    result = parameter_shift(a, b)
    assert result.p_value == pytest.approx(stats.chi2.sf(37 / 4, 3))
    assert (result.method, result.drivers, result.sigma.error) == ("gaussian", ("y",), None)
    assert result.own_shifts == pytest.approx({"x": 0, "y": 3, "z": 0.5})
    assert result.difference.parameters == ("y", "z")
    assert result.difference.log_density_at_zero == pytest.approx(-37 / 8, abs=0.02)
    forced = parameter_shift(a, b, method="mixture")
    assert forced.sigma.value == pytest.approx(result.sigma.value, abs=0.05)


@pytest.mark.parametrize(("d", "sigma"), [(2, 1), (6, 3), (15, 6)])
def test_gaussian_chains_take_the_formula(d, sigma):
    result = parameter_shift(*chains("gaussian", d, sigma))
    assert result.method == "gaussian"
    assert result.sigma.value == pytest.approx(sigma, abs=0.1)


@pytest.mark.parametrize(
    ("route", "d", "sigma"),
    [
        ("inside a bend", 6, 3),
        ("along an arm", 6, 4),
        ("along an arm", 2, 1),
        ("inside an arc", 3, 3),
        ("off a power law", 2, 2),
        ("beyond an edge", 6, 4),
        ("beyond an edge", 1, 3),
        ("heavy tails", 4, 4),
        ("beside two modes", 4, 3),
    ],
)
def test_other_shapes_give_the_exact_shift(route, d, sigma):
    result = parameter_shift(*chains(route, d, sigma))
    assert (result.method, result.is_bound) == ("mixture", False)
    assert result.sigma.value == pytest.approx(sigma, abs=0.2 if sigma < 4 else 0.4)


def test_both_posteriors_may_be_far_from_gaussian():
    pair = chains("outside a bend", 3, 3, width=0.7, partner=shapes.two_modes)
    assert parameter_shift(*pair).sigma.value == pytest.approx(3, abs=0.2)


def test_a_chain_against_a_summary():
    exact = shapes.exact_pair("inside a bend", 3, 3)
    a = cc.Chain(shapes.draw(exact.a, 20_000, np.random.default_rng(0)), names=names_for(3))
    b = cc.Gaussian(exact.b.means[0], exact.b.covs[0], names=names_for(3))
    result = parameter_shift(a, b)
    assert result.sigma.value == pytest.approx(3, abs=0.1)
    assert set(result.drivers) == {"x0", "x1"}
    forced = parameter_shift(a, b, method="gaussian")
    assert "forced Gaussian" in forced.notes[-1]


def test_a_slight_skew_counts_at_high_tension():
    rng, skewed = np.random.default_rng(0), stats.gamma(100)
    a = cc.Chain(np.c_[skewed.rvs(20_000, rng), rng.normal(size=(20_000, 11))], names=names_for(12))
    b = cc.Gaussian([160] + 11 * [0], np.eye(12) / 100, names=names_for(12))
    assert parameter_shift(a, b).method == "mixture"


def test_errors_cover_the_truth_for_autocorrelated_chains():
    exact = shapes.exact_pair("inside a bend", 2, 2.5)
    pairs = (exact.chains(np.random.default_rng(seed), 5000, 0.8) for seed in range(16))
    found = [parameter_shift(*pair).sigma for pair in pairs]
    pulls = np.array([(sigma.value - 2.5) / sigma.error for sigma in found])
    assert (np.abs(pulls) < 2).mean() > 0.8
    assert 0.6 < np.sqrt(np.mean(pulls**2)) < 1.5


@pytest.mark.parametrize("distance", [8, 1e4])
def test_beyond_the_samples_the_result_is_a_bound(distance):
    rng = np.random.default_rng(0)
    a = cc.Chain(shapes.draw(shapes.banana(2), 5000, rng), names=["x", "y"])
    result = parameter_shift(a, cc.Gaussian([0, -distance], np.eye(2) / 9, names=["x", "y"]))
    assert result.is_bound
    assert 3 < result.sigma.value < 5
    json.dumps(result.to_dict(), allow_nan=False)


def test_order_and_units_change_nothing_and_a_swap_or_seed_little():
    a, b = chains("inside a bend", 3, 2.5, n=6000)
    first = parameter_shift(a, b)

    def recast(chain):
        return cc.Chain((chain.samples * [1e-9, 1, 70])[:, ::-1], names=chain.names[::-1])

    again = parameter_shift(recast(a), recast(b))
    assert again.sigma.value == pytest.approx(first.sigma.value, abs=0.003)
    assert again.drivers == first.drivers
    for other in (parameter_shift(b, a), parameter_shift(a, b, rng=1)):
        assert other.sigma.value == pytest.approx(first.sigma.value, abs=2 * first.sigma.error)


def test_importance_weights_are_followed():
    rng, exact = np.random.default_rng(0), shapes.exact_pair("inside a bend", 2, 2)
    wider = replace(exact.a, covs=exact.a.covs + 0.3 * np.eye(2))
    x = wider.draw(20_000, rng)
    a = cc.Chain(x, names=["x", "y"], weights=np.exp(exact.a.log_pdf(x) - wider.log_pdf(x)))
    b = cc.Gaussian(exact.b.means[0], exact.b.covs[0], names=["x", "y"])
    assert parameter_shift(a, b).sigma.value == pytest.approx(2, abs=0.1)


def test_a_periodic_difference_wraps_round():
    rng = np.random.default_rng(0)
    draws = [rng.vonmises(centre, 4, 10_000) % (2 * np.pi) for centre in (0.2, -2.2)]
    a, b = (
        cc.Chain(x, names=["phi"], bounds={"phi": (0, 2 * np.pi)}, periodic="phi") for x in draws
    )
    noise = rng.vonmises(0, 4, (2, 10**6))
    p = np.mean(np.cos(noise[0] - noise[1]) < np.cos(2.4))
    assert parameter_shift(a, b).sigma.value == pytest.approx(sigma_of(p), abs=0.15)


def test_requests_that_cannot_be_met():
    wide = cc.Chain(np.random.default_rng(0).normal(size=(2000, 31)), names=names_for(31))
    with pytest.raises(InputError, match="at most 30 parameters"):
        parameter_shift(wide, wide, method="mixture")
    with pytest.raises(InputError, match="Choose from"):
        parameter_shift(wide, wide, method="flow")


def test_planck_against_des(data):
    des, planck = (cc.read_chain(data / "planck18-des-y1" / r) for r in ("DES", "Planck18TTTEEE"))
    pair = prepare_pair(des, planck)
    result = parameter_shift_of(pair)
    assert 2.7 < result.sigma.value < 3.2
    assert {"omch2", "theta_MC_100"} <= set(result.drivers)
    swapped = parameter_shift(planck, des, rng=1).sigma
    assert swapped.value == pytest.approx(result.sigma.value, abs=result.sigma.error)
    surprise = surprise_of(pair, "independent")
    assert surprise.method == "gaussianized"
    assert 2.9 < surprise.sigma.value < 3.15
    assert relative_entropy_of(pair).is_bound  # much of Planck lies off DES's thin sheet
    in_two = parameter_shift(des, planck, params=["omegam", "sigma8"])
    assert in_two.sigma.value == pytest.approx(3.05, abs=0.1)


@pytest.mark.parametrize(
    ("folder", "model", "sigma"), [("flcdm", "lcdm", 1.9), ("w0wacdm", "w0wacdm", 1.2)]
)
def test_supernovae_against_bao(data, folder, model, sigma):
    files = (
        data / "des-sn-desi-bao" / folder / f"{k}_{model}_nautilus.txt" for k in ("dovekie", "bao")
    )
    assert parameter_shift(*map(cc.read_chain, files)).sigma.value == pytest.approx(sigma, abs=0.07)


def test_kids_against_boss(data):
    result = parameter_shift(*(cc.read_chain(data / "kids-boss" / r) for r in ("K1K_1c", "Cl")))
    assert result.sigma.value < 2
    assert result.drivers == ("S8",)


def test_a_short_chain_s_error_allows_for_a_curve_that_is_no_parabola():
    pair, rng = shapes.exact_pair("along an exponential", 2, 3, 0.4), np.random.default_rng(0)
    found = [cc.parameter_shift(*pair.chains(rng, 1500)).sigma for _ in range(12)]
    assert sum(s.value - 3 > 2 * (s.error or 0) for s in found) <= 1
