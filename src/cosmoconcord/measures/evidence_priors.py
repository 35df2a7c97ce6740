"""What an evidence needs of a prior: that it is normalized, and that runs share it."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from itertools import combinations, permutations

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.measures.evidence_likelihoods import extrapolate, typical_rows
from cosmoconcord.numerics.arrays import Floats

# Almost every probe depends on these, so fixing one in one run and not another changes the model.
_MODEL_EXTENSIONS = ("w", "wa", "omk", "mnu", "nnu")
_SAME_LOG_PRIOR = 0.02
_ROUNDING = 1e-5
_SAME_PRIOR = "R needs the same prior in every run; run them again with one prior."


def normalized_log_prior(chain: Chain) -> Floats:
    """ln π of each row in all the sampled parameters, or a refusal that says what is missing."""
    if missing := chain.run.missing_sampled:
        raise NotApplicable(
            f"{chain.label} stores no evidence and lacks the columns of {len(missing)} sampled "
            f"parameters ({listing(missing, 4)}), so none can be computed. Give the chain with "
            "every sampled column, or a nested run."
        )
    given = chain.log_prior
    # A column of zeros is the usual way to write a flat prior without its volume.
    if given is not None and chain.run.log_prior_is_normalized and given.any():
        return given
    priors = chain.prior.parameters
    if unknown := [name for name in chain.sampled if not chain.prior.is_normalizable((name,))]:
        is_open = all(name not in priors or priors[name].shape != "other" for name in unknown)
        raise NotApplicable(
            f"{chain.label}: the prior of {listing(unknown, 6)} is "
            f"{'unbounded or not stated' if is_open else 'not known in normalized form'}, so the "
            "evidence is undefined. Give both bounds of each flat prior (`bounds=` in Python) or a "
            "normalized `log_prior`; an evidence depends on them."
        )
    if has_unstated_terms(chain):
        raise NotApplicable(
            f"{chain.label}: its prior has terms beyond the priors of single parameters, and their "
            "normalization is unknown, so the evidence is too. Give a normalized `log_prior`, or "
            "use a nested run."
        )
    return _stated_log_prior(chain)


def has_unstated_terms(chain: Chain) -> bool:
    """Whether the log-prior column varies in a way that the single priors do not explain."""
    if chain.log_prior is None or not chain.prior.is_normalizable(chain.sampled):
        return False
    rest = (chain.log_prior - _stated_log_prior(chain))[chain.weights > 0]
    return bool(np.ptp(rest) > _SAME_LOG_PRIOR)


def _stated_log_prior(chain: Chain) -> Floats:
    total = chain.prior.log_pdf_of_rounded({name: chain[name] for name in chain.sampled})
    return np.broadcast_to(total, len(chain))


def check_same_prior(parts: Sequence[Chain], joint: Chain | None = None) -> None:
    """Refuse runs whose priors on their shared parameters are known to differ."""
    runs = [*parts, joint] if joint else list(parts)
    faults = [_stated_difference(*two) for two in combinations(runs, 2)]
    faults += [_model_difference(*two) for two in permutations(runs, 2)]
    if joint:
        faults += [_joint_difference(parts, joint)]
    if not any(faults):
        faults = [_column_difference(*two) for two in combinations(runs, 2)]
    if fault := next(filter(None, faults), None):
        raise NotApplicable(f"The priors differ: {fault}. {_SAME_PRIOR}")


def cut_notes(chains: Sequence[Chain]) -> tuple[str, ...]:
    """Say that cuts and external priors count as part of the likelihood, as samplers count them."""
    extra = dict.fromkeys(term for chain in chains for term in chain.prior.extra)
    if not extra:
        return ()
    return (
        f"The prior is not normalized again after {listing(extra)}: as in a nested sampler, what "
        "that removes lowers ln Z and raises ln R.",
    )


def _stated_difference(first: Chain, second: Chain) -> str | None:
    for name, ours in first.prior.parameters.items():
        theirs = second.prior.parameters.get(name)
        if theirs is not None and not _are_alike(ours, theirs):
            return (
                f"{name} is {_describe(ours)} in {first.label} and {_describe(theirs)} in "
                f"{second.label}"
            )
    return None


def _are_alike(first: ParameterPrior, second: ParameterPrior) -> bool:
    """Of a prior whose shape is unknown, only the bounds can be compared."""
    is_known = "other" not in (first.shape, second.shape)
    fields = slice(1, None if is_known else 3)
    numbers = zip(astuple(first)[fields], astuple(second)[fields], strict=True)
    same_numbers = all(math.isclose(x, y, rel_tol=_ROUNDING) for x, y in numbers)
    return same_numbers and (first.shape == second.shape or not is_known)


def _describe(prior: ParameterPrior) -> str:
    shapes = {"gaussian": f"Gaussian ({prior.loc:g} ± {prior.scale:g})", "other": "bounded"}
    return f"{shapes.get(prior.shape, prior.shape)} on [{prior.low:g}, {prior.high:g}]"


def _model_difference(first: Chain, second: Chain) -> str | None:
    for name in _MODEL_EXTENSIONS:
        if name in first.run.fixed and name in second.sampled:
            return f"{name} is fixed in {first.label} and varied in {second.label}"
    for term in sorted(set(first.prior.extra) - set(second.prior.extra)):
        involved = set(term.split()) & set(first.names)
        if involved and involved <= set(second.names):
            return f"{term} applies to {first.label} but not to {second.label}"
    return None


def _joint_difference(parts: Sequence[Chain], joint: Chain) -> str | None:
    for part in parts:
        for name in part.sampled:
            if name in joint.derived or name in joint.run.fixed:
                role = "derived" if name in joint.derived else "fixed"
                return f"{name} is sampled in {part.label} but {role} in {joint.label}"
    separate = {term for part in parts for term in part.prior.extra}
    if odd := separate ^ set(joint.prior.extra):
        return f"{listing(sorted(odd))} applies to either the joint or the separate runs, not both"
    return None


def _column_difference(first: Chain, second: Chain) -> str | None:
    """Compare the log-prior columns of runs that sampled the same parameters."""
    if first.log_prior is None or second.log_prior is None:
        return None
    runs = (first.run, second.run)
    is_comparable = all(r.log_prior_is_normalized and not r.missing_sampled for r in runs)
    if not is_comparable or set(first.sampled) != set(second.sampled):
        return None
    if not (first.log_prior.any() and second.log_prior.any()):
        return None
    rows = typical_rows(second)
    predicted, doubt = extrapolate(first, first.log_prior, second, rows)
    gap = np.abs(predicted - second.log_prior[rows]).mean()
    if gap > _SAME_LOG_PRIOR + doubt:
        return f"ln π of {first.label} and {second.label} is about {gap:.2g} apart at equal values"
    return None
