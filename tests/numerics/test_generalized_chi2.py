import mpmath as mp
import numpy as np
import pytest
from exact_tails import convolved_log_sf, paired_sf, series_log_tails, single_sf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cosmoconcord.numerics.generalized_chi2 import GeneralizedChi2, log_cdf_rows, log_sf_rows

TAILS = 10.0 ** -np.array([0.1, 0.3, 1, 3, 10, 30, 100, 300])


def close_in_log(expected):
    return pytest.approx(expected, abs=1e-9, rel=1e-12)


def random_law(seed):
    """Weights over up to nine decades, among them near-constant terms."""
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 2, 3, 6, 20, 100])
    weights = 10 ** rng.uniform(-rng.choice([1, 6, 9]), 0, n)
    weights *= np.where(rng.random(n) < rng.choice([0, 0.2, 0.5]), -1, 1)
    kinds = [np.zeros(n), 10 ** rng.uniform(-2, 3, n), rng.normal(size=n) ** 2 / np.abs(weights)]
    return GeneralizedChi2(weights, kinds[rng.integers(3)] * (rng.random(n) < 0.7))


@pytest.mark.parametrize("pairs", [1, 2, 5, 50])
@pytest.mark.parametrize("signs", [[1], [1, -1], [-1, -1, 1]])
def test_both_tails_against_partial_fractions(pairs, signs):
    weights = np.geomspace(3, 3e-6, pairs) * np.resize(signs, pairs)
    law = GeneralizedChi2(np.repeat(weights, 2))
    x = np.concatenate([law.isf(TAILS), law.ppf(TAILS), [0, 1e-12, -1e-12, 1e5, -1e5, 1e12]])
    with mp.workdps(800):
        upper, lower = paired_sf(weights), paired_sf(-weights)
        for point in x[(x > law.support()[0]) & (x < law.support()[1])]:
            assert law.logsf(point) == close_in_log(float(mp.log(upper(mp.mpf(point)))))
            assert law.logcdf(point) == close_in_log(float(mp.log(lower(-mp.mpf(point)))))


@pytest.mark.parametrize("noncentrality", [0, 0.5, 30, 300, 1e4, 1e8])
@pytest.mark.parametrize("weight", [2.0, -1e-7])
def test_one_term_against_the_error_function(weight, noncentrality):
    law = GeneralizedChi2([weight], [noncentrality])
    with mp.workdps(400):
        for x in np.concatenate([law.isf(TAILS), law.ppf(TAILS)]):
            exact = single_sf(weight, noncentrality)(mp.mpf(x))
            assert law.logsf(x) == close_in_log(float(mp.log(exact)))
            assert law.logcdf(x) == close_in_log(float(mp.log(1 - exact)))


@pytest.mark.parametrize(
    ("weight", "noncentrality", "x"),
    [
        (-1, 0, 0),
        (-1e-6, 0, 1e-9),
        (1e-9, 1e10, 5),
        (-1e-9, 1e10, -10),
        (0.01, 150, 1),
        (0.9, 4, 1300),
    ],
)
def test_a_further_term_against_quadrature(weight, noncentrality, x):
    with mp.workdps(20):
        exact = convolved_log_sf(paired_sf([1, -0.3]), weight, noncentrality, x)
    law = GeneralizedChi2([1, 1, -0.3, -0.3, weight], [0, 0, 0, 0, noncentrality])
    assert law.logsf(x) == close_in_log(exact)


@pytest.mark.parametrize("x", [1e-40, 0.5, 12, 300])
def test_noncentral_terms_against_a_series(x):
    weights, noncentrality = [1, 0.9, 0.8, 0.7, 0.6], [0.3, 0, 5, 1, 2]
    law = GeneralizedChi2(weights, noncentrality)
    with mp.workdps(30):
        exact = series_log_tails(weights, noncentrality, x, terms=250)
    assert (law.logsf(x), law.logcdf(x)) == close_in_log(exact)


def test_two_terms_at_the_offset_follow_the_arctangent():
    for ratio in (1, 1e-3, 1e-6):
        found = GeneralizedChi2([ratio, -1], offset=7).sf(7)
        assert found == pytest.approx(2 / np.pi * np.arctan(np.sqrt(ratio)), rel=1e-10)


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_quantiles_invert_the_tails_and_long_arrays_match_single_values(seed):
    law = random_law(seed)
    tails = TAILS if law.support()[1] > 0 else TAILS[:-1]  # x itself would underflow
    assert law.logsf(law.isf(tails)) == pytest.approx(np.log(tails), abs=1e-7)
    x = np.concatenate([law.rvs(500, rng=seed), np.linspace(law.ppf(1e-40), law.isf(1e-300), 500)])
    for method in (law.logsf, law.logcdf, law.logpdf):
        assert method(x)[::100] == close_in_log([method(point) for point in x[::100]])


def test_density_and_moments_against_scipy():
    law, known = GeneralizedChi2([2, 2, 0, 2], [1, 2, 9, 0], offset=1), stats.ncx2(3, 3, 1, 2)
    x = np.array([[1.01, 3], [20, 200]])
    assert law.pdf(x) == pytest.approx(known.pdf(x), rel=1e-9)
    assert (law.mean(), law.var()) == pytest.approx(known.stats())
    assert GeneralizedChi2([1, 1]).pdf([-1, 0]) == pytest.approx([0, 0.5])
    assert GeneralizedChi2([1, -1]).pdf(0) == np.inf


def test_draws_follow_the_distribution():
    law = GeneralizedChi2([1, -0.5, 0.1], [0, 2, 30], offset=-3)
    assert stats.kstest(law.rvs(20_000, rng=0), law.cdf).pvalue > 0.01
    assert isinstance(law.rvs(), float)


def test_edges_of_the_support():
    constant, positive = GeneralizedChi2([0, 0], offset=2), GeneralizedChi2([1, 0.5])
    assert constant.sf([1, 2, 3]).tolist() == [1, 0, 0]
    assert constant.cdf([1, 2, 3]).tolist() == [0, 1, 1]
    assert constant.isf(0.3) == 2
    assert positive.sf([-np.inf, 0, np.inf]).tolist() == [1, 1, 0]
    assert positive.isf([1, 0]).tolist() == [0, np.inf]
    assert positive.logsf(1e300) == pytest.approx(-5e299)
    assert np.isnan(positive.sf(np.nan))
    assert positive.sf([]).shape == (0,)


def test_rows_are_separate_distributions():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(300, 3)) * (rng.random((300, 3)) < 0.6)
    shifts, x = rng.exponential(size=(300, 3)), rng.normal(0, 9, 300)
    laws = list(zip(map(GeneralizedChi2, weights, shifts), x, strict=True))
    assert log_sf_rows(x, weights, shifts) == close_in_log([law.logsf(at) for law, at in laws])
    assert log_cdf_rows(x, weights, shifts) == close_in_log([law.logcdf(at) for law, at in laws])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GeneralizedChi2([1, 2], [1, 2, 3]), "for each term"),
        (lambda: GeneralizedChi2([np.nan]), "finite"),
        (lambda: GeneralizedChi2([1], [-1]), "negative"),
        (lambda: GeneralizedChi2([1]).isf(2), "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
