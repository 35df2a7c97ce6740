"""Each writer's conventions, and the cases in which they are easily misread."""

import gzip
import lzma
import math
import shutil

import chain_files as known
import numpy as np
import pytest
from chain_files import (
    LOG_PRIOR,
    assert_is_the_gaussian,
    cosmosis_file,
    draws,
    log_likelihood,
    save,
)
from scipy import stats

import cosmoconcord as cc
from cosmoconcord.io.read import read_chain
from cosmoconcord.io.write import write_chain


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("write", known.ALL)
def test_root_folder_and_every_file_give_the_same_run(write, tmp_path):
    chain = read_chain(write(tmp_path))
    assert_is_the_gaussian(chain)
    assert chain.run.cuts == ()
    for path in (tmp_path, *files_in(tmp_path)):
        np.testing.assert_array_equal(read_chain(path).samples, chain.samples)


@pytest.mark.parametrize("write", [*known.TEXT, known.bilby])
@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".xz", lzma)])
def test_compressed_files_are_read_in_place(write, suffix, codec, tmp_path):
    chain = read_chain(write(tmp_path, n=60))
    for path in files_in(tmp_path):
        path.with_name(path.name + suffix).write_bytes(codec.compress(path.read_bytes()))
        path.unlink()
    np.testing.assert_array_equal(read_chain(tmp_path).samples, chain.samples)


@pytest.mark.parametrize(
    "write", [known.getdist, known.cobaya, known.cosmosis, known.montepython, known.bilby]
)
def test_the_prior_is_normalized(write, tmp_path):
    chain = read_chain(write(tmp_path))
    assert chain.log_prior == pytest.approx(LOG_PRIOR)
    assert list(chain.bounds.values()) == list(known.BOUNDS.values())
    assert chain.prior.is_normalizable(chain.sampled)


@pytest.mark.parametrize("write", [known.polychord, known.multinest, known.ultranest])
def test_nested_runs_keep_every_row_and_their_evidence(write, tmp_path):
    chain = read_chain(write(tmp_path), burn_in=0.3)
    assert (len(chain), chain.run.sampling) == (1200, "nested")
    assert chain.run.log_evidence.value == pytest.approx(known.nested_run()[-1], abs=1e-5)


@pytest.mark.parametrize("write", known.ALL)
def test_a_written_chain_reads_back_the_same(write, tmp_path):
    chain = read_chain(write(tmp_path, n=100))
    back = read_chain(write_chain(chain, tmp_path / "out" / "copy"), burn_in=0.5)
    order = np.argsort(
        np.zeros(len(chain)) if chain.chain_ids is None else chain.chain_ids, kind="stable"
    )
    np.testing.assert_array_equal(back.samples, chain.samples[order])
    np.testing.assert_array_equal(back.weights, chain.weights[order])
    np.testing.assert_allclose(back.log_likelihood, chain.log_likelihood[order])
    assert (back.names, back.bounds, back.prior) == (chain.names, chain.bounds, chain.prior)
    assert list(back.chi2) == list(chain.chi2)
    for fact in ("sampling", "log_evidence", "likelihoods", "fixed"):
        assert getattr(back.run, fact) == getattr(chain.run, fact)


def test_writing_replaces_its_own_files_but_no_samplers(tmp_path):
    root = known.getdist(tmp_path)
    with pytest.raises(cc.InputError, match="another run"):
        write_chain(read_chain(root), root)
    write_chain(read_chain(root), tmp_path / "copy")
    odd = cc.Chain(draws(30), names=["a b", "c*"], bounds={"a b": (-9, None)}, derived=["c*"])
    back = read_chain(write_chain(odd, tmp_path / "copy"))
    assert (len(back), back.names, back.derived, back.bounds) == (
        30,
        odd.names,
        odd.derived,
        odd.bounds,
    )
    assert back.log_likelihood is None


@pytest.mark.parametrize("write", [known.getdist, known.cobaya])
def test_chains_numbered_1_3_4_all_load(write, tmp_path):
    chain = read_chain(write(tmp_path, numbers=(1, 3, 4)))
    assert np.bincount(chain.chain_ids).tolist() == [400] * 3


@pytest.mark.parametrize("has_yaml", [True, False])
def test_temperature_4_gives_width_1(has_yaml, tmp_path):
    root = known.cobaya(tmp_path, n=3000, temperature=4)
    if not has_yaml:
        (tmp_path / "run.updated.yaml").unlink()
    assert_is_the_gaussian(read_chain(root), tolerance=0.05)


def test_cosmomc_temperature_prior_and_subtotals(tmp_path):
    x = draws(6000, width=math.sqrt(2))
    chi2, penalty = -2 * log_likelihood(x), ((x[:, 0] - 1) / 50) ** 2
    save(tmp_path / "run.txt", [1, (chi2 + penalty) / 4, *x.T, chi2 / 2, chi2 / 2, penalty, chi2])
    (tmp_path / "run.paramnames").write_text("x\ny\nchi2_a*\nchi2_b*\nchi2_prior*\nchi2_CMB*\n")
    (tmp_path / "run.ranges").write_text("x -4 6\ny -22 18 periodic\n")
    (tmp_path / "run.inputparams").write_text("temperature = 2\nprior[x] = 1 50\n")
    chain = read_chain(tmp_path)
    assert_is_the_gaussian(chain, tolerance=0.05)
    np.testing.assert_allclose(sum(chain.chi2.values()), chi2)
    assert (chain.prior.parameters["x"].shape, chain.periodic) == ("gaussian", ("y",))
    assert chain.run.log_prior_is_normalized
    assert chain.log_prior == pytest.approx(LOG_PRIOR, abs=0.01)


def test_cobaya_subtotals_are_not_counted_twice(tmp_path):
    chain = read_chain(known.cobaya(tmp_path))
    assert chain.run.likelihoods == ("a", "b")
    np.testing.assert_allclose(sum(chain.chi2.values()), -2 * chain.log_likelihood)


def test_cobaya_likelihoods_with_one_name_are_told_apart_by_their_data(tmp_path):
    found = []
    for folder, mean in (("first", 0), ("second", 1), ("third", 0)):
        root = known.cobaya(tmp_path / folder, n=30)
        info = root.with_suffix(".updated.yaml")
        info.write_text(info.read_text().replace("a: null", f"a: {{means: [{mean}]}}"))
        found.append(read_chain(root).run.likelihoods)
    assert found[0] == found[2] != found[1]


def test_cobaya_priors_and_a_missing_yaml(tmp_path):
    x = np.random.default_rng(0).uniform(1, 2, (5, 50))
    header = "weight minuslogpost logA b c d As minuslogprior minuslogprior__0 chi2 chi2__like"
    save(tmp_path / "run.1.txt", [1, 1, *x, 1, 1, 0, 0], header)
    bare = read_chain(tmp_path)
    assert (bare.derived, bare.prior.parameters, bare.run.likelihoods) == (("As",), {}, ())
    priors = {
        "logA": (stats.norm(1, 2), "{dist: norm, loc: 1, scale: 2}"),
        "b": (stats.truncnorm(-1, 2, 1, 3), "{dist: truncnorm, a: -1, b: 2, loc: 1, scale: 3}"),
        "c": (stats.loguniform(0.1, 10), "{dist: loguniform, a: 1e-1, b: 10}"),
        "d": (stats.expon(0.5, 2), "{dist: expon, loc: 0.5, scale: 2}"),
    }
    entries = [f"  {name}: {{prior: {text}}}\n" for name, (_, text) in priors.items()]
    (tmp_path / "run.input.yaml").write_text("params:\n  As: null\n" + "".join(entries))
    chain = read_chain(tmp_path)
    assert chain.derived == ("As",)
    for name, (distribution, _) in priors.items():
        found = chain.prior.parameters[name].log_pdf(chain[name])
        np.testing.assert_allclose(found, distribution.logpdf(chain[name]))


def test_cobaya_polychord_correction_is_applied_once(tmp_path):
    raw = known.polychord(tmp_path / "run_polychord_raw")
    raw.with_suffix(".prior_info").write_text("nprior = 100\nndiscarded = 400\n")
    x, lnl, _, weights, raw_log_z = known.nested_run()
    header = "weight minuslogpost x y minuslogprior chi2 chi2__a"
    save(tmp_path / "run.1.txt", [weights, 1 - lnl, *x.T, 1, -2 * lnl, -2 * lnl], header)
    corrected = raw_log_z + math.log(1 / 4)
    assert read_chain(tmp_path / "run").run.log_evidence.value == pytest.approx(corrected)
    (tmp_path / "run.logZ").write_text(f"logZ: {corrected}\nlogZstd: 0.1\n")
    for path in (tmp_path, raw):
        run = read_chain(path).run
        assert run.log_evidence.value == pytest.approx(corrected)
        assert run.dead_points.log_volume == pytest.approx(math.log(1 / 4))


def test_code_in_yaml_and_log_param_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    root = known.cobaya(tmp_path / "a")
    with (tmp_path / "a/run.updated.yaml").open("a") as file:
        file.write(f"prior:\n  cut: !!python/object/apply:os.mkdir ['{marker}']\n")
    assert "external prior cut" in read_chain(root).prior.extra[0]
    folder = known.montepython(tmp_path / "b")
    with (folder / "log.param").open("a") as file:
        file.write(f"import os; os.mkdir('{marker}')\n")
    assert_is_the_gaussian(read_chain(folder))
    assert not marker.exists()


def test_pickles_are_refused(tmp_path):
    (tmp_path / "run.pkl").write_bytes(b"not opened")
    np.savez(tmp_path / "objects.npz", x=np.array([{}, {}]))
    for path in files_in(tmp_path):
        with pytest.raises(cc.InputError, match="pickle"):
            read_chain(path)


@pytest.mark.parametrize("old_name", ["old_weight", "old_log_weight", "log_weight"])
def test_importance_run_with_repeated_names_and_two_weights(old_name, tmp_path):
    x = draws(6000, width=2)
    lnl = log_likelihood(x)
    old = np.exp(lnl / 4) if old_name == "old_weight" else lnl / 4
    columns = [
        ("p--x", x[:, 0]),
        ("p--y", x[:, 1]),
        ("prior", -1),
        ("like", lnl / 2),
        (old_name, old),
    ]
    columns += [
        ("old_post", lnl / 2 - 1),
        ("log_weight", lnl / 2 - 2),
        ("prior", -3),
        ("post", lnl - 3),
    ]
    chain = read_chain(cosmosis_file(tmp_path / "run.txt", columns, "importance"))
    assert_is_the_gaussian(chain, tolerance=0.05)
    assert (len(chain), chain.log_prior[0]) == (6000, -3)


def added_run(path, old_offset=0.0, old_slope=0.0):
    """A Gaussian prior and two likelihoods, each with a third of the known Gaussian's precision."""
    x = draws(20_000, width=1.5**0.5)
    third = log_likelihood(x) / 3
    old_prior = third + old_offset + old_slope * x[:, 0]
    columns = [("p--x", x[:, 0]), ("p--y", x[:, 1]), ("P--SUM", x.sum(axis=1)), ("p--sum", 0.0)]
    columns += [("p--old", x[::-1, 0]), ("prior", old_prior), ("old_post", third + old_prior)]
    columns += [("log_weight", 2 * third), ("prior", third), ("post", 3 * third + old_prior)]
    return read_chain(
        cosmosis_file(path, columns, "importance", "add_to_likelihood=True"), burn_in=0
    )


@pytest.mark.parametrize("old_offset", [0.0, -2.0])
def test_an_added_likelihood_counts_the_prior_once(old_offset, tmp_path):
    chain = added_run(tmp_path / "run.txt", old_offset)
    x = np.column_stack([chain[name] for name in chain.names[:2]])
    spread = np.sqrt(np.diag(np.cov(x.T, aweights=chain.weights)))
    assert spread == pytest.approx(known.STD, rel=0.02)
    assert chain.log_likelihood == pytest.approx(2 * log_likelihood(x) / 3, abs=1e-6)
    assert chain[chain.names[2]] == pytest.approx(x.sum(axis=1), abs=1e-6)
    assert (len(chain.names), len(chain.sampled)) == (4, 3 if old_offset else 2)
    assert not chain.run.cautions


def test_an_added_likelihood_with_another_prior_is_flagged(tmp_path):
    (caution,) = added_run(tmp_path / "run.txt", old_slope=0.5).run.cautions
    assert "counts twice" in caution


def test_only_the_final_population_of_pmc_counts(tmp_path):
    x = np.vstack([draws(500, width=3), draws(4000)])
    columns = [*known.cosmosis_columns(x), ("log_weight", 0.0)]
    chain = read_chain(cosmosis_file(tmp_path / "run.txt", columns, "pmc", footer="nsample=4000"))
    assert len(chain) == 4000
    assert_is_the_gaussian(chain, tolerance=0.05)


@pytest.mark.parametrize("log_zero", [-1e30, -1e300, -np.inf])
def test_weights_over_100_decades_and_log_zero(log_zero, tmp_path):
    x = known.MEAN + known.STD * np.random.default_rng(0).uniform(-22, 22, (20_000, 2)) * [1, 0.2]
    columns = dict(known.cosmosis_columns(x))
    columns["log_weight"] = log_likelihood(x) - 5000
    columns["post"][:7] = columns["log_weight"][:7] = log_zero
    path = cosmosis_file(
        tmp_path / "run.txt", list(columns.items()), "nautilus", footer="nsample=20000"
    )
    chain = read_chain(path)
    assert chain.weights.min() < 1e-100 * chain.weights.max()
    assert [cut.rows for cut in chain.run.cuts] == [7]
    assert_is_the_gaussian(chain, tolerance=0.1)


def test_cosmosis_keeps_the_last_dump_of_a_nested_run(tmp_path):
    x, lnl, _, weights, _ = known.nested_run()
    rows = np.r_[0:300, 0:1200]
    columns = [*known.cosmosis_columns(x[rows]), ("weight", np.r_[np.ones(300), weights])]
    chain = read_chain(
        cosmosis_file(tmp_path / "run.txt", columns, "multinest", footer="nsample=1200")
    )
    np.testing.assert_allclose(chain.log_likelihood, lnl, atol=1e-7)
    assert not chain.run.cautions
    unfinished = read_chain(cosmosis_file(tmp_path / "run.txt", columns, "multinest"))
    assert "samples are missing" in unfinished.run.cautions[0]


@pytest.mark.parametrize(("sampler", "n_rows"), [("metropolis", 200), ("emcee", 100)])
def test_numbered_cosmosis_files_are_one_run_only_for_metropolis(sampler, n_rows, tmp_path):
    for number in (1, 2):
        cosmosis_file(
            tmp_path / f"run_{number}.txt", known.cosmosis_columns(draws(100, number)), sampler
        )
    assert len(read_chain(tmp_path / "run_1.txt")) == n_rows


def test_grid_output_is_refused(tmp_path):
    with pytest.raises(cc.InputError, match="grid sampler"):
        read_chain(cosmosis_file(tmp_path / "run.txt", known.cosmosis_columns(draws(9)), "grid"))


def test_restarted_montepython_chain(tmp_path):
    known.montepython(tmp_path)
    old = tmp_path / "2020-01-01_400__1.txt"
    lines = old.read_text().splitlines(keepends=True)
    lines.insert(50, "# After 50 accepted steps: update proposal with max(R-1) = 1.2\n")
    old.write_text("".join(lines))
    x = draws(300, seed=9)
    new = save(tmp_path / "2020-01-02_700__1.txt", [1, -log_likelihood(x), x[:, 0] * 100, x[:, 1]])
    more = new.read_text().splitlines(keepends=True)
    more.insert(20, "# After 20 accepted steps: update proposal with max(R-1) = 0.3\n")
    new.write_text("".join(lines + more))
    chain = read_chain(tmp_path)
    assert [cut.rows for cut in chain.run.cuts] == [400, 420]
    assert len(chain) == 400 + 280
    assert len(read_chain(tmp_path, burn_in=0)) == 400 + 700


def test_montepython_by_its_getdist_root_and_without_log_param(tmp_path):
    known.montepython(tmp_path)
    (tmp_path / "2020-01-01_400_.paramnames").write_text("x\ny\n")
    for root in ("2020-01-01_400_", "2020-01-01_400"):
        assert_is_the_gaussian(read_chain(tmp_path / root))
    save(tmp_path / "bare/run__1.txt", [1, 1, 2.2, np.linspace(0.11, 0.12)])
    with pytest.raises(cc.InputError, match=r"no log\.param"):
        read_chain(tmp_path / "bare")
    (tmp_path / "bare/run_.paramnames").write_text("omega_b 10^{-2}\\omega_b\nomega_cdm\n")
    assert read_chain(tmp_path / "bare")["ombh2"] == pytest.approx(0.022)


def test_multinest_root_that_ends_like_polychords(tmp_path):
    x, lnl, birth, _, _ = known.nested_run()
    save(tmp_path / "run_dead-birth.txt", [*x[:-100].T, lnl[:-100], birth[:-100], -1, 1])
    save(tmp_path / "run_phys_live-birth.txt", [*x[-100:].T, lnl[-100:], birth[-100:], 1])
    (tmp_path / "run_stats.dat").write_text("")
    for path in (tmp_path, tmp_path / "run", *files_in(tmp_path)):
        chain = read_chain(path, names=["x", "y"])
        assert_is_the_gaussian(chain)
        assert chain.names == ("x", "y")


def test_montepython_nested_run_from_its_raw_files(tmp_path):
    known.montepython(tmp_path)
    for path in tmp_path.glob("*.txt"):
        path.unlink()
    root = known.multinest(tmp_path / "NS")
    x, lnl, _, weights, log_z = known.nested_run()
    save(tmp_path / "NS/run-.txt", [weights, -2 * lnl, x[:, 1], x[:, 0] * 100])
    root.with_suffix(".paramnames").write_text("y\nx\n")
    chain = read_chain(tmp_path)
    np.testing.assert_allclose(chain["x"], x[:, 0], atol=1e-8)
    assert chain.run.log_evidence.value == pytest.approx(log_z, abs=1e-5)


def test_polychord_from_any_subset_of_its_files(tmp_path):
    known.polychord(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a/run.stats").unlink()
    (tmp_path / "a/run_dead-birth.txt").unlink()  # it now looks like GetDist's, but holds −2 ln L
    (tmp_path / "b/run.txt").unlink()
    dead = (tmp_path / "b/run_dead-birth.txt").read_text().splitlines(keepends=True)
    (tmp_path / "b/run_dead-birth.txt").write_text("".join(dead[:-50]))
    (tmp_path / "b/run_phys_live-birth.txt").write_text("".join(dead[-100:]))
    for name in "ab":
        chain = read_chain(tmp_path / name)
        assert_is_the_gaussian(chain)
        assert (len(chain), chain.run.sampling) == (1200, "nested")


def test_options_supply_what_files_lack(tmp_path):
    root = known.getdist(tmp_path)
    for suffix in (".paramnames", ".ranges"):
        root.with_suffix(suffix).unlink()
    with pytest.raises(cc.InputError, match="does not name its 4 columns"):
        read_chain(root)
    for path in (root, tmp_path / "run_2.txt"):
        assert_is_the_gaussian(read_chain(path, names="x,y"))
    assert read_chain(root, format="getdist").names == ("p0", "p1")
    chain = read_chain(root, names=["n", "nll", "x", "y"], weight_column="n")
    assert_is_the_gaussian(chain)
    assert read_chain(known.csv(tmp_path), names=["a", "b", "c"]).names == ("x", "y")
    with pytest.raises(cc.InputError, match="no format"):
        read_chain(root, format="fits")
    with pytest.raises(cc.InputError, match="fraction"):
        read_chain(root, burn_in=300)
