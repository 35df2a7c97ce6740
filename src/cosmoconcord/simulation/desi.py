"""DESI DR2 BAO in flat ΛCDM, as data sets that are ready to fit."""

import numpy as np

from cosmoconcord.models.bao import BaoMeasurements, desi_dr2
from cosmoconcord.simulation.dataset import Dataset, Priors


def bao_dataset(bao: BaoMeasurements, name: str) -> Dataset:
    """A data set whose parameters are omegam and hrd, then optionally w and wa."""
    return Dataset(bao.values, bao.cov, lambda theta: bao.predict(*np.transpose(theta)), name=name)


def desi_halves() -> tuple[Dataset, Dataset]:
    """The measurements below and above z = 1, which are independent."""
    bao = desi_dr2()
    return (
        bao_dataset(bao.where(bao.z < 1), "DESI z < 1"),
        bao_dataset(bao.where(bao.z > 1), "DESI z > 1"),
    )


def desi_prior() -> Priors:
    """Wide, flat priors on omegam and on hrd = h r_d in Mpc."""
    from scipy.stats import uniform

    return {"omegam": uniform(0.01, 0.98), "hrd": uniform(10, 990)}
