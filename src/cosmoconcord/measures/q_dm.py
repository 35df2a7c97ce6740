"""Q_DM: the difference of two independent runs' means, against its own covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.measures.effective_parameters import precision_of, stated_prior
from cosmoconcord.measures.gaussianity import departure, why_not_gaussian
from cosmoconcord.measures.moment_stacks import stacked_moments
from cosmoconcord.measures.pair import Pair, prepare_pair, with_choice_noise
from cosmoconcord.measures.q_modes import QStatistic, chi2_over_modes
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.linalg import transpose

_LARGEST_PRIOR_DEPARTURE = 0.01  # nats; a box has 0.03 in each parameter
_UNCUT = 3.0  # widths from a Gaussian prior's mean to its bounds
_LARGEST_EXCESS = 0.15  # of a posterior's variance over its prior's


@dataclass(frozen=True, kw_only=True, eq=False)
class QDM(QStatistic):
    """Q_DM, and whether it allows for a Gaussian prior that the runs share."""

    kind: ClassVar[str] = "q_dm"
    title: ClassVar[str] = "Difference in means, Q_DM"
    how_to_read: ClassVar[str] = (
        "The squared distance between the two means, allowing for the pull of a shared Gaussian "
        "prior. For Gaussian posteriors that agree it is a χ²."
    )

    prior_corrected: bool

    def rows(self) -> list[tuple[str, str]]:
        prior = "Gaussian, allowed for" if self.prior_corrected else "taken as wide"
        return [*super().rows(), ("prior", prior)]


def q_dm(
    a: Posterior,
    b: Posterior,
    *,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> QDM:
    """Q_DM = Δᵀ(Σa + Σb − ΣaΣp⁻¹Σb − ΣbΣp⁻¹Σa)⁻¹Δ for independent runs (Raveri and Hu 2019).

    The prior terms apply only to a prior that really is Gaussian: `prior`, or else the Gaussian
    priors that both chains state. Any other counts as wide, which is conservative. Directions
    that neither run constrains are left out. Only Gaussian posteriors get a σ.
    """
    return q_dm_of(prepare_pair(a, b, prior=prior, params=params, rng=rng))


@with_choice_noise
def q_dm_of(pair: Pair) -> QDM:
    """`q_dm` for a prepared pair."""
    a, b = stacked_moments(pair)
    precision = _gaussian_prior_precision(pair)[: len(a.cov)]
    shared, total = a.cov @ precision @ b.cov, a.cov + b.cov
    q, dof, significance = chi2_over_modes(pair, total - shared - transpose(shared), total[0])
    if fault := why_not_gaussian(pair):
        significance = Significance.declined(f"{fault}. Use the parameter shift.")
    for run, moments in ((pair.a, a), (pair.b, b)):
        widest = np.linalg.eigvals(moments.cov @ precision).real.max(axis=1)
        if widest[0] > 1 + _LARGEST_EXCESS + 3 * widest.std():
            significance = Significance.declined(
                f"{run.label} is wider than the prior along one direction, so it is not a Gaussian "
                "update of it. Give the prior that both runs used."
            )
    return QDM(
        q=q,
        dof=Estimate(dof),
        significance=significance,
        prior_corrected=bool(precision.any()),
        notes=pair.cautions,
    )


def _gaussian_prior_precision(pair: Pair) -> Floats:
    """A stack of Σp⁻¹, which is zero along parameters whose prior is not Gaussian."""
    if pair.prior is not None and is_gaussian_prior(pair.prior):
        return precision_of(pair.prior)
    diagonal = np.zeros(len(pair.names))
    for i, name in enumerate(pair.names):
        prior = stated_prior(pair.a, name)
        if prior and prior.shape == "gaussian" and prior == stated_prior(pair.b, name):
            is_uncut = min(prior.loc - prior.low, prior.high - prior.loc) >= _UNCUT * prior.scale
            diagonal[i] = is_uncut / prior.scale**2
    return np.diag(diagonal)[None]


def is_gaussian_prior(prior: Marginal) -> bool:
    """Stricter than for a posterior, because a box must not pass."""
    size = departure(prior)
    return size.value <= _LARGEST_PRIOR_DEPARTURE + 2 * (size.error or 0)
