"""CosmoMC and GetDist: weight, −ln posterior, then the parameters of a .paramnames file."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.io.draft import Draft, Options, default_names, draft_of, named
from cosmoconcord.io.formats.cobaya import take_logs
from cosmoconcord.io.getdist_files import (
    likelihood_tags,
    read_minimum,
    read_paramnames,
    read_ranges,
)
from cosmoconcord.io.locate import required_chain_files
from cosmoconcord.io.row_order import is_sorted_by_probability, looks_nested
from cosmoconcord.io.table import read_table
from cosmoconcord.io.text import beside, key_values, numbers_in
from cosmoconcord.io.write import RECORD_KEY, restore_record
from cosmoconcord.numerics.arrays import Floats

_SUFFIXES = (".paramnames", ".ranges", ".inputparams", ".properties.ini", ".minimum")


def read(root: Path, options: Options) -> Draft:
    files = [beside(root, suffix) for suffix in _SUFFIXES]
    names_file, ranges_file, settings_file, properties_file, minimum_file = files
    listed, ranges = read_paramnames(names_file), read_ranges(ranges_file)
    settings, properties = key_values(settings_file), key_values(properties_file)
    table = read_table(required_chain_files(root))
    parameters = table.columns[2:]
    names = options.names_for(listed.names) or default_names(len(parameters))
    draft = draft_of(table, named(names, parameters, names_file or root), root, "getdist")
    draft.add_files(*files)
    draft.weights, draft.log_posterior = table.columns[0], -table.columns[1]
    renamed = dict(zip(listed.names, names, strict=False))
    draft.derived = {renamed[name] for name in listed.derived}
    draft.bounds = {renamed.get(name, name): edges for name, edges in ranges.bounds.items()}
    draft.periodic = {renamed.get(name, name) for name in ranges.periodic}
    draft.burn_in_is_gone = properties.get("burn_removed", "F").upper().startswith("T")
    fit, fitted = read_minimum(minimum_file)
    draft.record(latex=listed.latex, fixed=ranges.fixed, best_fit=fit, likelihoods=fitted)
    source = properties if "temperature" in properties or draft.burn_in_is_gone else settings
    temperature = numbers_in([source.get("temperature", "1")], properties_file or settings_file)[0]
    _take_settings(draft, settings, settings_file)
    interpret(draft, properties.get("sampler", "mcmc").lower(), temperature)
    if RECORD_KEY in properties:
        restore_record(draft, properties[RECORD_KEY], properties_file)
    if re.search(r"__\d+\.txt", table.paths[0].name):
        draft.note("Without log.param, MontePython's scale is undone only for omega_b and A_s.")
    return draft


def interpret(draft: Draft, sampler: str, temperature: float = 1.0) -> None:
    """Part ln L from the priors in GetDist's −ln posterior, for files and objects alike."""
    constants = {n: v for n, v in draft.run.fixed.items() if re.match("chi2|minuslogprior", n)}
    for name, value in constants.items():  # GetDist turns a constant column into a fixed value
        draft.columns.setdefault(name, np.full(len(draft), value))
    draft.record(fixed={n: v for n, v in draft.run.fixed.items() if n not in constants})
    names = list(draft.columns)
    for name, edges in draft.bounds.items():
        if name in names and name not in draft.derived:
            draft.priors.setdefault(name, ParameterPrior("uniform", *edges))
    _take_sampling(draft, sampler)
    if draft.log_posterior is None:
        return
    if "chi2" in names and any(name.startswith(("chi2__", "minuslogprior")) for name in names):
        minus_log_prior = -temperature * draft.log_posterior - draft.columns["chi2"] / 2
        draft.columns.setdefault("minuslogprior", minus_log_prior)  # a converted Cobaya run
        _take_reweighting(draft, take_logs(draft, draft.log_posterior) * draft.log_posterior)
        if draft.log_prior is not None and np.ptp(draft.log_prior) > 0.01:
            draft.priors = {n: replace(p, shape="other") for n, p in draft.priors.items()}
    else:
        draft.cool(draft.log_posterior, temperature)
        _take_likelihoods(draft, names, temperature * draft.log_posterior)


def _take_reweighting(draft: Draft, log_posterior: Floats) -> None:
    """GetDist's importance sampling changes column 2, and leaves Cobaya's χ² as they were."""
    assert draft.log_likelihood is not None
    assert draft.log_prior is not None
    added = log_posterior - draft.log_prior - draft.log_likelihood
    rounding = 0.02 + 1e-4 * abs(np.median(log_posterior))
    if np.ptp(np.quantile(added, [0.01, 0.99])) > rounding:
        draft.log_likelihood = draft.log_likelihood + added
        draft.chi2["reweighting"] = -2 * added
        draft.caution("it was reweighted by a term that it does not name, taken as a likelihood.")


def _take_settings(draft: Draft, settings: dict[str, str], source: Path | None) -> None:
    """The varied parameters, Gaussian priors and cuts of .inputparams."""
    varied = [
        key[6:-1]
        for key, v in settings.items()
        if key.startswith("param[") and _is_varied(v, source)
    ]
    missing = tuple(name for name in varied if name not in draft.columns)
    draft.record(missing_sampled=missing)
    for name in varied:
        low, high = numbers_in(settings[f"param[{name}]"].split()[1:3], source)
        draft.priors[name] = ParameterPrior("uniform", *draft.bounds.setdefault(name, (low, high)))
    extra = []
    for key, value in settings.items():
        if not (match := re.fullmatch(r"prior\[(.+)\]", key)) or not value:
            continue
        name, values = match[1], numbers_in(value.split()[:2], source)
        if len(values) < 2 or not 0 < values[1] < math.inf:
            raise InputError(f"{source}: {key} needs a mean and a positive width. Correct it.")
        if name in draft.bounds and name not in draft.derived:
            draft.priors[name] = ParameterPrior("gaussian", *draft.bounds[name], *values)
        elif name in draft.columns or f"linear_combination[{name}]" in settings:
            extra.append(f"{name} = {values[0]:g} ± {values[1]:g}")
    if "theta" in varied:
        limits = [settings.get("H0_min", "40"), settings.get("H0_max", "100")]
        extra.append("{:g} < H0 < {:g}".format(*numbers_in(limits, source)))
        if earliest := numbers_in([settings.get("use_min_zre", "0")], source)[0]:
            extra.append(f"zrei > {earliest:g}")
    draft.extra_priors = tuple(extra)


def _is_varied(setting: str, source: Path | None) -> bool:
    """Centre, low, high, starting width and step."""
    values = numbers_in(setting.partition("#")[0].split(), source)
    return len(values) == 5 and values[1] < values[2] and values[4] != 0


def _take_sampling(draft: Draft, sampler: str) -> None:
    height, weights = draft.log_posterior, draft.weights
    if height is not None and weights is not None and looks_nested(height, weights):
        sampler = "nested"
        if _is_doubled(height, weights):
            draft.log_posterior = height / 2
            draft.note("The weights show that column 2 is −2 ln L, as nested samplers write it.")
    elif sampler == "mcmc" and is_sorted_by_probability(draft.columns, weights, height):
        sampler = "uncorrelated" if draft.chain_ids is None else sampler
    if sampler in ("nested", "uncorrelated"):
        draft.record(sampling="nested" if sampler == "nested" else "independent")


def _is_doubled(log_likelihood: Floats, weights: Floats) -> bool:
    """In a nested run ln w − ln L is ln of a shell's volume, which changes smoothly."""
    start = np.flatnonzero(weights > 1e-300)[: len(weights) // 3]
    steps = [np.diff(np.log(weights[start]) - log_likelihood[start] / k, 2) for k in (1, 2)]
    return len(start) > 10 and bool(np.median(np.abs(steps[1])) < np.median(np.abs(steps[0])) / 2)


def _take_likelihoods(draft: Draft, names: list[str], log_posterior: Floats) -> None:
    chi2 = {name[5:]: draft.columns.pop(name) for name in names if name.startswith("chi2_")}
    if tags := likelihood_tags(names):
        draft.chi2 = {tag: chi2[tag] for tag in tags}
        draft.record(likelihoods=tuple(tags))
    gaussians = {name: p for name, p in draft.priors.items() if p.shape == "gaussian"}
    if "prior" in chi2:
        draft.log_prior = -chi2["prior"] / 2
        if not gaussians and np.ptp(chi2["prior"]) > 0.01:
            draft.extra_priors += ("priors in chi2_prior",)
    elif not gaussians.keys() <= draft.columns.keys() or "±" in "".join(draft.extra_priors):
        draft.note("ln L is unknown, because column 2 holds priors that no column gives.")
        return
    elif gaussians:
        terms = [((draft.columns[name] - p.loc) / p.scale) ** 2 for name, p in gaussians.items()]
        draft.log_prior = -np.sum(terms, axis=0) / 2
    if draft.log_prior is not None:
        draft.log_likelihood = log_posterior - draft.log_prior
        draft.record(log_prior_is_normalized=False)
    elif log_posterior.any():
        draft.log_likelihood = log_posterior
        draft.note("Column 2 is taken as −ln L, because the files name no prior in it.")
