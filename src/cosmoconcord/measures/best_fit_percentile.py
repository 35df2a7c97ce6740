"""Where the joint best fit lies in one data set's own posterior (MacCrann et al. 2015)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior, Relation
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.densities import density_of, into_period_of, points_of
from cosmoconcord.measures.gaussianity import is_gaussian
from cosmoconcord.measures.moment_stacks import stacked_moments
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise
from cosmoconcord.measures.q_update import as_update, shift_significance
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.density import log_mean_exp
from cosmoconcord.numerics.linalg import mahalanobis_squared
from cosmoconcord.numerics.sigma import chi2_log_sf

_POINTS = 4000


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
    therefore the Surprise's for the same update. Other posteriors get the raw percentile alone,
    from fitted densities.
    """
    return best_fit_percentile_of(prepare_pair(base, updated, params=params, rng=rng), "update")


@with_choice_noise
def best_fit_percentile_of(pair: Pair, relation: Relation) -> BestFitPercentile:
    """From a to b for an update, and otherwise from one of them to the joint run."""
    update = as_update(pair, relation, "The best-fit percentile")
    return BestFitPercentile(
        raw=_gaussian_raw(update)
        if all(map(is_gaussian, update.marginals))
        else _fitted_raw(update),
        significance=shift_significance(update),
        base=update.a.label,
        updated=update.b.label,
        notes=update.cautions,
    )


def _gaussian_raw(update: Pair) -> Estimate:
    base, updated = stacked_moments(update)
    distance = mahalanobis_squared(updated.mean - base.mean, base.cov)
    raw = np.exp(chi2_log_sf(distance, len(update.names)))
    return Estimate.from_replicates(raw[0], raw)


def _fitted_raw(update: Pair) -> Estimate:
    """The error is the scatter over the fits of the ensemble, each with its own rival peak."""
    density = density_of(update.a)
    x, weights, block = points_of(update.a, _POINTS)
    heights = density.member_log_pdfs(x)
    levels = density.member_log_pdfs(into_period_of(update.a, _peaks(update.b, len(heights))))
    is_lower = log_mean_exp(heights) < log_mean_exp(levels)[0]
    raw = weights @ is_lower
    from_fits = ((heights < np.diagonal(levels, offset=1)[:, None]) @ weights).std()
    from_points = np.linalg.norm(np.bincount(block, weights * (is_lower - raw)))
    one_sample = 1 / min(update.a.effective_size, len(x))
    return Estimate(raw, math.hypot(from_fits, from_points, one_sample))


def _peaks(run: Marginal, n_rivals: int) -> Floats:
    """The peak of a posterior, followed by rival estimates of it."""
    if is_gaussian(run):
        return np.vstack([run.mean, run.replicate_moments[0][:n_rivals]])
    density, rng = density_of(run), run.rng("peak")
    x = density.draw(_POINTS, rng)
    return np.vstack([density.mode(rng), x[density.member_log_pdfs(x).argmax(axis=1)]])
