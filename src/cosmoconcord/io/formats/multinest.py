"""MultiNest, whose suffixes join the root without a separator."""

import re
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io.draft import Draft, Options, from_log_weights
from cosmoconcord.io.nested_files import (
    dead_points,
    nested_draft,
    read_points,
    take_points,
    weighted_draft,
)
from cosmoconcord.io.table import Table, read_table
from cosmoconcord.io.text import NUMBER, beside, read_text


def read(root: Path, options: Options) -> Draft:
    dead, live = beside(root, "ev.dat"), beside(root, "phys_live.points")
    if weighted := beside(root, ".txt"):
        draft = weighted_draft(weighted, root, options, "multinest")
    elif table := _points(root):
        draft = nested_draft(table, table.columns[:-2], root, options, "multinest")
        draft.log_likelihood = table.columns[-2]
    elif dead and live:
        draft = _from_prior_masses(dead, live, root, options)
    elif equal := beside(root, "post_equal_weights.dat"):
        table = read_table([equal])
        draft = nested_draft(table, table.columns[:-1], root, options, "multinest")
        draft.log_likelihood = table.columns[-1]
        draft.record(sampling="independent")
    else:
        raise InputError(f"{root}: MultiNest's samples are missing. Copy its .txt file too.")
    take_run(draft, root)
    return draft


def take_run(draft: Draft, root: Path) -> None:
    """Record the dead points, and the evidence: that of importance sampling if there are two."""
    if table := _points(root):
        take_points(draft, dead_points(table.columns[-2], table.columns[-1], table.paths[0]))
        draft.add_files(*table.paths)
    stats = beside(root, "stats.dat")
    pattern = rf"Global (?:Log-)?Evidence\s*:\s*({NUMBER})\s*\+/-\s*({NUMBER})(?!\S)"
    if found := re.findall(pattern, read_text(stats) if stats else ""):
        draft.store_evidence(float(found[-1][0]), float(found[-1][1]))
        draft.add_files(stats)
        if len(found) > 1:
            plain = float(found[0][0])
            draft.note(f"ln Z is that of importance nested sampling; the plain one is {plain:.3f}.")


def _points(root: Path) -> Table | None:
    dead, live = beside(root, "dead-birth.txt"), beside(root, "phys_live-birth.txt")
    return read_points(dead, live, (2, 1)) if dead and live else None


def _from_prior_masses(dead_file: Path, live_file: Path, root: Path, options: Options) -> Draft:
    """Dead rows end in ln L, ln prior mass and mode; the live points share the volume left."""
    dead = read_table([dead_file])
    live = read_table([live_file])
    if len(dead.columns) < 4 or len(live.columns) != len(dead.columns) - 1:
        raise InputError(f"{live_file} does not match {dead_file.name}. Check the files.")
    n_live, log_mass = len(live.lines), dead.columns[-2]
    *parameters, log_likelihood = map(np.append, dead.columns[:-2], live.columns[:-1])
    draft = nested_draft(dead, parameters, root, options, "multinest")
    draft.add_files(live_file)
    draft.origin, draft.log_likelihood = None, log_likelihood
    draft.weights = from_log_weights(log_likelihood + np.pad(log_mass, (0, n_live), mode="edge"))
    draft.record(n_live=n_live)
    return draft
