"""PolyChord: weighted samples, dead points with their birth contours, and the evidence."""

import math
import re
from dataclasses import replace
from pathlib import Path

from cosmoconcord.core.errors import InputError
from cosmoconcord.io.draft import Draft, Options
from cosmoconcord.io.nested_files import (
    dead_points,
    nested_draft,
    read_points,
    take_points,
    weighted_draft,
)
from cosmoconcord.io.table import Table
from cosmoconcord.io.text import NUMBER, beside, key_values, number, read_text


def read(root: Path, options: Options) -> Draft:
    if weighted := beside(root, ".txt"):
        draft = weighted_draft(weighted, root, options, "polychord")
    elif table := _points(root):
        draft = nested_draft(table, table.columns[:-2], root, options, "polychord")
        draft.log_likelihood = table.columns[-2]
    elif equal := beside(root, "_equal_weights.txt"):
        draft = weighted_draft(equal, root, options, "polychord")
        draft.record(sampling="independent")
    else:
        raise InputError(
            f"{root}: PolyChord's samples are missing. Copy its .txt or _dead-birth.txt file too."
        )
    take_run(draft, root)
    if share := log_valid_share(root):
        draft.note(
            f"The likelihood is zero in {-math.expm1(share):.1%} of the prior. ln Z is "
            f"PolyChord's own, for the rest; add {share:.3f} for the whole prior."
        )
    return draft


def take_run(
    draft: Draft, root: Path, log_volume: float = 0.0, *, is_true_likelihood: bool = True
) -> None:
    """Record the dead points and the evidence, to which `log_volume` is added."""
    if table := _points(root):
        points = dead_points(table.columns[-2], table.columns[-1], table.paths[0])
        points = replace(points, log_volume=log_volume, is_true_likelihood=is_true_likelihood)
        take_points(draft, points)
        draft.add_files(*table.paths)
    stats = beside(root, ".stats")
    text = read_text(stats) if stats else ""
    if found := re.search(rf"log\(Z\)\s*=\s*({NUMBER})\s*\+/-\s*({NUMBER})(?!\S)", text):
        draft.store_evidence(float(found[1]) + log_volume, float(found[2]))
        draft.add_files(stats)
    if re.search(r"^\s*nlive:\s*[1-9]", text, re.MULTILINE):
        draft.caution("the run has not finished: it still has live points.")


def log_valid_share(root: Path) -> float:
    """ln of the share of prior draws that had a likelihood."""
    counts = key_values(beside(root, ".prior_info"))
    valid, tried = (number(counts.get(key, "")) for key in ("nprior", "ndiscarded"))
    return math.log(valid / tried) if valid and tried and 0 < valid <= tried < math.inf else 0.0


def _points(root: Path) -> Table | None:
    dead = beside(root, "_dead-birth.txt")
    return read_points(dead, beside(root, "_phys_live-birth.txt")) if dead else None
