import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from synthetic import gaussian_chain, names_for, random_covariance

import cosmoconcord as cc

BITS = 1 / np.log(2)
inv = np.linalg.inv
seeds = st.integers(0, 2**32 - 1)


def gaussian(mean, cov):
    return cc.Gaussian(mean, cov, names=names_for(np.size(mean)))


def test_one_dimensional_update_is_equation_15():
    (t1, v1), (t2, v2) = (0.3, 2.0), (3.1, 0.7)
    joint = gaussian((t1 / v1 + t2 / v2) / (1 / v1 + 1 / v2), 1 / (1 / v1 + 1 / v2))
    result = cc.surprise(gaussian(t1, v1), joint, relation="update")
    expected = v1 / (v1 + v2) * ((t1 - t2) ** 2 / (v1 + v2) - 1) / 2
    assert result.surprise_bits == cc.Estimate(result.surprise_bits.value, None)
    assert result.surprise_bits.value == pytest.approx(expected * BITS)
    assert result.sigma.value == pytest.approx(abs(t1 - t2) / np.sqrt(v1 + v2))


def test_one_dimensional_separate_runs_are_equation_16():
    (t1, v1), (t2, v2) = (0.3, 2.0), (3.1, 0.7)
    result = cc.surprise(gaussian(t1, v1), gaussian(t2, v2), relation="independent")
    assert result.surprise_bits.value == pytest.approx(((t1 - t2) ** 2 - v1 - v2) / v1 / 2 * BITS)
    assert result.p_value + result.p_value_lower == pytest.approx(1)


def consistent_pairs(case, rng, d=3):
    """Posteriors of two experiments that measure one truth, by Bayes' theorem in full."""
    noise = random_covariance(2 * d, rng)
    if case != "correlated":
        noise[:d, d:] = noise[d:, :d] = 0
    c1, c2, prior_cov = noise[:d, :d], noise[d:, d:], random_covariance(d, rng)
    f0 = inv(prior_cov) if case in ("common prior", "update") else np.zeros((d, d))

    def posterior(*measurements):
        cov = inv(f0 + sum(inv(c) for _, c in measurements))
        return gaussian(cov @ sum(inv(c) @ x for x, c in measurements), cov)

    options = {
        "relation": "update" if case == "update" else "independent",
        "prior": gaussian(np.zeros(d), prior_cov) if case == "common prior" else None,
        "cross_cov": noise[:d, d:] if case == "correlated" else None,
    }
    while True:
        truth = rng.multivariate_normal(np.zeros(d), prior_cov)
        x = rng.multivariate_normal(np.tile(truth, 2), noise)
        first, second = (x[:d], c1), (x[d:], c2)
        b = posterior(first, second) if case == "update" else posterior(second)
        yield cc.surprise(posterior(first), b, **options)


@pytest.mark.parametrize("case", ["update", "independent", "common prior", "correlated"])
def test_consistent_data_give_uniform_p_and_the_predicted_scatter(case):
    draws = consistent_pairs(case, np.random.default_rng(1))
    results = [next(draws) for _ in range(700)]
    assert {r.case for r in results} == {case}
    assert stats.kstest([r.p_value for r in results], "uniform").pvalue > 0.005
    pulls = np.array([r.surprise_bits.value / r.scatter_bits.value for r in results])
    assert abs(pulls.mean()) < 3 / np.sqrt(700)
    assert pulls.std() == pytest.approx(1, abs=0.2)
    last = results[-1]
    law = cc.GeneralizedChi2(**vars(last.distribution))
    assert law.sf(last.surprise_bits.value) == pytest.approx(last.p_value)
    assert sum(d.surprise_bits for d in last.directions) == pytest.approx(last.surprise_bits.value)


def test_relative_entropy_against_brute_force():
    rng = np.random.default_rng(2)
    first, second = (
        stats.multivariate_normal(rng.normal(size=3), random_covariance(3, rng)) for _ in range(2)
    )
    x = second.rvs(200_000, rng)
    ratio = (second.logpdf(x) - first.logpdf(x)) * BITS
    a, b = gaussian(first.mean, first.cov), gaussian(second.mean, second.cov)
    found = cc.surprise(a, b, relation="independent").relative_entropy_bits.value
    assert found == pytest.approx(ratio.mean(), abs=4 * stats.sem(ratio))


@pytest.mark.parametrize(("d", "gain"), [(1, 0.0), (1, 0.05), (4, 0.0), (4, 0.05)])
def test_weak_updates_from_finite_chains_raise_no_extra_alarms(d, gain):
    rng, trials, alarms = np.random.default_rng(3), 100, 0
    for _ in range(trials):
        variance = 1 / (1 + gain)
        shift = rng.normal(0, np.sqrt(1 - variance), d)
        a = gaussian_chain(np.zeros(d), np.eye(d), 8000, rng, 0.3)
        b = gaussian_chain(shift, variance * np.eye(d), 8000, rng, 0.3)
        alarms += (cc.surprise(a, b, relation="update").p_value or 1) < 0.05
    assert alarms <= stats.binom.ppf(0.95, trials, 0.05)


@pytest.mark.parametrize("relation", ["independent", "update"])
def test_errors_match_the_scatter_over_repeated_chains(relation):
    rng = np.random.default_rng(4)
    results = [
        cc.surprise(
            gaussian_chain([0, 0], np.eye(2), 6000, rng, 0.6),
            gaussian_chain([2, 1], np.diag([0.3, 0.6]), 6000, rng, 0.6),
            relation=relation,
            method="gaussian",
        )
        for _ in range(80)
    ]
    for field in ("relative_entropy_bits", "expected_bits", "surprise_bits", "sigma"):
        values, errors = zip(*(vars(getattr(r, field)).values() for r in results), strict=True)
        assert np.mean(errors) == pytest.approx(np.std(values), rel=0.25), field


def test_a_wider_second_run_is_not_an_update():
    result = cc.surprise(gaussian(0, 1), gaussian(1, 2), relation="update")
    assert result.sigma is None
    assert "wider" in result.significance.reason


def test_an_impossible_cross_covariance_is_refused():
    with pytest.raises(cc.InputError, match="too large"):
        cc.surprise(gaussian(0, 1), gaussian(1, 1), relation="independent", cross_cov=[[2.0]])


def outcome(tables, weights, names, relation):
    a, b = (cc.Chain(x, names=names, weights=w) for x, w in zip(tables, weights, strict=True))
    result = cc.surprise(a, b, relation=relation, method="gaussian")
    return [result.relative_entropy_bits.value, result.surprise_bits.error, result.p_value]


@given(seeds, st.sampled_from(["independent", "update"]))
def test_invariance_under_order_units_mixing_and_split_weights(seed, relation):
    rng = np.random.default_rng(seed)
    cov, names = random_covariance(3, rng), names_for(3)
    tables = [gaussian_chain(rng.normal(size=3) / 3, s * cov, 900, rng).samples for s in (1, 0.4)]
    weights = [rng.integers(1, 4, 900) for _ in tables]
    order, mixing = rng.permutation(3), np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3))
    variants = [
        ([x[:, order] for x in tables], weights, [names[i] for i in order]),
        ([x * [2e-11, 1, 0.5] + [2e-9, 0, 70] for x in tables], weights, names),
        ([x @ mixing for x in tables], weights, names),
        ([np.repeat(x, w, 0) for x, w in zip(tables, weights, strict=True)], [None] * 2, names),
    ]
    expected = outcome(tables, weights, names, relation)
    for variant in variants:
        assert outcome(*variant, relation) == pytest.approx(expected, rel=1e-6)


def test_directions_standardize_the_first_posterior():
    cov = np.array([[4, 1.96, 0], [1.96, 1, 0], [0, 0, 1e-18]])
    a, b = gaussian([0, 0, 0], cov), gaussian([0.6, -0.3, 0], cov)
    result = cc.surprise(a, b, relation="independent")
    assert [d.inverse_eigenvalue for d in result.directions] == pytest.approx([50, 1, 1 / 1.98])
    assert [abs(d.shift) for d in result.directions] == pytest.approx([3, 0, 0], abs=1e-9)
    assert [d.width for d in result.directions] == pytest.approx([1, 1, 1])
    assert "mostly of x0 and x1" in result.explanation


def test_short_or_singular_chains_are_refused():
    rng = np.random.default_rng(5)
    good = gaussian_chain([0, 0], np.eye(2), 2000, rng)
    sticky = gaussian_chain([0, 0], np.eye(2), 2000, rng, 0.999)
    with pytest.raises(cc.InputError, match="too few effective samples"):
        cc.surprise(good, sticky, relation="independent")
    doubled = cc.Chain(good.samples[:, [0, 0]], names=good.names)
    with pytest.raises(cc.InputError, match="singular"):
        cc.surprise(good, doubled, relation="independent")


def test_a_run_wider_than_its_gaussian_prior_gets_no_sigma():
    a, b = gaussian([0, 0], np.eye(2)), gaussian([3, 1], np.diag([1, 2]))
    result = cc.surprise(a, b, relation="independent", prior=gaussian([0, 0], 1.5 * np.eye(2)))
    assert "wider than the prior" in result.significance.reason


def test_correlated_runs_against_the_linear_model_in_data_space():
    rng = np.random.default_rng(6)
    noise, wide = random_covariance(8, rng), gaussian([0, 0], 1e8 * np.eye(2))
    model = cc.LinearGaussianModel(
        {name: rng.normal(size=(4, 2)) for name in "ab"},
        {"a": noise[:4, :4], "b": noise[4:, 4:]},
        prior=wide,
        cross_covs={("a", "b"): noise[:4, 4:]},
    )
    data = model.mock(rng, truth=np.zeros(2))
    exact = model.closed_forms(data, "a", "b")
    runs = [model.posterior(data, name) for name in "ab"]
    found = cc.surprise(*runs, relation="independent", cross_cov=exact.mean_cross_cov)
    assert found.p_value == pytest.approx(exact.surprise("correlated").significance.p_value, 1e-5)
