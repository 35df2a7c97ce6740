"""What the writers leave in their files under options that change a column's meaning."""

import json

import chain_files as known
import h5py
import numpy as np
import pytest
from chain_files import LOG_PRIOR, MEAN, STD, assert_is_the_gaussian, draws, log_likelihood, save

import cosmoconcord as cc
from cosmoconcord.io.read import read_chain, read_posterior


def post_processed(folder, is_misplaced, thin, temperature):
    """A run whose prior is then cut to x > 1."""
    header = "weight minuslogpost x y minuslogprior chi2 chi2__a"
    x = draws(6000, width=temperature**0.5)
    weights, lnl = np.random.default_rng(1).integers(1, 5, len(x)), log_likelihood(x)
    save(folder / "run.1.txt", [weights, -lnl / temperature, *x.T, 0, -2 * lnl, -2 * lnl], header)
    weights = np.diff(np.cumsum(weights) // thin, prepend=0)
    x, lnl, weights = x[weights > 0], lnl[weights > 0], weights[weights > 0]
    kept = x[:, 0] > 1
    weights = weights * np.exp(lnl - lnl / temperature)
    old = lnl[: kept.sum()] if is_misplaced else lnl[kept]
    x, lnl, weights = x[kept], lnl[kept], weights[kept] * np.exp(lnl[kept] - old) / 7
    save(folder / "run.post.cut.1.txt", [weights, 1 - lnl, *x.T, 1, -2 * lnl, -2 * lnl], header)
    (folder / "run.post.cut.input.yaml").write_text(
        f"post: {{skip: 1, thin: {thin}, add: {{params: {{x: {{prior: {{min: 1, max: 6}}}}}}}}}}"
    )
    return folder / "run.post.cut"


@pytest.mark.parametrize(("thin", "temperature"), [(1, 1), (3, 1), (2, 2)])
@pytest.mark.parametrize("is_misplaced", [True, False])
def test_cobaya_weights_after_a_cut_are_checked_against_the_original(
    is_misplaced, thin, temperature, tmp_path
):
    root = post_processed(tmp_path, is_misplaced, thin, temperature)
    chain = read_chain(root)
    mean, std = known.moments(chain)
    assert mean[0] == pytest.approx(MEAN[0] + STD[0] * (2 / np.pi) ** 0.5, abs=0.02)
    assert std[1] == pytest.approx(STD[1], rel=0.05)
    assert any("rebuilt" in note for note in chain.run.notes) == is_misplaced
    assert not chain.run.cautions
    known.cobaya(tmp_path, numbers=(1,))  # another run takes the original's place
    assert "original chain" in read_chain(root).run.cautions[0]
    (tmp_path / "run.1.txt").unlink()
    assert "original chain" in read_chain(root).run.cautions[0]


def bilby_with(folder, table, priors=None, **facts):
    path = known.bilby(folder)
    result = json.loads(path.read_text()) | {"use_ratio": False} | facts
    result["priors"] |= priors or {}
    result["posterior"]["content"] = {name: list(column) for name, column in table.items()}
    path.write_text(json.dumps(result))
    return read_chain(path)


def test_bilby_stores_emcees_likelihoods_in_another_order(tmp_path):
    steps = draws(3000).reshape(-1, 10, 2)
    for step, stays in enumerate(np.random.default_rng(1).random((299, 10)) < 0.4):
        steps[step + 1, stays] = steps[step, stays]
    x, y = steps.swapaxes(0, 1).reshape(-1, 2).T

    def read(lnl):
        table = {"x": x, "y": y, "log_likelihood": lnl, "log_prior": np.full(len(x), LOG_PRIOR)}
        return bilby_with(tmp_path, table, sampler="emcee")

    lnl = log_likelihood(steps)
    assert_is_the_gaussian(read(lnl.T.ravel()))
    assert_is_the_gaussian(chain := read(lnl.ravel()))
    assert np.bincount(chain.chain_ids).tolist() == [300] * 10
    assert read(np.sort(lnl.ravel())).log_likelihood is None


def test_a_bilby_constraint_counts_as_zero_likelihood(tmp_path):
    x = draws(4000)
    x, half = x[x[:, 0] > 1], np.log(0.5)
    table = {"x": x[:, 0], "y": x[:, 1], "s": x[:, 0] - 1, "log_likelihood": log_likelihood(x)}
    table["log_prior"] = np.full(len(x), LOG_PRIOR - half)
    priors = {"s": {"__name__": "Constraint", "kwargs": {"minimum": 0, "maximum": 9}}}
    chain = bilby_with(tmp_path, table, priors)
    for method in ("stored", "samples"):
        found = cc.evidence(chain, method=method).log_evidence.value
        assert found == pytest.approx(known.LOG_EVIDENCE + half, abs=0.1)
    assert not chain.run.cautions
    assert "50.0%" in bilby_with(tmp_path, table, priors, sampler="nestle").run.cautions[0]
    priors["x"] = {"__name__": "PowerLaw", "kwargs": {"minimum": -4, "maximum": 6}}
    assert "raises ln Z" in bilby_with(tmp_path, table, priors).run.cautions[0]


def test_a_reweighted_bilby_ratio_gives_no_likelihood(tmp_path):
    x = draws(500)
    table = {"x": x[:, 0], "y": x[:, 1], "log_likelihood": log_likelihood(x)}
    marked = {"reweighted_using_rejection_sampling": True}
    assert_is_the_gaussian(bilby_with(tmp_path, table, meta_data=marked))
    chain = bilby_with(tmp_path, table, meta_data=marked, use_ratio=True)
    assert (chain.log_likelihood, chain.run.log_evidence) == (None, None)


def test_a_cobaya_run_that_getdist_has_reweighted(tmp_path):
    x = draws(4000, width=2**0.5)
    half = log_likelihood(x) / 2
    columns = [np.exp(half), 3 - 2 * half, *x.T, 3, -2 * half, -2 * half]
    save(tmp_path / "run.txt", columns)
    (tmp_path / "run.paramnames").write_text("x\ny\nminuslogprior*\nchi2*\nchi2__a*\n")
    chain = read_chain(tmp_path, burn_in=0)
    assert_is_the_gaussian(chain)
    assert list(chain.chi2) == ["a", "reweighting"]
    assert "reweighted" in chain.run.cautions[0]


def test_the_margestats_of_a_cobaya_run_name_its_likelihoods_as_the_chain_does(tmp_path):
    names = ("x", "y", "minuslogprior*", "minuslogprior__0*", "chi2*", "chi2__a*", "chi2__b*")
    rows = "".join(f"{name} 1 0.5\n" for name in names)
    (tmp_path / "summary.margestats").write_text(f"parameter mean sddev\n{rows}")
    summary = read_posterior(tmp_path / "summary")
    assert summary.names == ("x", "y")
    assert summary.run.likelihoods == read_chain(known.cobaya(tmp_path)).run.likelihoods


def test_ultranest_points_at_log_zero_count_in_the_prior_volume(tmp_path):
    x, lnl, birth, _, log_z = known.nested_run(n_live=300)
    birth[birth < -1e29] = np.repeat([-np.inf, -1e100], [75, 225])
    rows = np.column_stack([birth, lnl, np.zeros((len(x), 3)), x])
    excluded = np.tile([-np.inf, -1e100, 0, 0, 0, 0, 0], (225, 1))
    (tmp_path / "results").mkdir()
    with h5py.File(tmp_path / "results/points.hdf5", "w") as file:
        file["points"] = np.vstack([excluded, rows])
    found = cc.evidence(read_chain(tmp_path), method="births").log_evidence
    assert found.value == pytest.approx(log_z + np.log(1 / 4), abs=2 * found.error)
