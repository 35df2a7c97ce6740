import numpy as np
import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from synthetic import names_for, random_covariance

import cosmoconcord as cc
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.measures.densities import density_of
from cosmoconcord.numerics.convolution import Difference
from cosmoconcord.numerics.density_fit import halves
from cosmoconcord.numerics.edges import Edges, Opening
from cosmoconcord.numerics.guide import fit_guide
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture, thin
from cosmoconcord.numerics.rosenblatt import to_unit_normal

seeds = st.integers(0, 10_000)


def fitted(x, **options):
    names = names_for(x.shape[1])
    return density_of(Marginal(cc.Chain(x, names=names, **options), tuple(names)))


@given(seeds, st.integers(1, 5), st.sampled_from([3.0, np.inf]))
def test_a_mixture_is_the_sum_of_its_parts_in_any_units(seed, d, dof):
    rng = np.random.default_rng(seed)
    weights, means = rng.dirichlet(np.ones(3)), rng.normal(size=(3, d))
    covs = np.array([random_covariance(d, rng) for _ in weights])
    x, units = rng.normal(size=(20, d)), 10.0 ** rng.integers(-9, 3, d)
    parts = [stats.multivariate_t(m, c, df=dof).pdf(x) for m, c in zip(means, covs, strict=True)]
    scaled = Mixture(weights, means, covs, dof).mapped(np.diag(units))
    expected = np.log(weights @ parts) - np.log(units).sum()
    assert scaled.log_pdf(x * units) == pytest.approx(expected, abs=1e-8)


def test_a_fit_recovers_weighted_modes_and_the_highest_point():
    rng, truth = np.random.default_rng(0), shapes.two_modes(2)
    x = rng.uniform([-5, -5], [11, 5], (60_000, 2))
    fit = fit_mixture(x, np.exp(truth.log_pdf(x)), n_components=2, rng=rng)
    order = np.argsort(fit.means[:, 0])
    assert fit.weights[order] == pytest.approx(truth.weights, abs=0.02)
    assert fit.covs[order] == pytest.approx(truth.covs, abs=0.06)
    highest = x[truth.log_pdf(x).argmax()]
    assert fit.mode() == pytest.approx(highest, abs=0.1)


def test_the_weight_of_the_tails_is_fitted():
    rng = np.random.default_rng(0)
    x = stats.multivariate_t(np.zeros(3), df=4).rvs(20_000, random_state=rng)
    fit = fit_mixture(x, np.ones(len(x)), n_components=1, rng=rng, dof=None)
    assert fit.dof == pytest.approx(4, rel=0.1)
    assert np.median(np.abs(fit.draw(50_000, rng))) == pytest.approx(stats.t.ppf(0.75, 4), rel=0.03)


def test_thinning_keeps_weighted_means_whatever_it_favours():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=200_000), rng.exponential(size=200_000)
    rows, share = thin(weights, 10_000, favour=1 + x**2)
    assert len(rows) <= 10_000
    assert share @ x[rows] ** 2 == pytest.approx(1, abs=0.04)


def test_each_row_is_in_half_of_the_members():
    chosen = halves(np.arange(14 * 5))
    assert (chosen.mean(axis=0) == 0.5).all()
    assert (chosen.mean(axis=1) == 0.5).all()


@given(st.floats(0.25, 0.75), st.floats(0.1, 0.28), st.sampled_from([1.0, np.inf]))
def test_an_opening_has_its_inverse_and_slope(mean, std, high):
    opening, x = Opening.fitted(0.0, high, mean, std), np.linspace(0.01, 0.99, 9)
    opened, log_slope = opening.forward(x)
    slope = (opening.forward(x + 1e-6)[0] - opening.forward(x - 1e-6)[0]) / 2e-6
    assert opening.backward(opened) == pytest.approx(x, abs=1e-8)
    assert np.exp(log_slope) == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("shape", [shapes.banana, shapes.edge, shapes.heavy_tails, shapes.arc])
def test_a_density_is_close_to_the_truth_and_maps_to_a_unit_gaussian(shape):
    rng, truth = np.random.default_rng(1), shape(3)
    density = fitted(shapes.draw(truth, 8000, rng, autocorrelation=0.3))
    fresh = truth.draw(4000, rng)
    heights = density.log_pdf(fresh)
    assert np.isinf(heights).mean() < 0.002
    assert -0.005 < np.mean((truth.log_pdf(fresh) - heights)[np.isfinite(heights)]) < 0.02
    z = density.frame.enter(density.draw(4000, rng))[0]
    assert np.cov(to_unit_normal(density.members[0], z, rng)) == pytest.approx(np.eye(3), abs=0.12)


def test_an_undeclared_oblique_cut_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 4))
    density = fitted(x[x[:, 0] + x[:, 1] < 0.5])
    inside, outside = density.log_pdf(np.array([[0.2, 0.2, 0, 0], [0.3, 0.3, 0, 0]]))
    exact = stats.norm.logpdf([0.2, 0.2, 0, 0]).sum() - stats.norm.logcdf(0.5 / np.sqrt(2))
    assert inside == pytest.approx(exact, abs=0.06)
    assert outside == -np.inf


def test_the_near_side_of_a_bend_is_no_edge_in_many_parameters():
    density = fitted(shapes.draw(shapes.banana(15), 20_000, np.random.default_rng(1)))
    assert not any(isinstance(step, Edges) for step in density.frame.maps)


def test_a_log_normal_is_fitted_in_logarithms():
    x = np.exp(0.5 * np.random.default_rng(0).normal(size=(10_000, 2)))
    density, far = fitted(x), np.exp([[1.9, 0.0]])
    assert density.log_pdf(far) == pytest.approx(stats.lognorm.logpdf(far, 0.5).sum(), abs=0.4)
    assert density.mode(np.random.default_rng(0)) == pytest.approx(np.exp(-0.25), abs=0.05)


def test_the_difference_matches_its_closed_form_far_along_an_arm():
    rng, a, b = np.random.default_rng(0), shapes.banana(3), shapes.gaussian(3, 0.4)
    densities = [fitted(shapes.draw(shape, 20_000, rng)) for shape in (a, b)]
    difference = Difference(*densities, *(fit_guide(f, rng) for f in densities), np.zeros(3))
    offsets = np.array([[0.0, 0, 0], [0, 3, 1], [4.5, 10, 0]])
    found = [difference.log_pdfs(offset, rng)[0] for offset in offsets]
    assert found == pytest.approx(shapes.difference(a, b).log_pdf(offsets), rel=0.03)
