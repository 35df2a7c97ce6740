"""What the files of PolyChord and MultiNest have in common."""

from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.run import DeadPoints
from cosmoconcord.io.draft import (
    LOG_ZERO,
    Draft,
    Options,
    default_names,
    draft_of,
    from_log_weights,
    named,
)
from cosmoconcord.io.getdist_files import read_paramnames, read_ranges
from cosmoconcord.io.table import Table, read_table
from cosmoconcord.io.text import beside
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.nested import live_counts, log_weights


def nested_draft(
    table: Table, parameters: list[Floats], root: Path, options: Options, format: str
) -> Draft:
    """A draft with the names and ranges that lie beside the root, if any do."""
    bare = root.with_name(root.name.rstrip("-_") or root.name)
    names_file = beside(root, ".paramnames") or beside(bare, ".paramnames")
    ranges_file = beside(root, ".ranges")
    listed = read_paramnames(names_file)
    given = options.names_for(listed.names)
    unnamed = default_names(len(parameters))[len(given) :] if given == listed.names else []
    names = given + unnamed
    draft = draft_of(table, named(names, parameters, names_file or root), root, format)
    draft.add_files(names_file, ranges_file)
    draft.chain_ids, draft.bounds = None, read_ranges(ranges_file).bounds
    draft.derived = {
        name for name, old in zip(names, listed.names, strict=False) if old in listed.derived
    }
    draft.derived |= set(unnamed if given else ())
    draft.priors = {
        name: ParameterPrior("other", *draft.bounds[name])
        for name in names
        if name in draft.bounds and name not in draft.derived
    }
    draft.record(sampling="nested", latex=listed.latex)
    return draft


def weighted_draft(path: Path, root: Path, options: Options, format: str) -> Draft:
    """From rows of weight, −2 ln L and parameters."""
    table = read_table([path])
    draft = nested_draft(table, table.columns[2:], root, options, format)
    draft.weights, draft.log_likelihood = table.columns[0], -table.columns[1] / 2
    return draft


def read_points(dead: Path, live: Path | None, n_extra: tuple[int, int] = (0, 0)) -> Table:
    """Dead and live points, each once, by rising ln L: parameters, ln L and birth.

    `n_extra` is the number of columns after those in the dead and the live file.
    """
    paths = [dead, live] if live and live.stat().st_size else [dead]
    tables = [read_table([path]) for path in paths]
    parts = [t.columns[: len(t.columns) - n] for t, n in zip(tables, n_extra, strict=False)]
    if len(parts[0]) < 3 or len(parts[0]) != len(parts[-1]):
        raise InputError(f"{paths[-1]} does not have the columns of a nested run. Check the file.")
    points = np.hstack([np.array(part) for part in parts])
    file_ids = np.concatenate([t.file_ids + index for index, t in enumerate(tables)])
    order = np.lexsort((file_ids, points[0], points[-2]))
    same = (points[:-1, order[1:]] == points[:-1, order[:-1]]).all(axis=0)
    order = order[np.append(True, ~same)]
    lines = np.concatenate([table.lines for table in tables])[order]
    cuts = [cut for table in tables for cut in table.cuts]
    return Table(paths, list(points[:, order]), file_ids[order], lines, [], cuts)


def dead_points(log_likelihood: Floats, birth: Floats, source: object) -> DeadPoints:
    """Points with a likelihood, by rising ln L, and with log-zero births as −inf.

    Those at log-zero that were once live have taken their share of the prior with them.
    """
    valid, lived = ~(log_likelihood <= LOG_ZERO), log_likelihood > birth
    n_live = live_counts(log_likelihood[lived], birth[lived])[: np.count_nonzero(lived & ~valid)]
    order = np.argsort(log_likelihood[valid], kind="stable")
    height, birth = log_likelihood[valid][order], birth[valid][order]
    if not len(height) or not (np.isfinite(height) & (birth <= height)).all():
        raise InputError(
            f"{source} has points that lie below their birth contours. Check the file."
        )
    return DeadPoints(
        height, np.where(birth <= LOG_ZERO, -np.inf, birth), float(np.sum(-1 / n_live))
    )


def take_points(draft: Draft, points: DeadPoints) -> None:
    """Record the dead points; they give the weights if the draft's rows are those points."""
    counts = live_counts(points.log_likelihood, points.birth)
    draft.record(dead_points=points, n_live=int(np.median(counts)))
    if draft.weights is None and (lnl := draft.log_likelihood) is not None:
        valid = np.flatnonzero(lnl > LOG_ZERO)
        draft.weights = np.zeros(len(lnl))
        draft.weights[valid[np.argsort(lnl[valid], kind="stable")]] = from_log_weights(
            log_weights(points.log_likelihood, points.birth)
        )
        draft.note("The weights are rebuilt from the birth contours.")
