"""Chains from the objects of samplers and analysis packages, and back to GetDist."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from cosmoconcord.core.chain import UNNAMED, Chain
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.run import Run
from cosmoconcord.io.assemble import assemble
from cosmoconcord.io.columns import draft_of_arrays, fields_of
from cosmoconcord.io.draft import LOG_ZERO, BurnIn, Draft, Options, checked_options, named
from cosmoconcord.io.formats import arviz, emcee, getdist
from cosmoconcord.io.nested_files import dead_points, take_points
from cosmoconcord.io.write import GETDIST_SAMPLERS, getdist_columns, getdist_name
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed

_GAUSSIAN_DRAWS = 50_000


def as_chain(
    source: Any,
    *,
    names: Iterable[str] | None = None,
    burn_in: BurnIn = "auto",
    weight_column: str | None = None,
    label: str | None = None,
) -> Chain:
    """A chain, in common names and units, from an object in memory.

    It takes GetDist's MCSamples, anesthetic's samples, Cobaya's collections, ArviZ's data, the
    samplers and results of emcee, dynesty, nautilus and UltraNest, data frames, dictionaries of
    columns, and arrays of (rows, parameters) or (steps, walkers, parameters). `names` is for
    parameters without any, which are p0, p1, ... otherwise. The rest is as in `read_chain`.
    """
    if isinstance(source, Chain):
        return replace(source, label=label) if label else source
    options = checked_options(burn_in, names, weight_column)
    packages = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    convert = next((_CONVERTERS[name] for name in packages if name in _CONVERTERS), _from_table)
    with np.errstate(all="ignore"):
        try:
            draft = convert(source, options)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"No samples were found in this {type(source).__name__} ({error}). Give a sampler "
                "that has run, its results, a data frame or an array."
            ) from error
        draft.label = label or draft.label
        return assemble(draft, options.burn_in)


def to_getdist(posterior: Posterior, *, rng: Seed = DEFAULT_SEED) -> Any:
    """GetDist's MCSamples, with labels and ranges. A Gaussian becomes draws from it."""
    from getdist import MCSamples

    if not isinstance(posterior, Chain):
        scale = posterior.std
        unit = np.random.default_rng(rng).multivariate_normal(
            np.zeros(len(scale)), posterior.cov / np.outer(scale, scale), _GAUSSIAN_DRAWS, tol=1e-5
        )
        posterior = Chain(
            posterior.mean + scale * unit,
            names=posterior.names,
            derived=posterior.derived,
            label=posterior.label,
            run=replace(posterior.run, sampling="independent"),
        )
    chain = posterior
    ids = np.zeros(len(chain)) if chain.chain_ids is None else chain.chain_ids
    parts = [np.flatnonzero(ids == chain_id) for chain_id in np.unique(ids)]

    def by_chain(values: Floats) -> Any:
        return [values[rows] for rows in parts] if len(parts) > 1 else np.array(values)

    (weights, minus_log_posterior, *columns), labels = getdist_columns(chain)
    with redirect_stdout(None):  # GetDist announces that it cuts no burn-in
        return MCSamples(
            samples=by_chain(np.column_stack(columns)),
            weights=by_chain(weights),
            loglikes=None if chain.log_likelihood is None else by_chain(minus_log_posterior),
            names=list(labels),
            labels=list(labels.values()),
            ranges={
                getdist_name(name): [
                    *(end if math.isfinite(end) else None for end in ends),
                    *["periodic"] * (name in chain.periodic),
                ]
                for name, ends in chain.bounds.items()
            },
            label=chain.label,
            sampler=GETDIST_SAMPLERS[chain.run.sampling],
            settings={"ignore_rows": 0},
        )


def _from_table(source: Any, options: Options) -> Draft:
    if isinstance(source, Mapping):
        if "weighted_samples" in source:
            return _from_ultranest(source, options)
        arrays = source
    elif hasattr(source, "column_names"):
        arrays = {name: source[name] for name in source.column_names}
    elif hasattr(source, "columns"):
        arrays = named(map(str, source.columns), [source[n] for n in source.columns], UNNAMED)
    else:
        arrays = fields_of(np.asarray(source))
    return draft_of_arrays(arrays, options, UNNAMED, "memory")


def _from_getdist(samples: Any, options: Options) -> Draft:
    if samples.chains:  # not yet joined; joining them would change the user's object
        samples = samples.copy()
        samples.makeSingle()
    listed, ranges = samples.paramNames.names, samples.ranges
    names = options.names_for([parameter.name for parameter in listed])
    label = samples.label or samples.name_tag or UNNAMED
    draft = Draft(
        label=label, columns=named(names, list(samples.samples.T), label), run=Run(format="getdist")
    )
    draft.weights = samples.weights
    draft.log_posterior = None if samples.loglikes is None else -samples.loglikes
    for name, parameter in zip(names, listed, strict=True):
        low, high = ranges.getLower(parameter.name), ranges.getUpper(parameter.name)
        if low != high:
            draft.bounds[name] = (
                -math.inf if low is None else low,
                math.inf if high is None else high,
            )
        if parameter.isDerived:
            draft.derived.add(name)
        if parameter.name in getattr(ranges, "periodic", ()):
            draft.periodic.add(name)
    offsets = getattr(samples, "chain_offsets", None)
    if offsets is not None and offsets[-1] == len(draft):
        draft.chain_ids = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    properties = samples.properties.params if samples.properties else {}
    draft.burn_in_is_gone = (
        bool(samples.ignore_rows) or str(properties.get("burn_removed"))[0] == "T"
    )
    draft.record(
        latex={n: p.label for n, p in zip(names, listed, strict=True)},
        fixed=ranges.fixedValueDict(),
    )
    getdist.interpret(draft, samples.sampler or "mcmc", float(properties.get("temperature", 1)))
    return draft


def _from_anesthetic(samples: Any, options: Options) -> Draft:
    table = samples.drop_labels() if samples.islabelled() else samples
    arrays = {name: table[name].to_numpy() for name in table.columns}
    draft = draft_of_arrays(
        {**arrays, "weight": samples.get_weights()}, options, UNNAMED, "anesthetic"
    )
    draft.label = str(getattr(samples, "label", None) or UNNAMED)
    if samples.islabelled():
        labels = zip(table.columns, samples.get_labels(), strict=True)
        draft.record(latex={str(name): str(text).strip("$") for name, text in labels})
    return draft


def _from_cobaya(source: Any, options: Options) -> Draft:
    collection = source.samples() if hasattr(source, "products") else source
    draft = _from_table(collection.data, options)
    draft.derived = set(draft.columns) - set(collection.sampled_params)
    draft.record(format="cobaya")
    return draft


def _from_emcee(sampler: Any, options: Options) -> Draft:
    keys = getattr(sampler, "parameter_names", None)
    if keys and not options.names and all(isinstance(index, int) for index in keys.values()):
        options = replace(options, names=tuple(sorted(keys, key=keys.get)))
    chain, log_prob, blobs = sampler.get_chain(), sampler.get_log_prob(), sampler.get_blobs()
    return emcee.draft_of_walkers(chain, log_prob, blobs, options, UNNAMED)


def _from_arviz(data: Any, options: Options) -> Draft:
    tree = data if hasattr(data, "posterior") else None
    stored = {n: getattr(tree, n) for n in arviz.GROUPS if hasattr(tree, n)} or {"posterior": data}
    groups = {
        name: {str(k): v.transpose("chain", "draw", ...).to_numpy() for k, v in g.data_vars.items()}
        for name, g in stored.items()
    }
    library = str(stored["posterior"].attrs.get("inference_library", ""))
    return arviz.draft_of_groups(groups, library, UNNAMED)


def _weighted(samples: Any, options: Options, format: str, **logs: Any) -> Draft:
    draft = draft_of_arrays({"samples": samples, **logs}, options, UNNAMED, format)
    draft.record(sampling="nested", notes=())
    return draft


def _from_dynesty(source: Any, options: Options) -> Draft:
    results = getattr(source, "results", source)
    lnl = np.asarray(results.logl)
    draft = _weighted(results.samples, options, "dynesty", logl=lnl, logwt=results.logwt)
    draft.store_evidence(float(results.logz[-1]), float(results.logzerr[-1]))
    if not results.isdynamic():  # each point is born at the death of the last one in its slot
        order = np.argsort(results.samples_id, kind="stable")
        follows = np.diff(np.asarray(results.samples_id)[order]) == 0
        birth = np.full(len(lnl), -np.inf)
        birth[order[1:][follows]] = lnl[order[:-1][follows]]
        if lnl.min() > LOG_ZERO:
            take_points(draft, dead_points(lnl, birth, UNNAMED))
    return draft


def _from_nautilus(sampler: Any, options: Options) -> Draft:
    points, log_weights, lnl = sampler.posterior(return_as_dict=False)
    prior = sampler.prior
    if isinstance(points, dict) or points.dtype == object:
        raise TypeError("its prior returns dictionaries")
    if not options.names and hasattr(prior, "dists"):
        free = (key for key, d in zip(prior.keys, prior.dists, strict=True) if hasattr(d, "isf"))
        options = replace(options, names=tuple(free))
    draft = _weighted(points, options, "nautilus", logl=lnl, logwt=log_weights)
    draft.record(sampling="independent")
    draft.store_evidence(float(sampler.log_z), 1 / math.sqrt(sampler.n_eff))
    return draft


def _from_ultranest(source: Any, options: Options) -> Draft:
    results = getattr(source, "results", source)
    rows = results["weighted_samples"]
    options = replace(options, names=tuple(options.names_for(results["paramnames"])))
    draft = _weighted(
        rows["points"], options, "ultranest", logl=rows["logl"], weight=rows["weights"]
    )
    draft.derived = set(list(draft.columns)[rows["upoints"].shape[1] :])
    draft.store_evidence(float(results["logz"]), float(results["logzerr"]))
    return draft


_CONVERTERS: dict[str, Callable[[Any, Options], Draft]] = {
    "getdist": _from_getdist,
    "anesthetic": _from_anesthetic,
    "cobaya": _from_cobaya,
    "emcee": _from_emcee,
    "arviz": _from_arviz,
    "xarray": _from_arviz,
    "dynesty": _from_dynesty,
    "nautilus": _from_nautilus,
    "ultranest": _from_ultranest,
}
