"""What the columns of a plain table or data frame mean, by their names."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.run import Run
from cosmoconcord.io import limits
from cosmoconcord.io.burn_in import gaussian_log_density, standardized
from cosmoconcord.io.draft import (
    Draft,
    Options,
    default_names,
    from_log_weights,
    named,
)
from cosmoconcord.io.formats.cobaya import take_logs
from cosmoconcord.io.nested_files import dead_points, take_points
from cosmoconcord.io.row_order import is_sorted_by_probability, looks_nested
from cosmoconcord.numerics.arrays import Floats

# Matched in lower case, without punctuation. `w` is no weight: it is dark energy's parameter.
_ROLES = {
    "weight": r"(sample|importance)?weights?|wts?|wgts?|wght|mult|multiplicity",
    "log weight": r"(log|ln)(weights?|wt|w)",
    "ln L": r"(log|ln)(l|lkl|likes?|likelihoods?)|like",
    "−ln L": r"(m|minus|neg|negative)(log|ln)(l|lkl|likes?|likelihoods?)|nll",
    "χ²": r"chi2|chisq|chisquared?",
    "ln prior": r"(log|ln)prior|prior",
    "ln p": r"(log|ln)(p|prob|post|posterior|probability)|lp|post",
    "−ln p": r"(minus|neg|negative)(log|ln)(p|prob|post|posterior)",
    "birth": r"loglbirth",
    "chain": r"(chain|walker)(id|ids|index)?",
}
_COUNTER = re.compile(r"|unnamed\d+|index|indexlevel\d+|row|step|iter|iteration|draw|sample|nlive")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"^[-−]", "minus", name.strip().lower()))


def role_of(name: str) -> str | None:
    """What a column holds, if it is no parameter."""
    return next((role for role, form in _ROLES.items() if re.fullmatch(form, _key(name))), None)


def fields_of(values: Any) -> dict[str, Any]:
    """One array in the form that `draft_of_arrays` takes."""
    if values.dtype.names:
        return {name: values[name] for name in values.dtype.names}
    return {"samples": values[:, None] if values.ndim == 1 else values}


def draft_of_arrays(arrays: Mapping[Any, Any], options: Options, label: str, format: str) -> Draft:
    """From named columns, or from a table `samples` with `names` and other columns beside it."""
    arrays = {str(name): np.asarray(values) for name, values in arrays.items()}
    stored = next((arrays.pop(k) for k in ("names", "paramnames") if k in arrays), None)
    tables = [name for name, values in arrays.items() if values.ndim > 1]
    if len(tables) == 1:
        samples = arrays.pop(tables[0])
        given = options.names_for([] if stored is None else stored.astype(str).ravel().tolist())
        arrays = _columns_of(samples, given, label) | {
            name: values.ravel() for name, values in arrays.items() if values.ndim
        }
        options = Options(options.burn_in, None, options.weight_column)
    arrays = {name: values for name, values in arrays.items() if values.ndim}
    if not arrays or len({values.shape for values in arrays.values()}) > 1 or len(tables) > 1:
        shapes = listing(f"{name} {values.shape}" for name, values in arrays.items()) or "nothing"
        raise InputError(f"{label} holds {shapes}. Give columns with one value for each sample.")
    limits.check_shape(len(next(iter(arrays.values()))), len(arrays), label)
    columns = {name: _numeric(name, values, label) for name, values in arrays.items()}
    numeric = {name: column for name, column in columns.items() if column is not None}
    draft = Draft(label=label, columns=numeric, run=Run(format=format))
    if skipped := [name for name in columns if name not in numeric]:
        draft.note(f"Left out, because they hold text: {listing(skipped)}.")
    assign_roles(draft, options)
    return draft


def _columns_of(samples: Any, names: Any, label: str) -> dict[str, Any]:
    """Of (rows, parameters), or of emcee's (steps, walkers, parameters)."""
    if samples.ndim > 3:
        raise InputError(f"{label} has shape {samples.shape}. Give a (rows, parameters) array.")
    n_columns = samples.shape[-1]
    limits.check_shape(samples.size // max(n_columns, 1), n_columns, label)
    flat = samples.reshape(-1, n_columns) if samples.size else np.empty((0, n_columns))
    columns: dict[str, Any] = named(names or default_names(n_columns), list(flat.T), label)
    if samples.ndim == 3:
        columns["walker"] = np.arange(len(flat)) % max(samples.shape[1], 1)
    return columns


def _numeric(name: str, values: Any, label: str) -> Floats | None:
    if role_of(name) == "chain":
        return np.unique(
            values.astype(str) if values.dtype == object else values, return_inverse=True
        )[1].astype(float)
    try:
        return np.asarray(values, dtype=float) if values.dtype.kind in "fiubOUS" else None
    except (TypeError, ValueError):
        return None


def assign_roles(draft: Draft, options: Options) -> None:
    """Move weights, likelihoods and chain numbers out of the parameters."""
    if not draft.columns or not len(draft):
        raise InputError(f"{draft.label} holds no samples. Give columns of numbers.")
    columns = draft.columns
    found = _columns_by_role(draft, options.weight_column)
    if {"minuslogpost", "minuslogprior", "chi2"} <= columns.keys():  # a Cobaya run
        draft.weights = columns.pop(found["weight"]) if "weight" in found else None
        draft.log_posterior = -columns.pop("minuslogpost")
        take_logs(draft, draft.log_posterior)
        found = {role: name for role, name in found.items() if name in columns}
    taken = {role: columns.pop(name) for role, name in found.items()}
    for name in [name for name in columns if _COUNTER.fullmatch(_key(name))]:
        if not (columns[name] % 1).any():
            del columns[name]
    if not columns:
        raise InputError(f"{draft.label} has no column of parameters. Check its names.")
    if not found.keys() & {"weight", "log weight"} and draft.weights is None:
        _check_w(draft)
    names = [name.removesuffix("*") for name in options.names_for(list(columns))]
    draft.derived = {name for name, own in zip(names, columns, strict=False) if own.endswith("*")}
    draft.columns = named(names, list(columns.values()), draft.label)
    if found:
        draft.note(f"Read {listing(f'{name} as {role}' for role, name in found.items())}.")
    _take_roles(draft, taken)
    if "ln L" in found:
        _check_sign(draft, found["ln L"])
    _take_sampling(draft, taken.get("birth"))


def _check_w(draft: Draft) -> None:
    """Counts or shares under the name of dark energy's parameter."""
    w = draft.columns.get("w")
    if w is None or len(w) < 20 or not (w >= 0).all():
        return
    if abs(w.sum() - 1) < 1e-3 or not (w % 1).any():
        raise InputError(
            f"{draft.label}: the column w looks like weights, but w is dark energy's parameter. "
            "Name it `weight`, or give it as the weight column."
        )


def _columns_by_role(draft: Draft, weight_column: str | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in list(draft.columns):
        role = role_of(name)
        is_weight = role in ("weight", "log weight")
        if name == weight_column:
            role = "log weight" if re.match("log|ln", _key(name)) else "weight"
        elif is_weight and weight_column:
            del draft.columns[name]
            continue
        if role in found or (is_weight and found.keys() & {"weight", "log weight"}):
            raise InputError(
                f"{draft.label}: more than one column could hold the {role}, {name} among them. "
                + ("Name the right one as the weight column." if is_weight else "Rename one.")
            )
        if role:
            found[role] = name
    if weight_column and weight_column not in draft.columns:
        raise InputError(
            f"{draft.label} has no column {weight_column} for the weights. "
            f"Choose from {listing(draft.columns, 40)}."
        )
    return found


def _take_roles(draft: Draft, taken: dict[str, Floats]) -> None:
    def first(factors: dict[str, float]) -> Floats | None:
        return next((taken[role] * k for role, k in factors.items() if role in taken), None)

    if "weight" in taken or "log weight" in taken:
        draft.weights = (
            taken["weight"] if "weight" in taken else from_log_weights(taken["log weight"])
        )
    if "chain" in taken:
        draft.chain_ids = np.unique(taken["chain"], return_inverse=True)[1]
    if draft.log_likelihood is not None:
        return
    draft.log_likelihood = first({"ln L": 1, "−ln L": -1, "χ²": -0.5})
    draft.log_posterior = first({"ln p": 1, "−ln p": -1})
    draft.log_prior = taken.get("ln prior")
    if draft.log_prior is not None:
        draft.record(log_prior_is_normalized=False)
        if draft.log_likelihood is None and draft.log_posterior is not None:
            draft.log_likelihood = draft.log_posterior - draft.log_prior


def _check_sign(draft: Draft, name: str) -> None:
    """GetDist's `loglike` is −ln L. A true ln L falls away from the centre."""
    assert draft.log_likelihood is not None
    weights = np.ones(len(draft)) if draft.weights is None else draft.weights
    rows = np.flatnonzero(weights > 1e-3 * weights.max())
    rows = rows[:: len(rows) // 4000 + 1]
    if len(rows) < 50:
        return
    x = standardized(np.array([[column[rows]] for column in draft.columns.values()][:100]))
    if np.corrcoef(gaussian_log_density(x, x)[0], draft.log_likelihood[rows])[0, 1] < -0.5:
        raise InputError(
            f"{draft.label}: the column {name} rises away from the centre of the posterior, so it "
            "is not ln L. If it is −ln L, name it minusloglike; if −ln posterior, minuslogpost."
        )


def _take_sampling(draft: Draft, birth: Floats | None) -> None:
    lnl, weights = draft.log_likelihood, draft.weights
    if birth is not None and lnl is not None:
        draft.record(sampling="nested")
        take_points(draft, dead_points(lnl, birth, draft.label))
    elif lnl is not None and weights is not None and looks_nested(lnl, weights):
        draft.record(sampling="nested")
    elif draft.chain_ids is None and is_sorted_by_probability(draft.columns, weights, lnl):
        draft.record(sampling="independent")
        draft.note("The rows are sorted, so they are not taken for a Markov chain.")
