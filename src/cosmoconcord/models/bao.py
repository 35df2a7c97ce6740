"""Baryon acoustic oscillation distances, and the DESI DR2 measurements of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.models.background import HUBBLE_DISTANCE, comoving_distance, expansion_rate
from cosmoconcord.numerics.arrays import Bools, Floats

# DESI Collaboration 2025, arXiv:2503.14738, rounded from the released likelihood.
_DESI_DR2_ISOTROPIC = (0.295, 7.942, 0.076)  # z, D_V/r_d and its error
_DESI_DR2_ANISOTROPIC = (  # z, D_M/r_d and its error, D_H/r_d and its error, their correlation
    (0.510, 13.588, 0.168, 21.863, 0.429, -0.452),
    (0.706, 17.351, 0.180, 19.455, 0.334, -0.395),
    (0.934, 21.576, 0.162, 17.641, 0.201, -0.347),
    (1.321, 27.601, 0.325, 14.176, 0.225, -0.398),
    (1.484, 30.512, 0.764, 12.817, 0.518, -0.494),
    (2.330, 38.989, 0.532, 8.632, 0.101, -0.431),
)


@dataclass(frozen=True, eq=False)
class BaoMeasurements:
    """Distances over the sound horizon r_d. Each quantity is "DM", "DH" or "DV"."""

    z: Floats
    quantities: tuple[str, ...]
    values: Floats
    cov: Floats

    def where(self, keep: Bools) -> Self:
        """Some of the measurements, such as `bao.where(bao.z < 1)`."""
        quantities = tuple(q for q, kept in zip(self.quantities, keep, strict=True) if kept)
        return type(self)(self.z[keep], quantities, self.values[keep], self.cov[np.ix_(keep, keep)])

    def predict(
        self, omegam: ArrayLike, hrd: ArrayLike, w: ArrayLike = -1, wa: ArrayLike = 0
    ) -> Floats:
        """The distances (n, measurements) of a flat universe, with `hrd` = h r_d in Mpc."""
        transverse = comoving_distance(self.z, omegam, w, wa)
        radial = 1 / expansion_rate(self.z, omegam, w, wa)
        distances = np.where([q == "DH" for q in self.quantities], radial, transverse)
        volume = [i for i, q in enumerate(self.quantities) if q == "DV"]
        cubed = self.z[volume] * transverse[:, volume] ** 2 * radial[:, volume]
        distances[:, volume] = np.cbrt(cubed)
        return np.asarray(distances * (HUBBLE_DISTANCE / np.reshape(hrd, (-1, 1))))


def desi_dr2() -> BaoMeasurements:
    """The 13 DESI DR2 BAO measurements. Different redshifts are uncorrelated."""
    table = np.array(_DESI_DR2_ANISOTROPIC)
    z, value, error = _DESI_DR2_ISOTROPIC
    errors = np.append(error, table[:, [2, 4]])
    correlation = np.eye(len(errors))
    pairs = np.arange(1, len(errors), 2)
    correlation[pairs, pairs + 1] = correlation[pairs + 1, pairs] = table[:, 5]
    return BaoMeasurements(
        z=np.append(z, table[:, [0, 0]]),
        quantities=("DV", *("DM", "DH") * len(table)),
        values=np.append(value, table[:, [1, 3]]),
        cov=correlation * np.outer(errors, errors),
    )
