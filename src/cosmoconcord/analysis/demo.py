"""A real analysis that needs no download: does DESI DR2 agree with itself across z = 1?"""

from dataclasses import replace
from pathlib import Path

from cosmoconcord.analysis.compare import compare
from cosmoconcord.analysis.comparison import Comparison
from cosmoconcord.core.chain import Chain
from cosmoconcord.io.read import read_chain
from cosmoconcord.io.write import write_chain
from cosmoconcord.numerics.arrays import DEFAULT_SEED
from cosmoconcord.simulation.desi import desi_halves, desi_prior
from cosmoconcord.simulation.posterior import sample_posterior
from cosmoconcord.simulation.surprise import simulate_surprise

ROOTS = ("desi_low_z", "desi_high_z", "desi_all")
_MOCKS = 2000


def write_desi_chains(folder: Path, seed: int = DEFAULT_SEED) -> list[Chain]:
    """Fit flat ΛCDM to each half of the BAO data and to both, and read the files back."""
    low, high = desi_halves()
    for offset, (root, datasets) in enumerate(
        zip(ROOTS, ([low], [high], [low, high]), strict=True)
    ):
        chain = sample_posterior(datasets, prior=desi_prior(), rng=seed + offset)
        write_chain(replace(chain, label=root), folder / root)
    return [read_chain(folder / root) for root in ROOTS]


def compare_desi_halves(chains: list[Chain], seed: int = DEFAULT_SEED) -> Comparison:
    """Every measure from the chains, and beside them the Surprise calibrated on mock data."""
    low, high, joint = chains
    comparison = compare(low, high, joint=joint, rng=seed)
    simulated = simulate_surprise(
        *desi_halves(), prior=desi_prior(), relation="independent", n_mocks=_MOCKS, rng=seed
    )
    return replace(comparison, measures={**comparison.measures, simulated.kind: simulated})
