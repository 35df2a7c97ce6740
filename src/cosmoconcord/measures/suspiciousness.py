"""The suspiciousness: the evidence ratio with its dependence on the prior's width taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.diagnostics import check_enough_samples, diagnose
from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.marginal import Marginal, once, seed_from
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.evidence_likelihoods import (
    LikelihoodMoments,
    check_joint,
    likelihood_moments,
    with_likelihood,
)
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.numerics.sigma import chi2_log_sf

_CLEARLY = 2.0  # errors
_FEWEST_DIMENSIONS = 0.1
_IMPOSSIBLY_LOW = -3.0  # of d − 2 ln S; curved posteriors can take it a little below zero


@dataclass(frozen=True, kw_only=True, eq=False)
class Suspiciousness(Tension):
    """ln S, and the number d of parameters that the data sets constrain in common."""

    kind: ClassVar[str] = "suspiciousness"
    title: ClassVar[str] = "Suspiciousness"
    how_to_read: ClassVar[str] = (
        "ln S is how much the mean fit changes when the data sets must share their parameters. "
        "It scatters about 0 if they agree and is negative in tension; d − 2 ln S follows a χ² "
        "with d degrees of freedom."
    )
    references: ClassVar[tuple[str, ...]] = ("Handley and Lemos 2019, arXiv:1902.04029",)

    log_s: Estimate
    dimension: Estimate

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("tension", str(self.significance)),
            ("ln S", str(self.log_s)),
            ("shared dimensions d", str(self.dimension)),
        ]


def suspiciousness(
    a: Posterior, b: Posterior, *more: Posterior, joint: Posterior, rng: Seed = DEFAULT_SEED
) -> Suspiciousness:
    """The suspiciousness of two or more independent data sets (Handley and Lemos 2019).

    ln S = ⟨ln L⟩_joint − Σ ⟨ln L⟩ and d = Σ d_X − d_joint, with d_X = 2 Var(ln L), in nats. The
    p-value, that of d − 2 ln S in a χ² with d degrees of freedom, assumes priors wider than the
    posteriors. Its error includes the noise of d, and none is given unless d is clearly positive.

    Every run, nested or MCMC, must hold its true ln L, and `joint` must be the run on exactly these
    data together. Parameter columns are not needed, so nuisance parameters may have been stripped.
    """
    seed = seed_from(rng)
    runs = [
        Marginal.whole(run, seed + offset)
        for offset, run in enumerate(map(read_posterior, (a, b, *more, joint)), start=1)
    ]
    return _suspiciousness(runs[:-1], runs[-1])


@once
def suspiciousness_of(pair: Pair) -> Suspiciousness:
    """The suspiciousness of a pair; it covers all the parameters, whichever the pair holds."""
    if pair.joint is None:
        raise NotApplicable("The suspiciousness needs the run on both data sets; give --joint.")
    return _suspiciousness([pair.a, pair.b], pair.joint)


def _suspiciousness(parts: Sequence[Marginal], joint: Marginal) -> Suspiciousness:
    runs = [*parts, joint]
    chains = [with_likelihood(run.source, "the suspiciousness") for run in runs]
    for run in runs:  # ln L is one number a row, however many parameters there are
        check_enough_samples(Marginal(run.source, run.names[:1]))
    _check_same_model(chains[:-1], chains[-1])
    check_joint(chains[:-1], chains[-1])
    change = likelihood_moments(joint)
    for part in parts:
        change -= likelihood_moments(part)
    return from_change(change, tuple(note for run in runs for note in diagnose(run).cautions))


def _check_same_model(parts: Sequence[Chain], joint: Chain) -> None:
    """The priors' widths hardly matter, but which parameters are free does."""
    frozen = [n for part in parts for n in part.sampled if n in joint.run.fixed]
    freed = [n for n in joint.sampled if all(n in part.run.fixed for part in parts)]
    if odd := sorted({*frozen, *freed}):
        raise NotApplicable(
            f"{joint.label} and the separate runs use different models: only one side varies "
            f"{listing(odd)}. Give runs of the same model."
        )


def from_change(change: LikelihoodMoments, notes: tuple[str, ...] = ()) -> Suspiciousness:
    """The result, given the joint run's moments of ln L minus those of the separate runs."""
    return Suspiciousness(
        log_s=change.mean,
        dimension=change.dimension.scaled(-1),
        significance=_significance(change),
        notes=notes,
    )


def _significance(change: LikelihoodMoments) -> Significance:
    log_s, d = np.vstack([change.values, change.replicates]).T * [[1], [-1]]
    statistic = d - 2 * log_s
    if d[0] < max(_FEWEST_DIMENSIONS, _CLEARLY * d.std()):
        return Significance.declined(
            f"the shared dimensionality, d = {change.dimension.scaled(-1)}, is not clearly "
            "positive. Run longer chains, or use the parameter shift."
        )
    if statistic[0] < _IMPOSSIBLY_LOW - 2 * _CLEARLY * statistic.std():
        return Significance.declined(
            f"d − 2 ln S = {statistic[0]:.3g}, but a χ² cannot be negative: the joint run fits "
            "better than the separate ones allow. Check that the runs use the same data, model and "
            "normalization of the likelihood."
        )
    log_p = chi2_log_sf(statistic, np.maximum(d, _FEWEST_DIMENSIONS))
    return Significance.from_replicates(log_p[0], log_p[1:])
