"""CosmoSIS text output, with the ini files that its header embeds."""

import re
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io.blocks import Layout
from cosmoconcord.io.cosmosis_ini import embedded_ini, take_pipeline, take_values
from cosmoconcord.io.draft import Draft, Options, draft_of, from_log_weights
from cosmoconcord.io.locate import required_chain_files
from cosmoconcord.io.table import read_table, shared_header
from cosmoconcord.io.text import head, number, plain_name
from cosmoconcord.numerics.arrays import Floats

_NOT_POSTERIOR = {
    "grid", "apriori", "list", "star", "snake", "test", "maxlike", "minuit", "gridmax", "fisher",
}  # fmt: skip
_NESTED = {"multinest", "polychord", "dynesty"}
_INDEPENDENT = {"nautilus", "poco", "pocomc", "pmc"}
_SAME_LOG_PRIOR = 1e-3
_BOOKKEEPING = re.compile(r"(old_)?(prior|like|post|weight|log_weight)|tempered_post|component")


def read(path: Path, options: Options) -> Draft:
    root, paths = _files_of(path)
    header = shared_header(paths)
    table = read_table(paths, Layout(n_columns=len(header)))
    comments = [text for _, text in table.comments[0]]
    pairs = (re.fullmatch(r"#(\w+)=(.*?)(?: +#.*)?", text) for text in comments)
    settings = [(pair[1], pair[2].strip()) for pair in pairs if pair]
    facts = dict(settings)
    sampler = next((value for key, value in settings if key == "sampler"), "")
    if sampler in _NOT_POSTERIOR:
        raise InputError(
            f"{paths[0]} is the output of CosmoSIS's {sampler} sampler, whose rows are not drawn "
            "from the posterior. Give a chain from an MCMC or nested sampler."
        )
    every = list(zip(header, table.columns, strict=True))
    draft = draft_of(table, _parameters(every), root, "cosmosis")
    draft.dialect = "cosmosis"
    n_varied = _count(facts, "n_varied") or sum(name != name.upper() for name in draft.columns)
    draft.derived = set(list(draft.columns)[n_varied:])
    _take_logs(draft, [(n, c) for n, c in every if _BOOKKEEPING.fullmatch(n)], sampler)
    priors = [column for name, column in every if name == "prior"]
    if facts.get("add_to_likelihood") == "True" and len(priors) > 1:
        _take_added_posterior(draft, *priors[-2:])
    _take_sampling(draft, sampler, facts)
    take_values(draft, embedded_ini(comments, "VALUES"), embedded_ini(comments, "PRIORS"))
    take_pipeline(draft, embedded_ini(comments, "PARAMS"))
    return draft


def _files_of(path: Path) -> tuple[Path, list[Path]]:
    """Only metropolis writes a file for each process; other numbered files are separate runs."""
    root = path.with_name(plain_name(path).removesuffix(".txt")) if path.is_file() else path
    paths = [path] if path.is_file() else required_chain_files(root)
    if "#sampler=metropolis" in head(paths[0]):
        root = root.with_name(re.sub(r"(?<=.)_\d{1,3}$", "", root.name)) if path.is_file() else root
        together = required_chain_files(root)
        return root, together if paths[0] in together else paths
    if len(paths) > 1:
        raise InputError(f"{paths[0]} and {paths[1].name} are separate runs. Name one of them.")
    return root, paths


def _parameters(every: list[tuple[str, Floats]]) -> dict[str, Floats]:
    """An importance run repeats a derived column in lower case, with the old pipeline's values."""
    first: dict[str, tuple[str, Floats]] = {}
    for name, column in every:
        if not _BOOKKEEPING.fullmatch(name):
            first.setdefault(name.lower(), (name, column))
    return dict(first.values())


def _count(facts: dict[str, str], key: str) -> int:
    return int(facts[key]) if re.fullmatch(r"[0-9]{1,12}", facts.get(key, "")) else 0


def _take_logs(draft: Draft, columns: list[tuple[str, Floats]], sampler: str) -> None:
    """Of a repeated name the last column is the new one, and every weight counts."""
    logs = dict(columns)
    is_reweighted = sampler == "importance"
    log_weights = [
        column if name.endswith("log_weight") else np.log(column)
        for name, column in columns
        if name.endswith("weight")
    ]
    if len(log_weights) > 1:  # the reweighted run had weights, so it was no Markov chain
        draft.record(sampling="independent")
    if log_weights:
        draft.weights = from_log_weights(np.sum(log_weights, axis=0))
    draft.log_prior, draft.log_posterior = logs.get("prior"), logs.get("post")
    if "like" in logs and not is_reweighted and ("post" in logs or sampler in _NESTED):
        draft.log_likelihood = logs["like"]
    elif "post" in logs and "prior" in logs:
        draft.log_likelihood = logs["post"] - logs["prior"]
    elif "post" not in logs:  # old versions call the posterior `like`
        draft.log_posterior = logs.get("like")
    for name in [name for name in draft.columns if name.lower().startswith("likelihoods--")]:
        tag = name.lower().removeprefix("likelihoods--").removesuffix("_like")
        column = draft.columns.pop(name)
        if not is_reweighted:
            draft.chi2[tag] = -2 * column


def _take_added_posterior(draft: Draft, old_prior: Floats, new_prior: Floats) -> None:
    """With `add_to_likelihood`, `post` and the weights hold the priors of both pipelines."""
    if draft.weights is None or draft.log_likelihood is None:
        return
    is_kept = draft.weights > 0
    draft.log_likelihood -= old_prior
    change = (new_prior - old_prior)[is_kept]
    if np.abs(change).max(initial=0) > _SAME_LOG_PRIOR:
        # The old run may have varied the columns that only it has, which are in lower case.
        draft.derived = {name for name in draft.derived if name != name.lower()}
        draft.log_prior = old_prior + new_prior
        draft.record(log_prior_is_normalized=False)
    if not is_kept.any() or np.ptp(new_prior[is_kept]) <= _SAME_LOG_PRIOR:
        return
    if np.ptp(change) > _SAME_LOG_PRIOR:
        draft.caution(
            "its weights hold the priors of both pipelines (add_to_likelihood), so a prior that "
            "they share counts twice."
        )
        return
    draft.weights = from_log_weights(np.where(is_kept, np.log(draft.weights) - new_prior, -np.inf))
    draft.log_prior, draft.log_posterior = old_prior, draft.log_likelihood + old_prior
    draft.note("The file's weights hold the prior twice (add_to_likelihood); here it counts once.")


def _take_sampling(draft: Draft, sampler: str, facts: dict[str, str]) -> None:
    draft.note(f"Sampled with {sampler or 'an unnamed sampler'}.")
    n_rows, n_final = len(draft), _count(facts, "nsample")
    if sampler in _NESTED | _INDEPENDENT or (not sampler and "log_z" in facts):
        n_live = _count(facts, "live_points") or _count(facts, "nlive") or None
        is_nested = sampler in _NESTED
        draft.record(sampling="nested" if is_nested else "independent")
        draft.record(n_live=n_live if is_nested else None)
        if sampler in ("multinest", "polychord", "pmc") and 0 < n_final < n_rows:
            draft.drop(slice(n_rows - n_final), "earlier output of the same run")
        if (log_z := number(facts.get("log_z", ""))) is not None:
            draft.store_evidence(log_z, number(facts.get("log_z_error", "")))
        if n_final > n_rows or (not n_final and log_z is None and sampler != "pmc"):
            draft.caution("the file ends before the run does, so samples are missing.")
    elif walkers := _count(facts, "walkers"):
        draft.take_walkers(walkers)
