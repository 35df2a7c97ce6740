import numpy as np
import pytest
import shapes
from scipy import stats
from synthetic import gaussian_chain

import cosmoconcord as cc
from cosmoconcord.measures.gaussianized import gaussianize
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.relative_entropy import relative_entropy

NAMES = ["x0", "x1"]


def parabola(n=20_000):
    """A bend whose Gaussian coordinates are x0 and (x1 − x0²/2) / 0.4."""
    u, v = np.random.default_rng(0).normal(size=(2, n))
    return cc.Chain(np.c_[u, u**2 / 2 + 0.4 * v], names=NAMES)


@pytest.mark.parametrize(
    ("shape", "d"),
    [
        (shapes.gaussian, 5),
        (shapes.banana, 4),
        (shapes.edge, 3),
        (shapes.heavy_tails, 3),
        (shapes.two_modes, 2),
    ],
)
def test_overlapping_chains_give_the_exact_relative_entropy(shape, d):
    exact = shapes.overlapping_pair(shape, d, 0.6)
    result = relative_entropy(*exact.chains(np.random.default_rng(0)))
    assert result.method == ("gaussian" if shape is shapes.gaussian else "mixture")
    assert not result.is_bound
    truth = exact.relative_entropy_bits()
    assert result.relative_entropy_bits.value == pytest.approx(truth, abs=0.1, rel=0.03)


def test_a_box_within_a_box_gains_the_log_of_their_volumes():
    rng = np.random.default_rng(0)
    a, b = (cc.Chain(rng.uniform(0, side, (10_000, 2)), names=NAMES) for side in (1, 0.25))
    assert relative_entropy(a, b).relative_entropy_bits.value == pytest.approx(4, abs=0.1)
    backwards = relative_entropy(b, a)  # infinite
    assert backwards.is_bound
    assert backwards.relative_entropy_bits.value > 8
    assert "lower bound" in backwards.notes[-1]


def test_without_overlap_the_bound_holds():
    exact = shapes.exact_pair("inside a bend", 2, 5, 0.3)
    result = relative_entropy(*exact.chains(np.random.default_rng(0), 5000))
    assert result.is_bound
    assert 10 < result.relative_entropy_bits.value < exact.relative_entropy_bits()


def test_a_gaussian_is_gaussianized_by_its_standardized_parameters():
    cov = np.array([[1, 0.8], [0.8, 1]])
    a = gaussian_chain([0, 0], cov, 20_000, np.random.default_rng(0))
    mapped = gaussianize(prepare_pair(a, cc.Gaussian([1, -1], cov / 4, names=NAMES)))
    assert mapped.problem is None
    assert mapped.inverse_eigenvalues == pytest.approx([1 / 0.2, 1 / 1.8], rel=0.03)
    assert np.abs(mapped.moments.mean[0]) == pytest.approx([np.sqrt(10), 0], abs=0.06)
    assert mapped.moments.cov[0] == pytest.approx(np.eye(2) / 4, abs=0.01)


def test_the_gaussianized_surprise_sees_a_shift_inside_a_bend_in_any_column_order():
    a, b = parabola(), cc.Gaussian([0, 1.2], np.eye(2) * 1e-4, names=NAMES)
    result = cc.surprise(a, b, relation="independent")
    assert result.method == "gaussianized"
    assert result.sigma.value == pytest.approx(stats.norm.isf(stats.chi2.sf(9, 2) / 2), abs=0.08)
    assert result.drivers == ("x1",)
    flipped = cc.Chain(a.samples[:, ::-1], names=NAMES[::-1])
    again = cc.surprise(flipped, b, relation="independent")
    assert again.sigma.value == pytest.approx(result.sigma.value, abs=1e-3)


@pytest.mark.parametrize(
    ("mean", "variance", "problem"), [(0.5, 1.0, "far from Gaussian"), (4.0, 1e-4, "beyond")]
)
def test_the_gaussianized_surprise_declines_where_it_does_not_hold(mean, variance, problem):
    b = cc.Gaussian([0, mean], np.eye(2) * variance, names=NAMES)
    assert problem in gaussianize(prepare_pair(parabola(5000), b)).problem
