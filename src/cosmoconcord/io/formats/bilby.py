"""bilby's result files, JSON or HDF5. Its priors are read as text, never built."""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior, Prior
from cosmoconcord.core.run import Run
from cosmoconcord.io import limits
from cosmoconcord.io.draft import Draft, Options, label_of
from cosmoconcord.io.hdf5 import array, hdf5_file, members
from cosmoconcord.io.text import number, plain_name, read_text, reporting_damage
from cosmoconcord.numerics.moments import interleaved_walkers

_REWEIGHTED = "reweighted_using_rejection_sampling"
_SAME_LOG = 1e-3
_MARKOV_SAMPLERS = ("emcee", "mcmc", "zeus", "kombine", "pymc")


def read(path: Path, options: Options) -> Draft:
    name = Path(plain_name(path))
    with reporting_damage(path, "a bilby result"):
        is_json = name.suffix == ".json"
        result = json.loads(read_text(path, limits.MOST_JSON_BYTES)) if is_json else _hdf5(path)
        if "posterior" not in result:
            raise InputError(f"{path} is not a bilby result with a posterior. Give a chain.")
        draft = _draft(result, label_of(path.with_name(name.stem.removesuffix("_result"))))
        _take_priors(draft, result.get("priors") or {})
        if draft.extra_priors:
            _undo_normalization(draft, str(result.get("sampler")).lower())
    draft.add_files(path)
    return draft


def _hdf5(path: Path) -> dict[str, Any]:
    with hdf5_file(path) as file:
        stored = members(file)
        result = {key: array(item, path) for key, item in stored.items() if hasattr(item, "dtype")}
        result["posterior"] = {k: array(v, path) for k, v in members(stored["posterior"]).items()}
        result["meta_data"] = [] if "meta_data" in result else list(stored.get("meta_data", ()))
    result["search_parameter_keys"] = result["search_parameter_keys"].astype(str).tolist()
    priors = result.get("priors", b"")
    return result | {"priors": json.loads(priors) if priors.startswith(b"{") else {}}


def _draft(result: dict[str, Any], label: str) -> Draft:
    table = result["posterior"].get("content", result["posterior"])
    arrays = {name: np.asarray(values) for name, values in table.items()}
    columns = {
        n: v.astype(float) for n, v in arrays.items() if v.dtype.kind in "fi" and v.ndim == 1
    }
    (n_rows,) = {len(column) for column in columns.values()}
    log_likelihood, log_prior = columns.pop("log_likelihood", None), columns.pop("log_prior", None)
    sampled = list(result.get("search_parameter_keys") or columns)
    fixed = {n: float(c[0]) for n, c in columns.items() if n not in sampled and (c == c[0]).all()}
    limits.check_shape(n_rows, len(columns), label)
    is_ratio = str(result.get("use_ratio")) == "True"
    if log_likelihood is not None and is_ratio:
        log_likelihood = log_likelihood + float(result["log_noise_evidence"])
    is_markov = any(word in str(result.get("sampler")).lower() for word in _MARKOV_SAMPLERS)
    draft = Draft(
        label=label,
        columns={name: column for name, column in columns.items() if name not in fixed},
        run=Run(
            format="bilby",
            sampling="mcmc" if is_markov else "independent",
            fixed=fixed,
            missing_sampled=tuple(name for name in sampled if name not in columns),
        ),
        log_likelihood=log_likelihood,
        log_prior=log_prior,
        derived=set(columns) - set(sampled),
        burn_in_is_gone=is_markov,
    )
    if is_markov:
        _align_logs(draft)
    if is_ratio and _REWEIGHTED in (result.get("meta_data") or ()):
        draft.log_likelihood = None
        draft.note("ln L and ln Z are unknown: reweighting may leave them relative to the noise.")
    elif (log_z := number(str(result.get("log_evidence")))) is not None:
        draft.store_evidence(log_z, number(str(result.get("log_evidence_err"))))
    return draft


def _align_logs(draft: Draft) -> None:
    """Of emcee's output, the samples go walker by walker, but ln L and the prior step by step."""
    if (lnl := draft.log_likelihood) is None:
        return
    repeats = np.logical_and.reduce([np.diff(column) == 0 for column in draft.sampled.values()])
    if not (np.abs(np.diff(lnl)[repeats]) > _SAME_LOG).any():
        return
    count = interleaved_walkers(lnl)
    order = np.argsort(np.arange(len(lnl)) % count, kind="stable")
    if (np.abs(np.diff(lnl[order])[repeats]) > _SAME_LOG).any():
        draft.log_likelihood = draft.log_prior = None
        draft.note("ln L is unknown: the file gives different values at one point.")
        return
    draft.log_likelihood, draft.chain_ids = lnl[order], order % count
    draft.log_prior = None if draft.log_prior is None else draft.log_prior[order]
    draft.note(f"ln L and the prior are put in the order of the samples of the {count} walkers.")


def _take_priors(draft: Draft, priors: dict[str, Any]) -> None:
    latex = {}
    for name, entry in priors.items():
        if isinstance(entry, dict):
            kind, settings = entry.get("__name__", ""), entry.get("kwargs", {})
        else:  # older versions store "Uniform(minimum=0, ...)"
            kind, settings = (
                str(entry).partition("(")[0],
                dict(re.findall(r"(\w+)='?([^,')]*)", str(entry))),
            )
        values = {k: v for k, text in settings.items() if (v := number(str(text))) is not None}
        low, high = values.get("minimum", -math.inf), values.get("maximum", math.inf)
        if kind == "Constraint":
            draft.extra_priors += (f"{low:g} < {name} < {high:g}",)
            draft.bounds[name] = (low, high)
        elif name in draft.columns and name not in draft.derived:
            draft.priors[name] = _prior(kind.rpartition(".")[2], values, low, high)
            latex[name] = str(settings.get("latex_label") or "").strip("$")
            if settings.get("boundary") == "periodic":
                draft.periodic.add(name)
    draft.record(latex=latex)


def _undo_normalization(draft: Draft, sampler: str) -> None:
    """bilby normalizes its prior after the constraints; here they count as zero likelihood."""
    prior, log_z, sampled = Prior(draft.priors), draft.run.log_evidence, draft.sampled
    if draft.log_prior is None or not prior.is_normalizable(tuple(sampled)):
        draft.caution("bilby normalizes its prior after the constraints, which raises ln Z.")
        return
    log_share = float(np.median(prior.log_pdf_of_rounded(sampled) - draft.log_prior))
    draft.log_prior = draft.log_prior + log_share
    kept = f"constraints keep {math.exp(log_share):.1%} of the prior"
    if log_z and "dynesty" in sampler:  # whose first live points all meet the constraints
        draft.store_evidence(log_z.value + log_share, log_z.error)
        draft.note(f"The {kept}. ln Z is for the whole; bilby's own is {log_z.value:.3f}.")
    elif log_z:
        draft.caution(f"its {kept}, and {sampler}'s ln Z may be for that part alone.")


def _prior(kind: str, values: dict[str, float], low: float, high: float) -> ParameterPrior:
    if kind in ("Gaussian", "Normal", "TruncatedGaussian", "TruncatedNormal"):
        return ParameterPrior("gaussian", low, high, values["mu"], values["sigma"])
    if kind == "Exponential":
        return ParameterPrior("exponential", 0.0, scale=values["mu"])
    if kind == "LogUniform":
        return ParameterPrior("log-uniform", low, high)
    return ParameterPrior("uniform" if kind == "Uniform" else "other", low, high)
