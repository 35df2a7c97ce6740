"""Which cosmological parameters add a dimension to others.

Samples cannot tell a derived column from a real degeneracy, so this is decided from the physics.
Parameters fall into sectors, and a run has as many dimensions in a sector as it sampled there.
"""

from collections.abc import Sequence

import numpy as np

from cosmoconcord.core.posterior import Posterior

# Slopes of the log of each background parameter in (ln ombh2, ln omch2, ln H0), near flat ΛCDM.
# Only their linear dependence is used.
_MATTER = (0.16, 0.84, -2.0)
_THETA = (-0.03, 0.14, 0.19)
_BACKGROUND = {
    "ombh2": (1.0, 0.0, 0.0),
    "omch2": (0.0, 1.0, 0.0),
    "H0": (0.0, 0.0, 1.0),
    "omegab": (1.0, 0.0, -2.0),
    "omegac": (0.0, 1.0, -2.0),
    "omegam": _MATTER,
    "omega_de": _MATTER,
    "omegamh2": (0.16, 0.84, 0.0),
    "theta_MC_100": _THETA,
    "thetastar": _THETA,
    "theta_s_100": _THETA,
    "rdrag": (-0.13, -0.2, 0.0),
    "hrdrag": (-0.13, -0.2, 1.0),
    "age": (-0.05, -0.24, -0.43),
}
_SECTORS = {
    "background": tuple(_BACKGROUND),
    "amplitude": ("logA", "As", "A", "sigma8", "S8", "s8omegamp5", "s8omegamp25", "clamp"),
    "reionization": ("tau", "zrei"),
    "neutrino mass": ("mnu", "omnuh2"),
}
_SECTOR_OF = {name: sector for sector, names in _SECTORS.items() for name in names}


def adds_dimension(name: str, chosen: Sequence[str], run: Posterior) -> bool:
    """Whether, in this run, the parameter is not a function of those chosen already."""
    if not chosen or all(n in run.sampled for n in (*chosen, name)):
        return True
    sector = _SECTOR_OF.get(name)
    if sector is None:
        return name in run.sampled
    members = _SECTORS[sector]
    taken = [n for n in (*chosen, name) if n in members]
    varied = sum(n in members for n in (*run.sampled, *run.run.missing_sampled))
    if varied == 0 and not any(n in run.run.fixed for n in members):
        varied = int(sector == "amplitude")  # sampled under a name that is not recognized
    if sector != "background":
        return len(taken) <= min(varied, 1)
    return len(taken) <= min(varied, np.linalg.matrix_rank([_BACKGROUND[n] for n in taken]))
