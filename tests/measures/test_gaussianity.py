import numpy as np
import pytest
from scipy import stats
from synthetic import gaussian_chain, names_for

import cosmoconcord as cc
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.measures.gaussianity import departure, why_not_gaussian
from cosmoconcord.measures.pair import prepare_pair


def chain(samples):
    return cc.Chain(samples, names=names_for(samples.shape[1]))


def banana(rng, n=20_000):
    x = rng.normal(size=(n, 2))
    return np.column_stack([x[:, 0], x[:, 1] + x[:, 0] ** 2])


def test_departure_is_the_relative_entropy_of_a_mildly_skewed_shape():
    rng, law = np.random.default_rng(0), stats.gamma(30)
    samples = np.column_stack([law.rvs(200_000, rng), rng.normal(size=200_000)]) @ [[1, 2], [3, 1]]
    exact = stats.norm(0, law.std()).entropy() - law.entropy()
    assert departure(Marginal(chain(samples), ("x0", "x1"))).value == pytest.approx(exact, rel=0.15)


def test_a_detectable_but_harmless_skew_passes():
    rng = np.random.default_rng(1)
    a, b = (chain(stats.gamma(100).rvs((200_000, 1), rng) + shift) for shift in (0, 25))
    assert stats.skewtest(a["x0"]).pvalue < 1e-100
    assert why_not_gaussian(prepare_pair(a, b)) is None


@pytest.mark.parametrize(("d", "n"), [(1, 300), (5, 2000), (15, 5000)])
def test_short_gaussian_chains_pass(d, n):
    rng = np.random.default_rng(2)
    for _ in range(15):
        a, b = (gaussian_chain(np.full(d, m), np.eye(d), n, rng, 0.5) for m in (0, 4 / d**0.5))
        assert why_not_gaussian(prepare_pair(a, b)) is None


def test_a_curve_matters_only_beside_something_as_narrow():
    curved = chain(banana(np.random.default_rng(3)))
    narrow, wide = (cc.Gaussian([0, -3], v * np.eye(2), names=names_for(2)) for v in (0.1, 400))
    assert "A is far from Gaussian" in why_not_gaussian(prepare_pair(curved, narrow))
    assert why_not_gaussian(prepare_pair(curved, wide)) is None


def test_heavy_tails_matter_far_out_only():
    heavy = chain(stats.t(12).rvs((100_000, 1), np.random.default_rng(4)))
    near, far = (cc.Gaussian([mean], [[0.01]], names=["x0"]) for mean in (1.5, 5))
    assert why_not_gaussian(prepare_pair(heavy, near)) is None
    assert "tail" in why_not_gaussian(prepare_pair(heavy, far))


def test_consistent_updates_at_a_prior_edge_raise_no_extra_alarms():
    rng, trials, alarms = np.random.default_rng(5), 120, 0

    def cut(mean, width, n):
        return mean - width * stats.norm.ppf(
            rng.uniform(size=(n, 1)) * stats.norm.cdf(mean / width)
        )

    for _ in range(trials):
        first, gain = rng.uniform(-1, 2.5), rng.choice([0.1, 0.3, 1])
        second = cut(first, 1, 1).item() + rng.normal() / np.sqrt(gain)
        joint = cut((first + gain * second) / (1 + gain), (1 + gain) ** -0.5, 5000)
        result = cc.surprise(chain(cut(first, 1, 5000)), chain(joint), relation="update")
        alarms += (result.p_value or 1) < 0.05
    assert alarms <= 0.05 * trials


def test_a_shift_where_no_precision_was_gained_gets_no_sigma():
    rng = np.random.default_rng(6)
    base = gaussian_chain([0, 0], np.eye(2), 20_000, rng)
    along, across = (gaussian_chain(m, np.diag([0.8, 1]), 20_000, rng) for m in ([1, 0], [0, 1]))
    assert cc.surprise(base, along, relation="update").sigma.value == pytest.approx(2.2, abs=0.2)
    assert "no measurable" in cc.surprise(base, across, relation="update").significance.reason


def test_the_surprise_s_error_covers_a_change_of_formula():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        skewed = chain(stats.gamma(60).rvs((3000, 1), rng))
        other = cc.Gaussian([60 + 2.6 * 60**0.5], [[0.3]], names=["x0"])
        found.append(cc.surprise(skewed, other, relation="independent"))
    assert {result.method for result in found} == {"gaussian", "gaussianized"}
    values, errors = np.transpose([(r.sigma.value, r.sigma.error) for r in found])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(ddof=1), rel=0.3)
