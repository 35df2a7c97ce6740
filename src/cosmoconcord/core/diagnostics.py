"""Whether a chain can be trusted: effective size, convergence and dominant rows."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.numerics.moments import group_sums

FEWEST_SAMPLES = 50
SAMPLES_A_PARAMETER = 10
LARGEST_R_MINUS_1 = 0.1
LARGEST_ROW_SHARE = 0.02
_SEGMENTS = 4


@dataclass(frozen=True)
class Diagnostics:
    """The health of one input in the parameters that were used. A summary has no numbers here."""

    label: str
    format: str
    files: tuple[str, ...] = ()
    rows: int | None = None
    rows_cut: int = 0
    n_chains: int | None = None
    effective_size: float | None = None  # of the worst parameter
    r_minus_1: float | None = None  # Markov chains only
    largest_row_share: float | None = None
    cautions: tuple[str, ...] = ()


@once
def diagnose(marginal: Marginal) -> Diagnostics:
    """The diagnostics of a posterior, with a caution for each fault."""
    label, run = marginal.label, marginal.source.run
    cautions = [f"{label}: {caution}" for caution in run.cautions]
    if marginal.is_exact:
        return Diagnostics(label, run.format, run.files, cautions=tuple(cautions))
    chain = marginal.chain
    r_minus_1 = _r_minus_1(marginal) if run.sampling == "mcmc" else None
    if r_minus_1 is not None and r_minus_1 > LARGEST_R_MINUS_1:
        cautions.append(
            f"{label} has not converged (R−1 = {r_minus_1:.2g}, above {LARGEST_R_MINUS_1}). "
            "Run it longer before quoting a number."
        )
    share = float(marginal.weights.max())
    if share > LARGEST_ROW_SHARE:
        cautions.append(
            f"A single row dominates {label}, with {share:.0%} of its weight. "
            "Draw more samples before quoting a number."
        )
    return Diagnostics(
        label,
        run.format,
        run.files,
        rows=len(chain),
        rows_cut=sum(cut.rows for cut in run.cuts),
        n_chains=1 if chain.chain_ids is None else len(np.unique(chain.chain_ids)),
        effective_size=float(marginal.effective_sizes.min()),
        r_minus_1=r_minus_1,
        largest_row_share=share,
        cautions=tuple(cautions),
    )


def check_enough_samples(marginal: Marginal) -> None:
    """Refuse a chain too short to give a covariance in its parameters."""
    needed = max(FEWEST_SAMPLES, SAMPLES_A_PARAMETER * len(marginal.names))
    if marginal.effective_size < needed:
        raise InputError(
            f"{marginal.label}: too few effective samples ({marginal.effective_size:.0f}; {needed} "
            "are needed). Run a longer chain, or check that its weights are right and that its "
            "rows are in the order in which they were drawn."
        )


def _r_minus_1(marginal: Marginal) -> float | None:
    """Gelman and Rubin's statistic in the worst direction; one chain is split into segments."""
    ids, weights = marginal.chain.chain_ids, marginal.weights
    if ids is None or ids.min() == ids.max():
        group = np.minimum((np.cumsum(weights) - weights / 2) * _SEGMENTS, _SEGMENTS - 1).astype(
            int
        )
    else:
        group = ids[marginal.rows]
    group = np.unique(group, return_inverse=True)[1]
    mass = np.bincount(group, weights)
    scale = np.sqrt(np.diag(marginal.cov))
    varies = scale > 0
    if len(mass) < 2 or not varies.any():
        return None
    means = group_sums(marginal.x, weights, group, len(mass)) / mass[:, None]
    variances, axes = np.linalg.eigh(
        marginal.cov[np.ix_(varies, varies)] / np.outer(scale[varies], scale[varies])
    )
    real = variances > 1e-10
    offsets = (means - marginal.mean)[:, varies] / scale[varies]
    white = offsets @ (axes[:, real] / np.sqrt(variances[real]))
    between = np.linalg.norm(white * np.sqrt(mass)[:, None], 2) ** 2  # as a share of the total
    return float(between / max(1 - between, 1e-9) * len(mass) / (len(mass) - 1))
