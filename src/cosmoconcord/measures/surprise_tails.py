"""Both tail probabilities of an observed Surprise."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.estimate import BITS_A_NAT, Significance
from cosmoconcord.measures.surprise_null import Null, QuadraticForms, SurpriseTerms
from cosmoconcord.measures.surprise_result import SurpriseDistribution
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.density import log_mean_exp
from cosmoconcord.numerics.linalg import transpose, whitener
from cosmoconcord.numerics.sigma import sigma_from_log_p


@dataclass(frozen=True)
class Tails:
    upper: Significance
    log_lower: float | None = None  # None also where the probability is zero
    distribution: SurpriseDistribution | None = None


def exact_tails(terms: SurpriseTerms) -> Tails:
    """The tails for the estimated moments; their replicates give only the error."""
    forms, q = QuadraticForms.of(terms.null), terms.statistic
    upper = forms.log_upper(q)
    significance = Significance.from_replicates(upper[0], upper)
    return _tails(significance, float(forms[:1].log_lower(q[:1])[0]), forms, terms)


def noisy_tails(terms: SurpriseTerms, null: Null, first_cov: Floats, noise: Floats) -> Tails:
    """The tails where the null covariance is a difference, which may be mostly sampling noise.

    The Monte Carlo covariance of the shift (`noise`) is added to it, and each probability is
    averaged over its replicates.
    """
    white, q = whitener(first_cov), terms.statistic
    plausible = QuadraticForms.of(
        null.recentred().whitened(white[0]), white[0] @ noise @ white[0].T
    )
    observed = np.full_like(q, q[0])
    upper = min(float(log_mean_exp(plausible.log_upper(observed))), 0.0)
    forms = QuadraticForms.of(terms.null, white @ noise @ transpose(white))
    sigmas = sigma_from_log_p(forms.log_upper(q))
    # Averaging softens how σ responds to the noise, by more the more it lowers σ.
    softening = min(float(sigma_from_log_p(upper)) / sigmas[0], 1) ** 2 if sigmas[0] > 0 else 1
    significance = Significance(upper, float(sigmas.std() * softening))
    lower = float(log_mean_exp(plausible.log_lower(observed)))
    return _tails(significance, lower, forms, terms)


def _tails(
    upper: Significance, log_lower: float, forms: QuadraticForms, terms: SurpriseTerms
) -> Tails:
    offset = (forms.offset[0] - terms.statistic[0]) / 2 + terms.surprise[0]
    distribution = SurpriseDistribution(
        tuple((forms.weights[0] / 2 * BITS_A_NAT).tolist()),
        tuple(forms.noncentrality[0].tolist()),
        float(offset * BITS_A_NAT),
    )
    return Tails(upper, log_lower if log_lower > -np.inf else None, distribution)
