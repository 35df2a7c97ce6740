"""Real files from each code, against values computed from them with NumPy."""

import numpy as np
import pytest

import cosmoconcord as cc
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.io.matrix import read_covmat
from cosmoconcord.io.read import read_chain, read_posterior
from cosmoconcord.numerics.nested import log_weights


def mean_and_std(chain, name):
    mean = np.average(chain[name], weights=chain.weights)
    return mean, np.sqrt(np.average((chain[name] - mean) ** 2, weights=chain.weights))


@pytest.mark.parametrize(
    ("path", "name", "mean", "tolerance", "std"),
    [
        ("formats/cobaya-mcmc", "H0", 67.6, 0.05, 1.1),
        ("formats/montepython-mcmc", "ombh2", 0.02216, 1e-5, None),
        ("formats/montepython-mcmc/log.param", "H0", 68.8, 0.05, None),
        ("formats/cosmosis-emcee", "omegam", 0.3325, 5e-4, 0.018),
        ("formats/cosmosis-emcee", "H0", 73.5, 0.05, 1.0),
        ("formats/cosmosis-multinest", "omegam", 0.3489, 5e-5, None),
        ("formats/cosmosis-polychord", "omegam", 0.3520, 5e-5, 0.0171),
        ("kids-boss/K1K_1c", "S8", 0.75065, 5e-5, None),
        ("kids-boss/Cl", "S8", 0.8670, 5e-5, None),
        ("kids-boss/K1K_Cl_1c", "S8", 0.7678, 5e-5, None),
        ("planck18-des-y1/Planck18TTTEEE_3.txt", "H0", 68.02, 0.005, 0.74),
        ("formats/ultranest", "a", 0.5026, 0.002, 0.0993),
    ],
)
def test_moments(data, path, name, mean, tolerance, std):
    found_mean, found_std = mean_and_std(read_chain(data / path), name)
    assert found_mean == pytest.approx(mean, abs=tolerance)
    assert std is None or found_std == pytest.approx(std, rel=0.05)


@pytest.mark.parametrize(
    ("path", "log_z"),
    [
        ("formats/cobaya-polychord", -7.100),
        ("formats/cosmosis-multinest", -112.83),
        ("formats/cosmosis-polychord", -827.68),
        ("formats/ultranest", -12.41),
        ("des-sn-desi-bao/w0wacdm/dovekie_bao_w0wacdm_nautilus", -834.347),
        ("desi-sdss/DESI", -7.038),
    ],
)
def test_stored_evidence(data, path, log_z):
    run = read_chain(data / path).run
    assert run.log_evidence.value == pytest.approx(log_z, abs=0.005)
    if points := run.dead_points:
        rebuilt = np.logaddexp.reduce(log_weights(points.log_likelihood, points.birth))
        assert rebuilt == pytest.approx(log_z, abs=run.log_evidence.error)


@pytest.mark.parametrize("name", ["DES", "Planck18TTTEEE", "Planck18TTTEEE_DES", "prior"])
def test_stationary_chains_lose_no_row(data, name):
    assert read_chain(data / "planck18-des-y1" / name).run.cuts == ()


def test_cosmomc_keeps_likelihood_and_prior_apart(data):
    chain = read_chain(data / "planck18-des-y1/Planck18TTTEEE_DES")
    assert chain.run.likelihoods == ("plik", "DES")
    np.testing.assert_allclose(-2 * chain.log_likelihood, sum(chain.chi2.values()), atol=0.01)
    assert chain.run.best_fit.log_likelihood == pytest.approx(-(1171.781 + 253.561), abs=0.002)
    assert "calPlanck" in chain.run.missing_sampled
    assert chain.prior.parameters["calPlanck"].scale == 0.0025
    assert not chain.run.log_prior_is_normalized
    assert chain.sampled == ("ombh2", "omch2", "theta_MC_100", "tau", "logA", "ns")


def test_cobaya_mean_likelihood(data):
    chain = read_chain(data / "formats/cobaya-mcmc/lcdm.updated.yaml")
    assert np.average(chain.log_likelihood, weights=chain.weights) == pytest.approx(
        -2921.7, abs=0.1
    )


@pytest.mark.parametrize(
    "path", ["formats/cobaya-mcmc", "formats/cosmosis-multinest", "formats/cosmosis-emcee"]
)
def test_the_stated_prior_is_the_stored_one_in_common_units(data, path):
    chain = read_chain(data / path)
    sampled = np.column_stack([chain[name] for name in chain.sampled])
    np.testing.assert_allclose(
        chain.prior.log_pdf(sampled, chain.sampled), chain.log_prior, atol=1e-4
    )


def test_gaussian_priors_of_a_montepython_nested_run_are_not_cut(data):
    chain = read_chain(data / "kids-boss/K1K_1c")
    assert chain["D_z4"].max() > 5
    assert chain.prior.parameters["D_z4"] == ParameterPrior("gaussian", loc=1.395, scale=1.0)
    assert chain.prior.is_normalizable(chain.sampled)


def test_cosmosis_likelihoods_are_named_by_their_data(data):
    folder = data / "des-sn-desi-bao/w0wacdm"
    runs = [
        read_chain(folder / f"{n}_w0wacdm_nautilus.txt") for n in ("dovekie", "bao", "dovekie_bao")
    ]
    supernovae, bao, joint = (set(chain.run.likelihoods) for chain in runs)
    assert len(supernovae) == len(bao) == 1
    assert supernovae | bao == joint != bao
    assert {chain.prior.extra for chain in runs} == {("w + wa < 0",)}


def test_emcee_padding_is_not_read(data):
    chain = read_chain(data / "formats/emcee", burn_in=0)
    assert len(chain) + sum(cut.rows for cut in chain.run.cuts) == 113 * 56
    assert chain.samples.any(axis=1).all()


def test_multinest_births_and_prior_masses_agree(data, tmp_path):
    for name in ("mnev.dat", "mnphys_live.points", "mn.paramnames"):
        (tmp_path / name).symlink_to(data / "formats/multinest" / name)
    births, masses = read_chain(data / "formats/multinest"), read_chain(tmp_path)
    assert mean_and_std(births, "x2") == pytest.approx(mean_and_std(masses, "x2"), rel=0.02)


def test_arviz_file(data):
    import arviz

    path = data / "formats/arviz/centered_eight.nc"
    chain, theirs = read_chain(path), arviz.from_netcdf(path)
    np.testing.assert_array_equal(chain["theta[3]"], theirs.posterior.theta[..., 3].values.ravel())
    np.testing.assert_allclose(
        chain.log_likelihood, theirs.log_likelihood.obs.sum("school").values.ravel()
    )


def test_margestats_with_covmat(data):
    root = data / "planck18-summaries/base_plikHM_TTTEEE_lowl_lowE"
    summary, update = read_posterior(root), read_posterior(f"{root}_post_BAO.margestats")
    index = summary.names.index("H0")
    assert (summary.mean[index], summary.std[index]) == pytest.approx((67.273, 0.604), abs=5e-4)
    assert "H0" in summary.marginal_only
    assert "H0" in summary.derived
    names, cov = read_covmat(f"{root}.covmat")
    assert summary.sampled == names
    np.testing.assert_allclose(summary.cov[: len(cov), : len(cov)], cov)
    assert set(update.run.likelihoods) - set(summary.run.likelihoods) == {"6DF", "MGS", "DR12BAO"}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("formats/lfs-pointer", "Git LFS pointer"),
        ("des-sn-desi-bao/w0wacdm/dovekie_bao_cmbactspt_omk_ow0wacdm_nautilus.txt", "is empty"),
        ("planck18-des-y1", "several runs: DES, Planck18TTTEEE, Planck18TTTEEE_DES and prior"),
        ("planck18-summaries/base_plikHM_TTTEEE_lowl_lowE", "read_posterior"),
    ],
)
def test_refusals(data, path, cause):
    with pytest.raises(cc.InputError, match=cause):
        read_chain(data / path)
