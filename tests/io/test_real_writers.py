"""Round trips through the samplers themselves, on a Gaussian with a known evidence."""

import shutil

import chain_files as known
import numpy as np
import pytest
from chain_files import BOUNDS, LOG_EVIDENCE, LOG_PRIOR, MEAN, STD, assert_is_the_gaussian

import cosmoconcord as cc
from cosmoconcord.io.objects import as_chain, to_getdist
from cosmoconcord.io.read import read_chain, read_posterior
from cosmoconcord.io.write import write_chain

LOW, HIGH = np.array(list(BOUNDS.values())).T


def from_cube(u):
    return LOW + (HIGH - LOW) * u


def toy(x, y):
    return known.log_likelihood(np.array([x, y]))


def nothing(x):
    return 0.0


def run_cobaya(root, **sampler):
    import cobaya

    info = {
        "likelihood": {"survey": {"external": toy, "type": "CMB"}},
        "params": {
            name: {"prior": {"min": low, "max": high}, "ref": high - 0.1}
            for name, (low, high) in BOUNDS.items()
        },
        "sampler": sampler,
        "output": str(root),
    }
    info["params"]["twice"] = {"derived": "lambda x: 2 * x"}
    return cobaya.run(info, no_mpi=True)[1]


def metropolis(n, temperature=1):
    covmat = {"covmat": np.diag(STD**2), "covmat_params": ["x", "y"], "learn_proposal": False}
    return {"max_samples": n, "Rminus1_stop": 0, "seed": 1, "temperature": temperature, **covmat}


@pytest.fixture(scope="module")
def cobaya_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("cobaya") / "toy"
    return root, run_cobaya(root, mcmc=metropolis(1200))


def test_cobaya_files_and_collection(cobaya_run):
    root, sampler = cobaya_run
    for chain in (read_chain(root), as_chain(sampler), as_chain(sampler.samples())):
        assert_is_the_gaussian(chain)
        assert chain.log_prior == pytest.approx(LOG_PRIOR)
        assert (chain.sampled, chain.derived) == (("x", "y"), ("twice",))
        assert list(chain.chi2) == ["survey"]
        assert [cut.reason for cut in chain.run.cuts] == ["burn-in"]
    assert dict(read_chain(root).bounds) == BOUNDS


def test_post_processing_does_not_lose_its_burn_in_twice(cobaya_run):
    import cobaya

    root, _ = cobaya_run
    post = {"suffix": "again", "skip": 0.3, "add": {"likelihood": {"nothing": nothing}}}
    cobaya.post({"output": str(root), "post": post})
    n_written = len(np.loadtxt(f"{root}.post.again.1.txt"))
    for burn_in in ("auto", 0.3):
        chain = read_chain(f"{root}.post.again", burn_in=burn_in)
        assert len(chain) == n_written
    assert_is_the_gaussian(chain)
    assert set(read_chain(root).run.likelihoods) < set(chain.run.likelihoods)


def test_cobaya_minimum_has_no_prior_in_it(cobaya_run, tmp_path):
    root, _ = cobaya_run
    run_cobaya(tmp_path / "toy", minimize={"method": "scipy", "best_of": 1, "seed": 1})
    shutil.copy(tmp_path / "toy.minimum", root.parent)
    fit = read_chain(root).run.best_fit
    assert fit.log_likelihood == pytest.approx(known.log_likelihood(MEAN), abs=1e-3)
    assert fit.parameters["y"] == pytest.approx(MEAN[1], abs=0.05)


def test_tempered_cobaya_chain_is_cooled(tmp_path):
    sampler = run_cobaya(tmp_path / "hot", mcmc=metropolis(1500, temperature=4))
    assert_is_the_gaussian(read_chain(tmp_path))
    assert_is_the_gaussian(as_chain(sampler.samples()))
    assert_is_the_gaussian(as_chain(sampler.samples(to_getdist=True)))


def test_emcee_backend_sampler_and_arviz(tmp_path):
    import arviz
    import emcee

    def log_prob(x):
        return [(value + LOG_PRIOR, LOG_PRIOR) for value in known.log_likelihood(x)]

    sampler = emcee.EnsembleSampler(
        24, 2, log_prob, vectorize=True, blobs_dtype=[("log_prior", float)],
        backend=emcee.backends.HDFBackend(tmp_path / "walkers.h5"),
    )  # fmt: skip
    start = emcee.State(
        known.draws(24, width=1e-3), random_state=np.random.RandomState(1).get_state()
    )
    sampler.run_mcmc(start, 250)
    chain = read_chain(tmp_path, names=["x", "y"])
    assert_is_the_gaussian(chain)
    assert len(np.unique(chain.chain_ids)) == 24
    assert chain.run.cuts
    np.testing.assert_array_equal(as_chain(sampler).samples, chain.samples)

    x = sampler.get_chain(discard=100).swapaxes(0, 1)
    data = arviz.from_dict(posterior={"v": x}, log_likelihood={"d": known.log_likelihood(x)})
    data.to_netcdf(tmp_path / "data.nc")
    for chain in (as_chain(data), read_chain(tmp_path / "data.nc")):
        assert chain.names == ("v[0]", "v[1]")
        assert_is_the_gaussian(chain)


def assert_has_the_evidence(chain):
    assert_is_the_gaussian(chain)
    stored = chain.run.log_evidence
    assert abs(stored.value - LOG_EVIDENCE) < 3 * stored.error < 1.5
    assert not chain.run.cuts


def test_dynesty():
    import dynesty

    from cosmoconcord.numerics.nested import log_weights

    rng = np.random.default_rng(1)
    sampler = dynesty.NestedSampler(
        known.log_likelihood, from_cube, 2, nlive=150, rstate=rng, bound="single", bootstrap=0
    )
    sampler.run_nested(print_progress=False)
    for source in (sampler, sampler.results):
        chain = as_chain(source, names=["x", "y"])
        assert_has_the_evidence(chain)
    points = chain.run.dead_points
    rebuilt = np.logaddexp.reduce(log_weights(points.log_likelihood, points.birth))
    assert rebuilt == pytest.approx(chain.run.log_evidence.value, abs=0.05)


def test_nautilus(tmp_path):
    import nautilus

    prior = nautilus.Prior()
    for name, bounds in BOUNDS.items():
        prior.add_parameter(name, bounds)
    sampler = nautilus.Sampler(
        prior, known.log_likelihood, n_live=300, n_networks=0, vectorized=True, pass_dict=False,
        seed=1, filepath=tmp_path / "checkpoint.h5",
    )  # fmt: skip
    sampler.run(n_eff=1000, discard_exploration=True)
    chain = read_posterior(sampler)
    assert chain.names == ("x", "y")
    assert_has_the_evidence(chain)
    with pytest.raises(cc.InputError, match="unit cube"):
        read_chain(tmp_path / "checkpoint.h5")


def test_ultranest(tmp_path):
    import ultranest

    np.random.seed(1)  # noqa: NPY002
    sampler = ultranest.ReactiveNestedSampler(
        ["x", "y"], known.log_likelihood, from_cube, vectorized=True, log_dir=str(tmp_path)
    )
    results = sampler.run(min_num_live_points=100, show_status=False, viz_callback=None)
    sampler.pointstore.close()
    for source in (tmp_path, tmp_path / "run1/chains/equal_weighted_post.txt", sampler, results):
        assert_has_the_evidence(read_posterior(source))
    (tmp_path / "run1/chains/weighted_post.txt").unlink()
    assert_has_the_evidence(read_chain(tmp_path))


def test_anesthetic(tmp_path):
    import anesthetic

    root = known.polychord(tmp_path)
    chain = as_chain(anesthetic.read_chains(str(root)))
    assert (chain.names, chain.run.sampling) == (("x", "y"), "nested")
    assert_is_the_gaussian(chain)
    ours = read_chain(root).run.dead_points
    np.testing.assert_array_equal(chain.run.dead_points.birth, ours.birth)


def test_getdist_objects_both_ways(tmp_path):
    import getdist

    chain = read_chain(known.cobaya(tmp_path))
    written = write_chain(chain, tmp_path / "copy")
    for samples in (to_getdist(chain), getdist.loadMCSamples(str(written), no_cache=True)):
        assert samples.mean("y") == pytest.approx(chain["y"].mean())
        assert samples.ranges.getUpper("x") == 6
        back = as_chain(samples)
        np.testing.assert_allclose(back.samples, chain.samples)
        np.testing.assert_array_equal(back.chain_ids, chain.chain_ids)
        np.testing.assert_allclose(back.log_likelihood, chain.log_likelihood)
        assert dict(back.bounds) == BOUNDS


def test_a_summary_goes_to_getdist_as_draws():
    samples = to_getdist(read_posterior("As=2.1e-9+-3e-11, H0=70+-2"))
    assert samples.std("As") == pytest.approx(3e-11, rel=0.02)
    assert samples.mean("H0") == pytest.approx(70, abs=0.05)
