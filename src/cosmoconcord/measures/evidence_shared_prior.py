"""The density of the prior that a pair of runs share, in the pair's parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.measures.densities import density_of
from cosmoconcord.measures.effective_parameters import stated_prior
from cosmoconcord.measures.evidence_priors import has_unstated_terms
from cosmoconcord.measures.evidence_samples import log_evidence_from_samples
from cosmoconcord.measures.information import information_gain
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats

_GIVE_PRIOR = "Give --prior, or --joint with runs that hold evidences."
_INDEPENDENT = 0.01  # nats


@dataclass(frozen=True)
class SharedPrior:
    """ln π at rows (n, d), and its error at one point (d,)."""

    log_pdf: Callable[[Floats], Floats]
    error_at: Callable[[Floats], float]


def shared_prior(pair: Pair) -> SharedPrior:
    """The prior that the pair was given, or else the one that its files state."""
    if pair.prior is None:
        return _stated(pair.a, 0.0, 0.0)
    if _is_stated_but_for_cuts(pair.prior):
        return _within_cuts(pair.prior)
    density = density_of(pair.prior)

    def error_at(point: Floats) -> float:
        members = density.member_log_pdfs(point[None])
        return float(members.std()) if np.isfinite(members).all() else 0.0

    return SharedPrior(density.log_pdf, error_at)


def check_prior_is_known(pair: Pair) -> None:
    """Refuse a pair that was given no prior, unless its files state one completely."""
    if pair.prior is not None:
        return
    for run in (pair.a, pair.b):
        priors = {name: stated_prior(run, name) for name in pair.names}
        if unknown := [name for name, p in priors.items() if not (p and p.is_normalizable)]:
            raise NotApplicable(
                f"R needs the prior, and {run.label} states no bounded one for "
                f"{listing(unknown, 6)}. {_GIVE_PRIOR}"
            )
        extra = run.chain.prior.extra
        # A range on a derived parameter, such as H0's, can remove nearly all of the box.
        is_cut = any(set(term.split()) & set(run.chain.derived) for term in extra)
        if is_cut or has_unstated_terms(run.chain):
            terms = f" ({listing(extra)})" if extra else ""
            raise NotApplicable(
                f"R needs the prior, and that of {run.label} has terms beyond the ranges of its "
                f"parameters{terms}. {_GIVE_PRIOR}"
            )


def _stated(run: Marginal, log_kept: float, error: float) -> SharedPrior:
    return SharedPrior(lambda x: run.chain.prior.log_pdf(x, run.names) - log_kept, lambda _: error)


def _is_stated_but_for_cuts(prior: Marginal) -> bool:
    """Whether a prior chain follows its files' shapes, within cuts on just these parameters."""
    if prior.is_exact:
        return False
    chain = prior.chain
    has_data = chain.log_likelihood is not None and np.ptp(chain.log_likelihood) > 0
    is_stated = set(prior.names) <= set(chain.sampled) and chain.prior.is_normalizable(
        chain.sampled
    )
    if has_data or not (is_stated and chain.prior.extra) or has_unstated_terms(chain):
        return False
    whole = Marginal(chain, chain.sampled)
    others = set(chain.sampled) - set(prior.names)
    return all(information_gain(whole, name, None, _INDEPENDENT) < _INDEPENDENT for name in others)


def _within_cuts(prior: Marginal) -> SharedPrior:
    """The share of the stated prior that the cuts keep is the evidence for a likelihood of 1."""
    chain = replace(prior.chain, log_likelihood=np.zeros(len(prior.chain)), log_prior=None)
    kept = log_evidence_from_samples(Marginal(chain, chain.sampled, prior.seed))
    return _stated(prior, kept.value, kept.error or 0.0)
