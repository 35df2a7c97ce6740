"""DESI DR2 BAO against the Union3 supernovae, in flat ΛCDM and w0waCDM.

    python examples/desi_union3.py DATA [--mocks N]

DATA holds likelihoods/desi-dr2 (DESI Collaboration, arXiv:2503.14738) and likelihoods/union3
(Rubin et al., arXiv:2311.12098), as they are released for Cobaya.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import uniform

import cosmoconcord as cc
from cosmoconcord.models.background import distance_modulus
from cosmoconcord.models.bao import BaoMeasurements

LCDM = {"omegam": uniform(0.01, 0.98), "hrd": uniform(10, 990)}
W0WA = {**LCDM, "w": uniform(-3, 4), "wa": uniform(-3, 5)}
MODELS = {"ΛCDM": (LCDM, None), "w0waCDM": (W0WA, lambda p: p["w"] + p["wa"] < 0)}


def desi(folder):
    stem = folder / "likelihoods/desi-dr2/desi_gaussian_bao_ALL_GCcomb"
    z, values, quantities = np.loadtxt(f"{stem}_mean.txt", dtype=object, unpack=True)
    bao = BaoMeasurements(
        z=z.astype(float),
        quantities=tuple(quantity[:2] for quantity in quantities),
        values=values.astype(float),
        cov=np.loadtxt(f"{stem}_cov.txt"),
    )
    return cc.Dataset(bao.values, bao.cov, lambda theta: bao.predict(*theta.T), name="DESI DR2")


def union3(folder, prior):
    """Differences from the first bin, in which the unknown absolute magnitude cancels."""
    z, moduli = np.loadtxt(folder / "likelihoods/union3/lcparam_full.txt", usecols=(1, 4)).T
    cov = np.loadtxt(folder / "likelihoods/union3/mag_covmat.txt", skiprows=1).reshape(len(z), -1)
    differences = np.eye(len(z))[1:] - np.eye(len(z))[0]
    return cc.Dataset(
        differences @ moduli,
        differences @ cov @ differences.T,
        lambda theta: distance_modulus(z, *theta.T) @ differences.T,
        name="Union3",
        params=[name for name in prior if name != "hrd"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--mocks", type=int, default=10_000)
    arguments = parser.parse_args()
    for name, (prior, constraint) in MODELS.items():
        both = desi(arguments.data), union3(arguments.data, prior)
        options = {"prior": prior, "constraint": constraint, "n_mocks": arguments.mocks}
        print(f"\n{name}")
        print(cc.simulate_surprise(*both, relation="update", **options))
        print(cc.goodness_of_fit(both, **options))


if __name__ == "__main__":
    main()
