"""Writing a chain as ordinary GetDist files."""

import json
import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.files import replacing
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.run import BestFit
from cosmoconcord.io.draft import Draft
from cosmoconcord.io.locate import chain_files
from cosmoconcord.io.names import latex_label
from cosmoconcord.io.text import beside, key_values
from cosmoconcord.numerics.arrays import Floats

RECORD_KEY = "cosmoconcord"
GETDIST_SAMPLERS = {"mcmc": "mcmc", "nested": "nested", "independent": "uncorrelated"}


@dataclass(frozen=True)
class _Record:
    """What GetDist's files have no place for. It is one line of JSON in .properties.ini."""

    names: tuple[str, ...]
    chi2: tuple[str, ...]
    has_likelihood: bool
    priors: dict[str, ParameterPrior] = field(default_factory=dict)
    extra_priors: tuple[str, ...] = ()
    log_prior_is_normalized: bool = True
    likelihoods: tuple[str, ...] = ()
    missing_sampled: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    log_evidence: Estimate | None = None
    n_live: int | None = None
    best_fit: BestFit | None = None


def write_chain(chain: Chain, root: str | os.PathLike[str]) -> Path:
    """Write root_N.txt, .paramnames, .ranges and .properties.ini, and return the root.

    GetDist reads them, and `read_chain` gives the same chain again, without its birth contours.
    Files that this function wrote under the root are replaced; a sampler's are never touched.
    """
    root = Path(root)
    old = chain_files(root)
    if old and RECORD_KEY not in key_values(beside(root, ".properties.ini")):
        raise InputError(f"{root} is the root of another run ({listing(old, 3)}). Choose another.")
    columns, labels = getdist_columns(chain)
    lines = [f"{name}\t{label}" for name, label in labels.items()]
    _write_lines(root, ".properties.ini", _properties(chain))
    _write_lines(root, ".paramnames", lines)
    _write_lines(root, ".ranges", _ranges(chain))
    ids = np.zeros(len(chain)) if chain.chain_ids is None else chain.chain_ids
    paths = []
    for index, chain_id in enumerate(np.unique(ids)):
        paths.append(Path(f"{root}_{index + 1}.txt"))
        with replacing(paths[-1]) as temporary:
            rows = np.column_stack([column[ids == chain_id] for column in columns])
            np.savetxt(temporary, rows, fmt="%.16e")
    for stale in set(old) - set(paths):
        stale.unlink()
    return root


def getdist_name(name: str) -> str:
    """A name without the characters that GetDist reserves."""
    return "".join("_" if c.isspace() or c in "*?#" else c for c in name)


def getdist_columns(chain: Chain) -> tuple[list[Floats], dict[str, str]]:
    """Weight, −ln posterior, parameters and χ² terms; and the names and labels of the last two."""
    terms = {f"chi2_{getdist_name(name)}": column for name, column in chain.chi2.items()}
    minus_log_posterior: Floats = np.zeros(len(chain))
    if chain.log_likelihood is not None:
        minus_log_posterior = -chain.log_likelihood
    if chain.log_prior is not None:
        terms["chi2_prior"] = -2 * chain.log_prior
        minus_log_posterior = minus_log_posterior - chain.log_prior
    labels = {
        getdist_name(name) + "*" * (name in chain.derived): chain.run.latex.get(name)
        or latex_label(name)
        or name.replace("_", r"\_")
        for name in chain.names
    } | {f"{name}*": name.replace("_", r"\_") for name in terms}
    columns = [chain.weights, minus_log_posterior, *chain.samples.T, *terms.values()]
    return columns, {name: " ".join(label.split()) for name, label in labels.items()}


def _write_lines(root: Path, suffix: str, lines: list[str]) -> None:
    with replacing(f"{root}{suffix}") as temporary:
        temporary.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _ranges(chain: Chain) -> list[str]:
    fixed = {name: (value, value) for name, value in chain.run.fixed.items()}
    return [
        " ".join([getdist_name(name), *(repr(float(e)) if math.isfinite(e) else "N" for e in ends)])
        + " periodic" * (name in chain.periodic)
        for name, ends in {**fixed, **chain.bounds}.items()
    ]


def _properties(chain: Chain) -> list[str]:
    run = chain.run
    fit = run.best_fit
    record = _Record(
        chain.names,
        tuple(chain.chi2),
        chain.log_likelihood is not None,
        dict(chain.prior.parameters),
        chain.prior.extra,
        run.log_prior_is_normalized,
        run.likelihoods,
        run.missing_sampled,
        run.cautions,
        run.log_evidence,
        run.n_live,
        fit and BestFit(dict(fit.parameters), fit.log_likelihood, fit.maximizes),
    )
    return [
        "burn_removed = T",
        f"sampler = {GETDIST_SAMPLERS[run.sampling]}",
        f"{RECORD_KEY} = {json.dumps(asdict(record), default=float)}",
    ]


def restore_record(draft: Draft, text: str, source: object) -> None:
    """Give the draft of a written chain what `write_chain` recorded."""
    import msgspec

    try:
        record = msgspec.convert(json.loads(text), _Record)
        names = dict(zip(draft.columns, record.names, strict=True))
        draft.chi2 = dict(zip(record.chi2, draft.chi2.values(), strict=True))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source}: the line `{RECORD_KEY}` does not fit the chain ({error}). Remove it."
        ) from None
    draft.columns = {names[old]: column for old, column in draft.columns.items()}
    draft.bounds = {names.get(old, old): edges for old, edges in draft.bounds.items()}
    draft.derived = {names.get(old, old) for old in draft.derived}
    draft.periodic = {names.get(old, old) for old in draft.periodic}
    draft.priors, draft.extra_priors = record.priors, record.extra_priors
    if not record.has_likelihood:
        draft.log_likelihood = None
    elif draft.log_likelihood is None:
        draft.log_likelihood = draft.log_posterior
    facts = ("log_prior_is_normalized", "likelihoods", "missing_sampled", "log_evidence", "n_live")
    draft.record(
        notes=(), **{key: getattr(record, key) for key in (*facts, "cautions", "best_fit")}
    )
