"""`simulate_surprise` against closed forms, grids and a nested sampler."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from simulated_models import BITS, bent, box, grid_surprise, linear, measured, sigma_of
from synthetic import names_for

import cosmoconcord as cc
from cosmoconcord.models.linear_gaussian import LinearGaussianModel
from cosmoconcord.simulation import mock_posteriors

RELATIONS = ["update", "independent"]


def linear_case(d, *, strength=1.0, private=(0, 0), shared_noise=False):
    """Two data sets, their prior, and closed forms, for which nuisance parameters are noise."""
    rng, n = np.random.default_rng(d), d + 5
    signals = [scale * rng.normal(size=(n, d)) for scale in (1, strength)]
    extras = [rng.normal(size=(n, k)) for k in private]
    cross = 0.4 * np.eye(n) if shared_noise else None
    model = LinearGaussianModel(
        dict(zip("ab", signals, strict=True)),
        {key: np.eye(n) + 9 * extra @ extra.T for key, extra in zip("ab", extras, strict=True)},
        prior=cc.Gaussian(np.zeros(d), 100 * np.eye(d), names=names_for(d)),
        cross_covs={("a", "b"): cross} if shared_noise else None,
    )
    truth = rng.normal(size=d)
    data = model.mock(rng, truth={"a": truth, "b": truth + 0.6 / np.sqrt(d) / min(strength, 1)})
    datasets = [
        linear(data[key], np.hstack([signal, extra]), np.eye(n), nuisance=normal_prior(k, 3, "n"))
        for key, signal, extra, k in zip("ab", signals, extras, private, strict=True)
    ]
    options = {"prior": normal_prior(d, 10), "cross_cov": cross, "executor": 1}
    return datasets, options, model.closed_forms(data, "a", "b"), (model, data)


def normal_prior(d, width, stem="x"):
    return {f"{stem}{i}": stats.norm(0, width) for i in range(d)}


def assert_near(estimate, exact, floor=0.0):
    assert abs(estimate.value - exact) < 4 * estimate.error + floor


def assert_matches(result, exact):
    assert_near(
        result.relative_entropy_bits, exact.relative_entropy_bits, 0.01 * exact.scatter_bits
    )
    assert_near(result.expected_bits, exact.expected_bits, 0.02 * exact.scatter_bits)
    assert result.scatter_bits == pytest.approx(exact.scatter_bits, rel=0.2)
    assert_near(result.sigma, exact.significance.sigma.value)


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize(("d", "strength"), [(1, 1), (3, 0.05), (4, 100), (10, 1)])
def test_linear_models_give_the_generalized_chi2(d, strength, relation):
    datasets, options, exact, _ = linear_case(d, strength=strength)
    n_mocks = 250 if d == 10 else 1000
    result = cc.simulate_surprise(
        *datasets, relation=relation, n_mocks=n_mocks, others=False, **options
    )
    assert_matches(result, exact.surprise(relation))
    if relation == "update":
        assert_near(result.nested_expected_bits, exact.surprise(relation).expected_bits)


def test_the_whole_null_distribution_is_the_exact_one():
    (first, second), options, _, (model, data) = linear_case(3)
    result = cc.simulate_surprise(first, second, relation="update", others=False, **options)
    before, after = model.posterior(data, "a"), model.posterior(data)
    weights = np.linalg.eigvals(np.eye(3) - after.cov @ np.linalg.inv(before.cov)).real
    exact = cc.GeneralizedChi2(weights * BITS / 2, offset=-weights.sum() * BITS / 2)
    assert len(result.null.values) == 10_000
    assert stats.kstest(result.null.values[::5], exact.cdf).statistic < 0.02


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize(
    "case",
    [
        {"shared_noise": True},
        {"private": (1, 0)},
        {"private": (0, 1), "strength": 0.2},
        {"private": (1, 1), "shared_noise": True},
    ],
    ids=str,
)
def test_private_parameters_and_shared_noise(case, relation):
    datasets, options, exact, _ = linear_case(2, **case)
    result = cc.simulate_surprise(
        *datasets, relation=relation, n_mocks=400, others=False, bank_size=8192, **options
    )
    assert result.parameters == ("x0", "x1")
    assert_matches(result, exact.surprise(relation))


def test_the_same_mocks_calibrate_r_t_and_suspiciousness():
    datasets, options, exact, _ = linear_case(3)
    result = cc.simulate_surprise(*datasets, relation="update", n_mocks=3000, **options)
    values = {"evidence_ratio": exact.log_r, "suspiciousness": exact.log_s, "verde_t": exact.log_t}
    for kind, value in values.items():
        assert_near(result.calibrated[kind].value, value, 0.01)
        assert_near(
            result.calibrated[kind].sigma, exact.parameter_shift.significance.sigma.value, 0.03
        )
    assert_near(result.calibrated["verde_t"].expected, 1.5)
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {"relative_entropy_bits", "expected_bits", "surprise_bits", "p_value", "sigma"} <= set(
        saved
    )
    assert len(saved["null"]["values"]) == 2000
    assert np.mean(saved["null"]["values"]) == pytest.approx(result.null.values.mean(), abs=0.01)


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("kind", ["summary", "chain"])
def test_an_existing_posterior_can_come_first(kind, relation):
    (_, second), options, exact, (model, data) = linear_case(2)
    first = model.posterior(data, "a") if kind == "summary" else model.chain(data, "a", rng=1)
    result = cc.simulate_surprise(
        first, second, relation=relation, n_mocks=1000, others=False, **options
    )
    expected = exact.surprise(relation)
    assert_near(result.relative_entropy_bits, expected.relative_entropy_bits, 0.01)
    assert result.expected_bits.value == pytest.approx(expected.expected_bits, rel=0.03)
    assert_near(result.sigma, expected.significance.sigma.value)


def s8(theta):
    return theta[:, 1] * np.sqrt(theta[:, 0] / 0.3)


CURVED = {  # first, second, the prior's edges, grid cells
    "banana": (
        measured([0, -1], [1, 0.3], bent),
        measured([1.5, -0.5], 0.3),
        [(-3, 3), (-3, 4)],
        (70, 90),
    ),
    "edge": (
        measured([-0.2, 0.3], 0.5),
        measured([1.2, 0], [0.3, 0.5], bent),
        [(0, 3), (-3, 3)],
        (70, 60),
    ),
    "thin": (
        measured([0.3, 0.8], [0.03, 0.1]),
        measured([0.98], 0.001, s8),
        [(0.2, 0.4), (0.4, 1.2)],
        (30, 700),
    ),
    "modes": (
        measured([0.3, 0], 1),
        measured([4, 1], [0.2, 0.1], lambda t: t ** [2, 1]),
        [(-4, 4), (-4, 4)],
        (200, 80),
    ),
}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("case", CURVED)
def test_curved_models_reproduce_a_grid(case, relation):
    first, second, edges, cells = CURVED[case]
    axes = [np.linspace(*e, 2 * n + 1)[1::2] for e, n in zip(edges, cells, strict=True)]
    prior = {f"x{i}": stats.uniform(low, high - low) for i, (low, high) in enumerate(edges)}
    entropy, null = grid_surprise(first, second, axes, relation, 3000, np.random.default_rng(0))
    result = cc.simulate_surprise(
        first, second, prior=prior, relation=relation, n_mocks=3000, others=False, executor=1
    )
    assert result.relative_entropy_bits.value == pytest.approx(entropy, abs=0.1)
    sampling_error = np.hypot(null.std() / np.sqrt(len(null)), result.expected_bits.error)
    assert result.expected_bits.value == pytest.approx(
        null.mean(), abs=max(0.05, 3 * sampling_error)
    )
    assert result.sigma.value == pytest.approx(sigma_of(null, entropy), abs=0.15)


@pytest.mark.parametrize("route", ["own proposal", "annealing"])
def test_sharp_mirror_modes_are_both_counted(route, monkeypatch):
    """x² measured to 0.002: each mock has two modes, and one alone would add a bit to D."""
    if route == "annealing":
        monkeypatch.setattr(mock_posteriors, "over_modes", lambda *arguments: None)
    first, second = measured([0.0], 1), measured([1.0], 0.002, np.square)
    result = cc.simulate_surprise(
        first, second, prior=box(1), relation="update", n_mocks=250, others=False, bank_size=4096
    )
    entropy, null = grid_surprise(
        first, second, [np.linspace(-4, 4, 30_000)], "update", 1000, np.random.default_rng(0)
    )
    assert result.routes[route] > 180
    assert result.relative_entropy_bits.value == pytest.approx(entropy, abs=0.05)
    assert result.expected_bits.value == pytest.approx(null.mean(), abs=0.4)


def test_counts_with_their_own_likelihood_match_an_exact_sum():
    def counts(value):
        return cc.Dataset(
            [value],
            None,
            lambda theta: theta,
            log_likelihood=lambda k, rate: (k * np.log(rate) - rate).sum(axis=1),
            simulate=lambda rate, rng: rng.poisson(rate),
        )

    def entropy(k):  # between gamma posteriors, of shapes 2 + 4 and 2 + 4 + k
        after, before = stats.gamma(6 + k, scale=1 / 2.5), stats.gamma(6, scale=1 / 1.5)
        rates = np.linspace(0.005, 30, 3000)[:, None]
        return (
            0.01 * (after.pdf(rates) * (after.logpdf(rates) - before.logpdf(rates))).sum(0) * BITS
        )

    result = cc.simulate_surprise(
        counts(4),
        counts(10),
        prior={"rate": stats.gamma(2, scale=2)},
        relation="update",
        n_mocks=4000,
        bank_size=8192,
    )
    values, chances = entropy(np.arange(40)), stats.nbinom(6, 1.5 / 2.5).pmf(np.arange(40))
    assert result.relative_entropy_bits.value == pytest.approx(values[10], abs=0.02)
    assert_near(result.expected_bits, chances @ values)
    assert_near(result.sigma, stats.norm.isf(chances[values >= values[10]].sum() / 2))


def test_a_second_data_set_without_information_gets_no_sigma():
    second = measured([0.3], 1, lambda theta: 0 * theta[:, 0])
    result = cc.simulate_surprise(
        measured([0, 0], 1),
        second,
        prior=box(2),
        relation="update",
        n_mocks=100,
        others=False,
        bank_size=4096,
    )
    assert result.sigma is None
    assert "no information" in result.significance.reason


def test_tension_beyond_the_mocks_is_a_bound():
    result = cc.simulate_surprise(
        measured([-3], 0.1), measured([3], 0.1), prior=box(1), relation="update", n_mocks=999
    )
    assert result.is_bound
    assert result.p_value == pytest.approx(1e-3)
    assert result.relative_entropy_bits.value == pytest.approx(
        (900 - 0.5 + np.log(2)) / 2 * BITS, abs=0.1
    )


def test_a_mock_in_four_parameters_agrees_with_dynesty(monkeypatch):
    pytest.importorskip("dynesty")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from study_simulation import compare

    ours, theirs, errors = compare(tightness=10, n_mocks=1, n_live=80).T
    assert (np.abs(ours - theirs) < 3 * errors).all()
