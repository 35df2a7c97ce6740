"""Cobaya: MCMC and PolyChord runs, tempered or post-processed, with or without their YAML."""

import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.io.blocks import Layout
from cosmoconcord.io.draft import Draft, Options, draft_of, named
from cosmoconcord.io.formats import cobaya_post, polychord
from cosmoconcord.io.getdist_files import read_minimum
from cosmoconcord.io.locate import chain_files, required_chain_files
from cosmoconcord.io.row_order import looks_nested
from cosmoconcord.io.table import read_table, shared_header
from cosmoconcord.io.text import beside, number
from cosmoconcord.io.yaml_file import mapping, read_yaml
from cosmoconcord.numerics.arrays import Floats

_ANONYMOUS = re.compile(  # names that do not tell one data set from another
    r"one|(my|test|toy)?_?(log|ln)?_?(l|p|lik|like|likelihood|gauss|gaussian|external|toy|test)?",
    re.IGNORECASE,
)
_PLUMBING = ("speed", "stop_at_error", "version", "input_params", "output_params", "path", "type")


def read(root: Path, options: Options) -> Draft:
    draft, info, inputs = _as_written(root)
    assert draft.log_posterior is not None
    assert draft.weights is not None
    take_logs(draft, draft.log_posterior, tuple(mapping(info.get("likelihood"))))
    if any(_prior_entry(entry) is not None for entry in mapping(info.get("params")).values()):
        _take_parameters(draft, info)
        _take_likelihood_names(draft, mapping(info.get("likelihood")))
    else:
        _guess_derived(draft)
    samplers = mapping(info.get("sampler")) or mapping(inputs.get("sampler"))
    lnl = draft.log_likelihood
    is_nested = any("polychord" in name.lower() for name in samplers) or beside(root, ".logZ")
    if is_nested or (lnl is not None and looks_nested(draft.log_posterior, draft.weights)):
        draft.record(sampling="nested")
        _take_evidence(draft, root)
    post = _post_block(info, inputs)
    draft.burn_in_is_gone = bool(_value(post.get("skip")))
    _check_post(draft, root, post, list(draft.sampled))
    minimum, best = beside(root, ".minimum"), beside(root, ".bestfit")
    draft.add_files(minimum or best)
    fit, _ = read_minimum(minimum or best, "posterior" if minimum else "likelihood", draft.chi2)
    draft.record(best_fit=fit)
    return draft


def _as_written(root: Path) -> tuple[Draft, dict[str, Any], dict[str, Any]]:
    """The rows, the fullest settings, and those that the user gave."""
    paths = required_chain_files(root)
    header = shared_header(paths)
    table = read_table(paths, Layout(n_columns=len(header)))
    draft = draft_of(table, named(header[2:], table.columns[2:], paths[0]), root, "cobaya")
    draft.weights, draft.log_posterior = table.columns[0], -table.columns[1]
    updated, given = beside(root, ".updated.yaml"), beside(root, ".input.yaml")
    draft.add_files(updated, given)
    inputs = mapping(given and read_yaml(given))
    return draft, mapping(updated and read_yaml(updated)) or inputs, inputs


def take_logs(draft: Draft, log_posterior: Floats, likelihoods: tuple[str, ...] = ()) -> float:
    """Move the prior and χ² columns out of the parameters; undo and return the temperature."""
    names = list(draft.columns)
    logs = {n: draft.columns.pop(n) for n in names if re.match(r"(chi2|minuslogprior)(__|$)", n)}
    if not draft.columns or not {"chi2", "minuslogprior"} <= logs.keys():
        raise InputError(
            f"{draft.run.files[0]} lacks parameters, or Cobaya's columns chi2 and minuslogprior. "
            'To read it as a plain table, give format="table".'
        )
    draft.log_likelihood, draft.log_prior = -logs["chi2"] / 2, -logs["minuslogprior"]
    parts = [name[6:] for name in names[names.index("chi2") :] if name.startswith("chi2__")]
    if likelihoods and set(likelihoods) <= set(parts):
        parts = [name for name in parts if name in likelihoods]
    draft.chi2 = {name: logs[f"chi2__{name}"] for name in parts}
    draft.record(likelihoods=tuple(name for name in parts if not _ANONYMOUS.fullmatch(name)))
    external = (name.partition("__")[2] for name in logs if name.startswith("minuslogprior__"))
    draft.extra_priors = tuple(f"external prior {name}" for name in external if name != "0")
    temperature = _temperature(draft.log_likelihood + draft.log_prior, log_posterior)
    draft.cool(log_posterior, temperature)
    return temperature


def _temperature(true: Floats, stored: Floats) -> float:
    """The ratio of the true ln p to the stored one. Where ln p is large, an offset mimics one."""
    rows = np.isfinite(true) & np.isfinite(true / stored)
    if not rows.any():
        return 1.0
    true, stored = true[rows], stored[rows]
    ratio = float(np.median(true / stored))
    scaled, shifted = (np.ptp(np.quantile(true - k * stored, [0.1, 0.9])) for k in (ratio, 1))
    return round(ratio, 4) if scaled < shifted / 10 else 1.0


def _post_block(info: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    return mapping(info.get("post")) | mapping(inputs.get("post"))


def _check_post(draft: Draft, root: Path, post: dict[str, Any], sampled: list[str]) -> None:
    """Check post-processed weights against the original run, which may be post-processed too."""
    name = root.name.rpartition(".post.")[0]
    if post and name and chain_files(source := root.with_name(name)):
        original, *settings = _as_written(source)
        _check_post(original, source, _post_block(*settings), sampled)
        if cobaya_post.check_weights(draft, original, sampled, _value(post.get("thin")) or 1.0):
            return
    added = mapping(post.get("add"))
    entries = map(_prior_entry, mapping(added.get("params")).values())
    priors = [_prior(entry) for entry in entries if entry is not None]
    if mapping(added.get("prior")) or any(p.low > -math.inf or p.high < math.inf for p in priors):
        draft.caution(
            "if its new prior removed any rows, Cobaya may have given weights to the wrong ones. "
            "Put the original chain beside it, so that they can be checked."
        )


def _value(entry: Any) -> float | None:
    return number(entry.replace(".inf", "inf")) if isinstance(entry, str) else None


def _take_parameters(draft: Draft, info: dict[str, Any]) -> None:
    theory = mapping(info.get("theory"))
    draft.dialect = "class" if any("class" in name.lower() for name in theory) else None
    extra = {
        k: v
        for code in theory.values()
        for k, v in mapping(mapping(code).get("extra_args")).items()
    }
    fixed = {name: _value(extra.get(name)) for name in ("nnu", "mnu")}
    latex, sampled = {}, []
    for name, entry in mapping(info["params"]).items():
        block = mapping(entry)
        latex[name] = str(block.get("latex", ""))
        if (prior := _prior_entry(entry)) is not None:
            sampled.append(name)
            draft.priors[name] = _prior(prior)
            if str(block.get("periodic")).lower() == "true":
                draft.periodic.add(name)
        else:
            fixed[name] = _value(block.get("value", entry))
            if "min" in block or "max" in block:
                draft.bounds[name] = _ends(block.get("min"), block.get("max"))
    names = list(draft.columns)  # the sampled ones come first; .input.yaml may not list them all
    starts = (index for index, name in enumerate(names) if name in fixed and name not in sampled)
    draft.derived = set(names[next(starts, len(names)) :]) - set(sampled)
    draft.record(
        latex=latex,
        fixed={name: value for name, value in fixed.items() if value is not None},
        missing_sampled=tuple(name for name in sampled if name not in draft.columns),
    )
    external = mapping(info.get("prior"))
    texts = [
        " ".join(f"external prior {n}: {str(code)[:200]}".split()) for n, code in external.items()
    ]
    draft.extra_priors = tuple(texts) or draft.extra_priors
    h0_range = extra.get("theta_H0_range")
    if isinstance(h0_range, list) and len(h0_range) == 2 and "H0" not in sampled:
        draft.extra_priors += ("{:g} < H0 < {:g}".format(*_ends(*h0_range)),)


def _prior_entry(entry: Any) -> Any:
    """A parameter's prior, if it has one. A list, such as [min, max, ref], is the short form."""
    prior = entry[:2] if isinstance(entry, list) else mapping(entry).get("prior", "null")
    return None if prior == "null" else prior


def _ends(low: Any, high: Any) -> tuple[float, float]:
    lower, upper = _value(low), _value(high)
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def _prior(entry: Any) -> ParameterPrior:
    """Limits, or a SciPy distribution with `loc` and `scale`, for which limits may stand in."""
    if isinstance(entry, list) and len(entry) == 2:
        return ParameterPrior("uniform", *_ends(*entry))
    block = mapping(entry)
    shape, loc, scale = block.get("dist", "uniform"), _value(block.get("loc")) or 0.0, 1.0
    scale = abs(_value(block.get("scale")) or scale)
    limited = "min" in block or "max" in block
    limits = _ends(block.get("min"), block.get("max"))
    a, b = _ends(block.get("a"), block.get("b"))
    support = limits if limited else (loc + a * scale, loc + b * scale)
    match shape:
        case "uniform" if block:
            return ParameterPrior("uniform", *(limits if limited else (loc, loc + scale)))
        case "norm" if not limited:
            return ParameterPrior("gaussian", loc=loc, scale=scale)
        case "truncnorm":
            return ParameterPrior("gaussian", *support, loc, scale)
        case "halfnorm":
            return ParameterPrior("gaussian", loc, math.inf, loc, scale)
        case "expon":
            return ParameterPrior("exponential", loc, math.inf, scale=scale)
        case "loguniform" | "reciprocal" if loc == 0 and not limited:
            return ParameterPrior("log-uniform", *support)
    return ParameterPrior("other", *limits)


def _take_likelihood_names(draft: Draft, likelihoods: dict[str, Any]) -> None:
    """Where the YAML holds a likelihood's data or code, a digest of them goes with its name."""
    names = []
    for name in draft.chi2:
        block = mapping(likelihoods.get(name))
        has_code = "lambda" in str(block.get("external"))
        if has_code or block.keys() & {"mean", "means"}:
            settings = sorted((key, str(v)) for key, v in block.items() if key not in _PLUMBING)
            names.append(f"{name} #{zlib.crc32(repr(settings).encode()):08x}")
        elif name in draft.run.likelihoods:
            names.append(name)
    draft.record(likelihoods=tuple(names))


def _guess_derived(draft: Draft) -> None:
    """Cobaya writes the sampled parameters first, and its presets begin the rest with these."""
    names = list(draft.columns)
    follows = {
        "As": {"logA"},
        "A_s": {"logA"},
        "H0": {"theta_MC_100", "cosmomc_theta", "theta_s_100", "theta_s_1e2", "thetastar"},
        "omegam": {"omch2", "omm"},
        "Omega_m": {"omega_cdm"},
        "omch2": {"omm", "omegam"},
        "sigma8": {"logA", "As"},
    }
    firsts = [i for i, name in enumerate(names) if follows.get(name, set()) & set(names[:i])]
    draft.derived = set(names[firsts[0] :]) if firsts else set()
    draft.note(
        "Without the run's YAML file its priors are unknown, and "
        + (f"the columns from {names[firsts[0]]} on" if firsts else "no columns")
        + " are taken as derived."
    )


def _take_evidence(draft: Draft, root: Path) -> None:
    """.logZ already allows for invalid prior draws; the raw output does not."""
    folders = (f"{root.name}_polychord_raw", "raw_polychord_output")
    raws = (root.parent / folder / root.name for folder in folders)
    if raw := next((raw for raw in raws if beside(raw, ".stats", "_dead-birth.txt")), None):
        is_flat = bool(draft.log_prior is not None and np.ptp(draft.log_prior) < 1e-6)
        polychord.take_run(draft, raw, polychord.log_valid_share(raw), is_true_likelihood=is_flat)
    if path := beside(root, ".logZ"):
        stored = mapping(read_yaml(path))
        if (value := _value(stored.get("logZ"))) is not None:
            draft.add_files(path)
            draft.store_evidence(value, _value(stored.get("logZstd")))
