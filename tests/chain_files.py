"""Small runs of one known Gaussian, in each writer's conventions."""

import json
import math

import h5py
import numpy as np

MEAN, STD = np.array([1.0, -2.0]), np.array([0.5, 2.0])
BOUNDS = {"x": (-4.0, 6.0), "y": (-22.0, 18.0)}
LOG_PRIOR = LOG_EVIDENCE = -math.log(10 * 40)


def log_likelihood(x):
    return -0.5 * (((x - MEAN) / STD) ** 2).sum(axis=-1) - math.log(2 * math.pi * STD.prod())


def draws(n, seed=0, width=1.0):
    return MEAN + width * STD * np.random.default_rng(seed).normal(size=(n, 2))


def nested_run(n_live=100, depth=12, seed=0):
    """Exact nested sampling of a flat, elliptical prior: points, ln L, births, weights, ln Z."""
    rng, radius = np.random.default_rng(seed), 8.0
    log_volume = -np.cumsum(rng.exponential(size=(n_live, depth)), axis=1)
    angle = rng.uniform(0, 2 * np.pi, log_volume.shape)
    unit = np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    x = MEAN + STD * radius * np.exp(log_volume / 2)[..., None] * unit
    lnl = log_likelihood(x)
    birth = np.column_stack([np.full(n_live, -1e30), lnl[:, :-1]])
    order = np.argsort(lnl.ravel())
    x, lnl, birth = x.reshape(-1, 2)[order], lnl.ravel()[order], birth.ravel()[order]
    weights = np.exp(lnl - np.arange(len(lnl)) / n_live)
    return x, lnl, birth, weights / weights.max(), -math.log(math.pi * radius**2 * STD.prod())


def save(path, columns, header="", footer="", delimiter=" ", comments="# "):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack(np.broadcast_arrays(*columns))
    np.savetxt(path, rows, "%.9e", delimiter, header=header, footer=footer, comments=comments)
    return path


def getdist(folder, n=400, numbers=(1, 2)):
    for number in numbers:
        x = draws(n, number)
        save(folder / f"run_{number}.txt", [1, -log_likelihood(x), *x.T])
    (folder / "run.paramnames").write_text("x\tx\ny\ty\n")
    (folder / "run.ranges").write_text("x -4 6\ny -22 18\n")
    return folder / "run"


def cobaya(folder, n=400, numbers=(1, 2), temperature=1.0):
    header = "weight minuslogpost x y chi2__all minuslogprior minuslogprior__0 chi2 chi2__a chi2__b"
    for number in numbers:
        x = draws(n, number, math.sqrt(temperature))
        chi2, prior = -2 * log_likelihood(x), -LOG_PRIOR
        post = (prior + chi2 / 2) / temperature
        columns = [1, post, *x.T, chi2, prior, prior, chi2, chi2 / 4, 3 * chi2 / 4]
        save(folder / f"run.{number}.txt", columns, header)
    (folder / "run.updated.yaml").write_text(
        "likelihood: {a: null, b: null}\nparams:\n  x:\n    prior: {min: -4, max: 6}\n"
        "  y:\n    prior: {dist: uniform, loc: -22, scale: 40}\nsampler:\n  mcmc: {}\n"
    )
    return folder / "run"


def cosmosis_file(path, columns, sampler, facts="", footer="", ini=""):
    """`columns` is a list of names with values; the first two are varied."""
    header = "\t".join(name for name, _ in columns) + f"\nsampler={sampler}\nn_varied=2\n{facts}"
    values = "[p]\nx = -4 0 6\ny = -22 18\nz = 3"
    ini = ini or f"START_OF_VALUES_INI\n{values}\nEND_OF_VALUES_INI"
    header += "".join(f"\n# {line}" for line in ini.splitlines())
    return save(path, [values for _, values in columns], header, footer, "\t", "#")


def cosmosis_columns(x):
    post = log_likelihood(x) + LOG_PRIOR
    return [("p--x", x[:, 0]), ("p--y", x[:, 1]), ("prior", LOG_PRIOR), ("post", post)]


def cosmosis(folder, n=400):
    return cosmosis_file(folder / "run.txt", cosmosis_columns(draws(2 * n)), "emcee", "walkers=4")


def montepython(folder, n=400):
    for number in (1, 2):
        x = draws(n, number)
        columns = [1, -log_likelihood(x), x[:, 0] / 0.01, x[:, 1]]
        save(folder / f"2020-01-01_{n}__{number}.txt", columns)
    (folder / "log.param").write_text(
        "data.experiments=['toy']\n"
        "data.parameters['x'] = [100, -400, 600, 50, 0.01, 'cosmo']\n"
        "data.parameters['z'] = [3, None, None, 0, 1, 'cosmo']\n"
        "data.parameters['y'] = [-2, -22, 18, 2, 1, 'nuisance']\n"
    )
    return folder


def polychord(folder, n=400):
    x, lnl, birth, weights, log_z = nested_run(n // 4)
    save(folder / "run.txt", [weights, -2 * lnl, *x.T])
    save(folder / "run_dead-birth.txt", [*x.T, lnl, birth])
    (folder / "run.stats").write_text(f"log(Z)       =  {log_z:E} +/-   0.1E+000\n")
    (folder / "run.paramnames").write_text("x\tx\ny\ty\n")
    return folder / "run"


def multinest(folder, n=400):
    x, lnl, _, weights, log_z = nested_run(n // 4)
    save(folder / "run-.txt", [weights / weights.sum(), -2 * lnl, *x.T])
    (folder / "run-stats.dat").write_text(
        f"Nested Sampling Global Log-Evidence           :  {log_z + 0.1:E}  +/-  0.1E+00\n"
        f"Nested Importance Sampling Global Log-Evidence:  {log_z:E}  +/-  0.1E-01\n"
    )
    (folder / "run-.paramnames").write_text("x\ny\n")
    return folder / "run-"


def ultranest(folder, n=400):
    x, lnl, _, weights, log_z = nested_run(n // 4)
    save(folder / "chains/weighted_post.txt", [weights, lnl, *x.T], "weight logl x y", comments="")
    (folder / "info").mkdir()
    facts = {"logz": log_z, "logzerr": 0.1, "paramnames": ["x", "y"]}
    (folder / "info/results.json").write_text(json.dumps(facts))
    return folder


def emcee(folder, n=400):
    x = draws(2 * n).reshape(-1, 4, 2)
    blobs = np.rec.fromarrays([log_likelihood(x)], names="log_likelihood")
    with h5py.File(folder / "run.h5", "w") as file:
        group = file.create_group("mcmc")
        group.attrs["iteration"] = len(x)
        for key, values in {"chain": x, "log_prob": log_likelihood(x), "blobs": blobs}.items():
            group[key] = np.concatenate([values, np.zeros_like(values[:30])])
    return folder / "run.h5"


def arviz(folder, n=400):
    x = draws(2 * n).reshape(2, n, 2)
    with h5py.File(folder / "run.nc", "w") as file:
        file["posterior/x"], file["posterior/y"] = x[..., 0], x[..., 1]
        file["log_likelihood/data"] = log_likelihood(x)[..., None] * [0.25, 0.75]
    return folder / "run.nc"


def bilby(folder, n=400):
    x = draws(2 * n)
    x = x[np.argsort(log_likelihood(x))]
    table = {"x": x[:, 0], "y": x[:, 1], "log_likelihood": log_likelihood(x) + 7}
    result = {
        "sampler": "dynesty",
        "search_parameter_keys": ["x", "y"],
        "use_ratio": True,
        "log_noise_evidence": -7,
        "log_evidence": LOG_EVIDENCE,
        "log_evidence_err": 0.1,
        "priors": {
            "x": {"__name__": "Uniform", "kwargs": {"minimum": -4, "maximum": 6}},
            "y": "Uniform(minimum=-22, maximum=18, name='y', boundary=None)",
        },
        "posterior": {"__dataframe__": True, "content": {k: list(v) for k, v in table.items()}},
    }
    (folder / "run_result.json").write_text(json.dumps(result))
    return folder / "run_result.json"


def table_columns(n):
    x = draws(2 * n)
    return {"x": x[:, 0], "y": x[:, 1], "weight": np.ones(2 * n), "loglike": log_likelihood(x)}


def csv(folder, n=400):
    columns = table_columns(n)
    return save(folder / "run.csv", columns.values(), ",".join(columns), "", ",", "")


def npz(folder, n=400):
    np.savez(folder / "run.npz", **table_columns(n))
    return folder / "run.npz"


def parquet(folder, n=400):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(table_columns(n)), folder / "run.parquet")
    return folder / "run.parquet"


TEXT = [getdist, cobaya, cosmosis, montepython, polychord, multinest, ultranest, csv]
BINARY = [emcee, arviz, npz, parquet]
ALL = [*TEXT, bilby, *BINARY]


def moments(chain):
    """The means and widths of the first two columns."""
    mean = np.average(chain.samples[:, :2], axis=0, weights=chain.weights)
    variance = np.average((chain.samples[:, :2] - mean) ** 2, axis=0, weights=chain.weights)
    return mean, np.sqrt(variance)


def assert_is_the_gaussian(chain, tolerance=0.2):
    mean, std = moments(chain)
    np.testing.assert_allclose((mean - MEAN) / STD, 0, atol=tolerance)
    np.testing.assert_allclose(std / STD, 1, atol=tolerance)
    np.testing.assert_allclose(
        chain.log_likelihood, log_likelihood(chain.samples[:, :2]), atol=1e-4
    )
