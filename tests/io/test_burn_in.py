"""Automatic burn-in: nothing from stationary chains, and the whole of a transient."""

import chain_files as known
import numpy as np
import pytest
from synthetic import correlated_normals

from cosmoconcord.io.objects import as_chain


def chain_of(parts, with_likelihood=True, **options):
    x = np.concatenate(parts)
    columns = {"samples": x, "chain": np.repeat(np.arange(len(parts)), [len(p) for p in parts])}
    if with_likelihood:
        columns["loglike"] = -0.5 * (x**2).sum(axis=1)
    return as_chain(columns, **options)


def stationary(rng, n_chains=4, n=3000, d=6, autocorrelation=0.9):
    return [correlated_normals(n, d, rng, autocorrelation) for _ in range(n_chains)]


@pytest.mark.parametrize("with_likelihood", [True, False])
@pytest.mark.parametrize(
    ("n_chains", "d", "autocorrelation"), [(1, 1, 0), (1, 6, 0.95), (4, 20, 0.9), (16, 2, 0.97)]
)
def test_stationary_chains_are_hardly_ever_cut(n_chains, d, autocorrelation, with_likelihood):
    """At a false-alarm rate below 1%, two alarms in 12 runs have p < 0.007."""
    runs = [
        stationary(np.random.default_rng(seed), n_chains, 2000, d, autocorrelation)
        for seed in range(12)
    ]
    assert sum(bool(chain_of(parts, with_likelihood).run.cuts) for parts in runs) <= 1


@pytest.mark.parametrize("with_likelihood", [True, False])
@pytest.mark.parametrize(("offset", "duration"), [(1000, 3), (30, 30), (8, 200), (3, 300)])
def test_a_transient_is_removed_from_its_own_chain(offset, duration, with_likelihood):
    parts = stationary(np.random.default_rng(1))
    parts[2][:, 0] += offset * np.exp(-np.arange(3000) / duration)
    (cut,) = chain_of(parts, with_likelihood).run.cuts
    assert cut.source == "chain 2"
    left_over = offset * np.exp(-np.arange(cut.rows, 3000) / duration).sum() / 12_000
    assert left_over < 0.02  # half the Monte Carlo error of the mean
    assert cut.rows < 12 * duration + 30


def test_walkers_that_spread_from_a_small_ball():
    x = np.stack(stationary(np.random.default_rng(2), 32, 600, 4), axis=1)
    x *= np.minimum(1e-4 * np.exp(np.arange(600) / 12), 1)[:, None, None]
    assert as_chain(x, burn_in=0).samples.std() < 0.93
    assert as_chain(x).samples.std() == pytest.approx(1, abs=0.03)


def test_stuck_and_newly_started_chains_are_left_out():
    parts = stationary(np.random.default_rng(3))
    for part in parts:
        part[:100] += np.linspace(20, 0, 100)[:, None]
    parts[1] += 30
    chain = chain_of([*parts, parts[0][:10]])
    assert np.unique(chain.chain_ids).tolist() == [0, 2, 3]
    assert "chain 1 never reaches" in chain.run.cautions[0]


def test_a_fraction_is_cut_from_each_chain():
    parts = stationary(np.random.default_rng(4), n=1000)
    chain = chain_of([parts[0], parts[1][:500]], burn_in="0.3")
    assert [cut.rows for cut in chain.run.cuts] == [300, 150]


@pytest.mark.parametrize("with_likelihood", [True, False])
@pytest.mark.parametrize("is_weighted", [True, False])
def test_a_table_in_nested_order_loses_nothing(is_weighted, with_likelihood):
    x, lnl, _, weights, _ = known.nested_run(300)
    columns = {"x": x[:, 0], "y": x[:, 1]} | ({"logl": lnl} if with_likelihood else {})
    if is_weighted:
        columns["weight"] = weights
    else:
        kept = np.random.default_rng(5).random(len(x)) < weights
        columns = {name: column[kept] for name, column in columns.items()}
    chain = as_chain(columns)
    assert chain.run.cuts == ()
    assert chain.run.sampling != "mcmc"


def test_the_walkers_of_a_flattened_ensemble_are_found():
    rng = np.random.default_rng(6)
    x = rng.normal(size=(500, 12, 2))
    for step in range(1, 500):
        rejected = rng.random(12) < 0.6
        x[step, rejected] = x[step - 1, rejected]
    np.testing.assert_array_equal(as_chain(x.reshape(-1, 2)).chain_ids, np.tile(np.arange(12), 500))
    assert as_chain(x[:, 0]).chain_ids is None
    assert as_chain(rng.normal(size=(5000, 2)).round(1)).chain_ids is None
