"""From a reader's draft to a chain: rows cut, values checked, names and units made common."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.prior import Prior
from cosmoconcord.io.burn_in import burn_in_rows
from cosmoconcord.io.common import Translation, translation_of
from cosmoconcord.io.derive import following
from cosmoconcord.io.draft import LOG_ZERO, BurnIn, Draft
from cosmoconcord.io.table import CUT_SHORT
from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.moments import interleaved_walkers

# Added to every chain from which they follow; `with_derived` gives the rest on request.
_ALWAYS_DERIVED = ("ombh2", "omch2", "logA", "H0", "omegam", "sigma8", "S8")
_MOST_BURN_IN = 2 / 3
_NEGLIGIBLE_WEIGHT = 1e-8  # of the total
_LARGEST_VALUE = 1e150  # its square is still a float


def assemble(draft: Draft, burn_in: BurnIn) -> Chain:
    """The chain of a draft, whose columns are moved into it one by one to save memory."""
    weights = np.ones(len(draft)) if draft.weights is None else draft.weights
    _check_rows(draft, weights)
    if draft.run.sampling == "nested" and any(cut.reason == CUT_SHORT for cut in draft.run.cuts):
        draft.caution("its file ends in mid-row, so the samples nearest the peak may be missing.")
    _find_walkers(draft)
    _cut_burn_in(draft, weights, burn_in)
    if not weights[_kept(draft)].any():
        raise InputError(
            f"{draft.label}: no row with any weight is left. Check the weights and the burn-in."
        )
    _drop_unusable_derived(draft, weights)
    keep = _kept(draft)
    return _chain_of(draft, weights, slice(None) if keep.all() else np.flatnonzero(keep))


def _kept(draft: Draft) -> Bools:
    return np.ones(len(draft), dtype=bool) if draft.dropped is None else ~draft.dropped


def _is_usable(column: Floats) -> Bools:
    return np.abs(column) < _LARGEST_VALUE


def _check_rows(draft: Draft, weights: Floats) -> None:
    """Drop the rows of zero probability, and name the place of any other that is not finite."""
    logs = {"ln L": draft.log_likelihood, "ln prior": draft.log_prior, "ln p": draft.log_posterior}
    columns = {name: column for name, column in logs.items() if column is not None}
    for column in columns.values():
        draft.drop(column <= LOG_ZERO, "zero likelihood or prior")
    _refuse(draft, ~(np.isfinite(weights) & (weights >= 0)), "the weight", weights)
    columns |= {f"χ² of {name}": column for name, column in draft.chi2.items()}
    columns |= draft.sampled
    for name, column in columns.items():
        if (bad := ~_is_usable(column)).any():
            draft.drop(bad & (weights == 0), "zero likelihood or prior")
            _refuse(draft, bad, name, column)


def _refuse(draft: Draft, bad: Bools, what: str, column: Floats) -> None:
    if len(rows := np.flatnonzero(bad & _kept(draft))):
        value = column[rows[0]]
        fault = "negative" if what == "the weight" and value < 0 else "not finite"
        raise InputError(
            f"{draft.place(rows[0])}: {what} is {fault} ({value:g}). Repair or remove that row, "
            "or check that the columns are what their names say."
        )


def _drop_unusable_derived(draft: Draft, weights: Floats) -> None:
    """A derived value that failed far out in the tail costs its row; elsewhere, its column."""
    keep, lost = _kept(draft), []
    negligible = _NEGLIGIBLE_WEIGHT * weights[keep].sum()
    for name in [name for name in draft.columns if name in draft.derived]:
        bad = keep & ~_is_usable(draft.columns[name])
        if weights[bad].sum() > negligible:
            lost.append(name)
            del draft.columns[name]
        else:
            draft.drop(bad, f"{name} is not finite, and the weight is negligible")
    if lost:
        draft.note(f"Left out, because not finite in every row: {listing(lost)}.")


def _find_walkers(draft: Draft) -> None:
    """A flattened ensemble would pass for one chain with little autocorrelation."""
    if draft.run.sampling != "mcmc" or draft.chain_ids is not None:
        return
    if (count := interleaved_walkers(next(iter(draft.columns.values())))) > 1:
        draft.take_walkers(count)
        draft.note(f"The repeats among the rows show that {count} walkers take turns in them.")


def _cut_burn_in(draft: Draft, weights: Floats, burn_in: BurnIn) -> None:
    if burn_in == 0:
        return
    if draft.run.sampling != "mcmc" or draft.burn_in_is_gone:
        if draft.burn_in_is_gone or burn_in != "auto":
            cause = "says that it is gone" if draft.burn_in_is_gone else "is not a Markov chain"
            draft.note(f"No burn-in is cut, because the run {cause}.")
        return
    rows = np.flatnonzero(_kept(draft))
    if not len(rows):
        return
    ids = np.zeros(len(rows), dtype=int) if draft.chain_ids is None else draft.chain_ids[rows]
    order = np.argsort(ids, kind="stable")
    present, starts = np.unique(ids[order], return_index=True)
    chains = np.split(rows[order], starts[1:])
    if burn_in == "auto":
        sampled = list(draft.sampled.values())
        height = _log_posterior(draft)
        cuts = burn_in_rows(chains, sampled, weights, height) if sampled else [0] * len(chains)
        if not any(cuts):
            draft.note("No burn-in was found.")
        elif (share := sum(cuts) / len(rows)) > _MOST_BURN_IN:
            draft.caution(f"{share:.0%} of it is burn-in, so it may not have converged.")
    else:
        cuts = [int(float(burn_in) * len(chain)) for chain in chains]
    for index, chain, cut in zip(present, chains, cuts, strict=True):
        source = draft.chain_names[index] if draft.chain_names else f"chain {index}"
        draft.drop(chain[:cut], "burn-in", source)
        if cut == len(chain):
            draft.caution(f"{source} never reaches the posterior of the others, and is left out.")


def _log_posterior(draft: Draft) -> Floats | None:
    if draft.log_posterior is not None or draft.log_likelihood is None:
        return draft.log_posterior
    return draft.log_likelihood + (0.0 if draft.log_prior is None else draft.log_prior)


def _chain_of(draft: Draft, weights: Floats, rows: Any) -> Chain:
    """These rows of the draft, in common names and units."""
    common = translation_of(_typical_values(draft, weights, rows), draft.derived, draft.dialect)
    weights = weights[rows]
    table = np.empty((len(common.names) + len(_ALWAYS_DERIVED), len(weights)))
    for target, (old, factor) in zip(table, common.factors.items(), strict=False):
        np.multiply(draft.columns.pop(old)[rows], factor, out=target)
    columns: dict[str, Floats] = dict(zip(common.names.values(), table, strict=False))
    bounds, prior = _bounds_and_prior(draft, common, columns, weights)
    run, sampled = common.run(draft.run), common.of(common.names.keys() - draft.derived)
    log_prior = None
    if draft.log_prior is not None:
        jacobian = sum(math.log(f) for old, f in common.factors.items() if old not in draft.derived)
        log_prior = draft.log_prior[rows] - jacobian
    if not run.missing_sampled and (log_prior is None or not run.log_prior_is_normalized):
        stated = _stated_log_prior(prior, {name: columns[name] for name in sampled})
        if stated is not None and (log_prior is None or np.ptp(stated - log_prior) < 0.02):
            log_prior, run = stated, replace(run, log_prior_is_normalized=True)
    wanted = [name for name in _ALWAYS_DERIVED if name not in run.fixed]
    added, inherited = following(columns, bounds, run.fixed, wanted)
    names = (*columns, *added)
    if added:
        table[len(columns) : len(names)] = list(added.values())
        run = replace(run, notes=(*run.notes, f"Derived from other columns: {listing(added)}."))
    table.flags.writeable = False
    return Chain(
        table[: len(names)].T,
        names=names,
        weights=weights,
        log_likelihood=None if draft.log_likelihood is None else draft.log_likelihood[rows],
        log_prior=log_prior,
        bounds=bounds | inherited,
        derived=[name for name in names if name not in sampled],
        periodic=common.of(draft.periodic),
        chain_ids=None if draft.chain_ids is None else draft.chain_ids[rows],
        chi2={name: column[rows] for name, column in draft.chi2.items()},
        prior=prior,
        label=draft.label,
        run=run,
    )


def _typical_values(draft: Draft, weights: Floats, rows: Any) -> dict[str, float]:
    total = np.cumsum(weights[rows])
    some = np.arange(len(draft))[rows][np.searchsorted(total, np.linspace(0.01, 0.99) * total[-1])]
    return {name: float(column[some].mean()) for name, column in draft.columns.items()}


def _bounds_and_prior(
    draft: Draft, common: Translation, columns: dict[str, Floats], weights: Floats
) -> tuple[dict[str, tuple[float, float]], Prior]:
    """Edges that the samples cross, such as a plotting range, are not the prior's."""
    edges = {name: (prior.low, prior.high) for name, prior in draft.priors.items()}
    bounds, priors = common.bounds(draft.bounds | edges), common.priors(draft.priors)
    periodic = common.of(draft.periodic)
    for name, (low, high) in list(bounds.items()):
        column = columns[name]
        outside = (column < low - 1e-5 * abs(low)) | (column > high + 1e-5 * abs(high))
        if name not in periodic and weights[outside].any():
            del bounds[name]
            priors.pop(name, None)
    return bounds, Prior(priors, draft.extra_priors)


def _stated_log_prior(prior: Prior, sampled: dict[str, Floats]) -> Floats | None:
    """The normalized prior density, if the files give the whole of it."""
    if not sampled or not prior.is_normalizable(tuple(sampled)):
        return None
    try:
        total = prior.log_pdf_of_rounded(sampled)
    except (ValueError, ArithmeticError):  # no probability lies between the bounds
        return None
    return total if np.isfinite(total).all() else None
