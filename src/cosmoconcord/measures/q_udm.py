"""Q_UDM: the shift of the mean in an update, against the precision that the update added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.posterior import Posterior, Relation
from cosmoconcord.measures.moment_stacks import stacked_moments
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise
from cosmoconcord.measures.q_modes import QStatistic, chi2_over_modes
from cosmoconcord.measures.q_update import as_update, shift_significance
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed


@dataclass(frozen=True, kw_only=True, eq=False)
class QUDM(QStatistic):
    """Q_UDM for the update from the run named `base` to the one named `updated`."""

    kind: ClassVar[str] = "q_udm"
    title: ClassVar[str] = "Update difference in means, Q_UDM"
    how_to_read: ClassVar[str] = (
        "How far the new data moved the mean, in the directions that they measurably narrowed. "
        "For Gaussian posteriors that agree it is a χ² with one degree of freedom for each."
    )

    base: str
    updated: str

    def rows(self) -> list[tuple[str, str]]:
        return [*super().rows(), ("update", f"{self.base} → {self.updated}")]


def q_udm(
    base: Posterior,
    updated: Posterior,
    *,
    params: Sequence[str] | None = None,
    min_variance_ratio: float | None = None,
    rng: Seed = DEFAULT_SEED,
) -> QUDM:
    """Q_UDM = Δᵀ(Σ_base − Σ_updated)⁻¹Δ, where `updated` includes the data of `base`.

    The sum runs over the Karhunen-Loève modes whose variance fell by more than the chains'
    sampling noise. `min_variance_ratio`, such as 1.05, fixes the cut instead, as Raveri and Hu
    (2019) do. It needs no prior, and gives a σ only for Gaussian posteriors.
    """
    if min_variance_ratio is not None and not min_variance_ratio > 1:
        raise InputError(f"min_variance_ratio is {min_variance_ratio}. Give a number above 1.")
    pair = prepare_pair(base, updated, params=params, rng=rng)
    return q_udm_of(pair, "update", min_variance_ratio)


@with_choice_noise
def q_udm_of(pair: Pair, relation: Relation, min_variance_ratio: float | None = None) -> QUDM:
    """`q_udm` from a to b for an update, and otherwise from one of them to the joint run."""
    update = as_update(pair, relation, "Q_UDM")
    base, updated = stacked_moments(update)
    least_share = None if min_variance_ratio is None else 1 - 1 / min_variance_ratio
    q, dof, significance = chi2_over_modes(update, base.cov - updated.cov, base.cov[0], least_share)
    overall = shift_significance(update)
    return QUDM(
        q=q,
        dof=Estimate(dof),
        significance=overall if overall.reason else significance,
        base=update.a.label,
        updated=update.b.label,
        notes=update.cautions,
    )
