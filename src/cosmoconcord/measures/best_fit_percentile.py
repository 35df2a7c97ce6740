"""Where the joint best fit lies in one data set's own posterior (MacCrann et al. 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.pair import Pair, Relation, prepare_pair
from cosmoconcord.measures.q_modes import stacked_moments
from cosmoconcord.measures.q_update import as_update, shift_significance
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.numerics.linalg import mahalanobis_squared
from cosmoconcord.numerics.sigma import chi2_log_sf


@dataclass(frozen=True, kw_only=True, eq=False)
class BestFitPercentile(Tension):
    """`raw` is the share of `base` that is less probable than the best fit of `updated`."""

    kind: ClassVar[str] = "best_fit_percentile"
    title: ClassVar[str] = "Best-fit percentile"
    how_to_read: ClassVar[str] = (
        "The raw percentile is the share of one posterior that is less probable than the joint "
        "best fit. It understates tension, because that posterior helped to set the best fit; "
        "quote the calibrated σ."
    )
    references: ClassVar[tuple[str, ...]] = (
        "MacCrann et al. 2015, arXiv:1408.4742",
        "Seehars et al. 2016, arXiv:1510.08483",
    )

    raw: Estimate
    base: str
    updated: str

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("tension, calibrated", str(self.significance)),
            ("raw percentile (%)", str(self.raw.scaled(100))),
            ("update", f"{self.base} → {self.updated}"),
        ]


def best_fit_percentile(
    base: Posterior,
    updated: Posterior,
    *,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> BestFitPercentile:
    """The percentile within `base` of the peak of `updated`, a run that includes base's data.

    If the data agree and are Gaussian, that peak scatters about base's with covariance
    Σ_base − Σ_updated (Seehars et al. 2016, eq. 45). This calibration gives the p-value, which is
    therefore the Surprise's for the same update. Other posteriors get the raw percentile alone.
    """
    return best_fit_percentile_of(prepare_pair(base, updated, params=params, rng=rng), "update")


def best_fit_percentile_of(pair: Pair, relation: Relation) -> BestFitPercentile:
    """From a to b for an update, and otherwise from one of them to the joint run."""
    update = as_update(pair, relation, "The best-fit percentile")
    return BestFitPercentile(
        raw=_raw(update),
        significance=shift_significance(update),
        base=update.a.label,
        updated=update.b.label,
        notes=update.cautions,
    )


def _raw(update: Pair) -> Estimate:
    base, updated = stacked_moments(update)
    distance = mahalanobis_squared(updated.mean - base.mean, base.cov)
    raw = np.exp(chi2_log_sf(distance, len(update.names)))
    return Estimate.from_replicates(raw[0], raw)
