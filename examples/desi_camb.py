"""DESI DR2 BAO below and above z = 1, with distances from CAMB, one point at a time.

    python examples/desi_camb.py [--mocks N]

The Surprise calls CAMB only for a bank of points that all mocks share, and the linear refit only
around the best fit.
"""

import argparse

import camb
import numpy as np
from scipy.stats import uniform

import cosmoconcord as cc
from cosmoconcord.models.bao import desi_dr2

SPEED_OF_LIGHT = 299_792.458  # km/s
SOUND_HORIZON = 147.05  # Mpc; BAO alone measure only its product with H0
OMBH2, OMNUH2 = 0.02236, 0.00064


def dataset(bao, name):
    def predict(theta):
        omegam, hubble = theta
        omch2 = omegam * (hubble / 100) ** 2 - OMBH2 - OMNUH2
        parameters = camb.CAMBparams().set_cosmology(H0=hubble, ombh2=OMBH2, omch2=omch2, YHe=0.245)
        background = camb.get_background(parameters, no_thermo=True)
        transverse = background.comoving_radial_distance(bao.z)
        radial = SPEED_OF_LIGHT / background.hubble_parameter(bao.z)
        distances = {"DM": transverse, "DH": radial, "DV": np.cbrt(bao.z * transverse**2 * radial)}
        return [distances[kind][i] / SOUND_HORIZON for i, kind in enumerate(bao.quantities)]

    return cc.Dataset(bao.values, bao.cov, predict, name=name, vectorized=False)


desi = desi_dr2()
prior = {"omegam": uniform(0.15, 0.45), "H0": uniform(50, 40)}
first = dataset(desi.where(desi.z < 1), "DESI z < 1")
second = dataset(desi.where(desi.z > 1), "DESI z > 1")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mocks", type=int, default=10_000)
    options = {"prior": prior, "n_mocks": parser.parse_args().mocks}
    print(
        cc.simulate_surprise(
            first, second, relation="update", others=False, bank_size=8192, **options
        )
    )
    print(cc.goodness_of_fit([first, second], refit="linear", **options))
