"""UltraNest's output folder."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import Run
from cosmoconcord.io.blocks import Layout
from cosmoconcord.io.draft import Draft, Options, default_names, draft_of, label_of, named
from cosmoconcord.io.hdf5 import array, hdf5_file, members
from cosmoconcord.io.nested_files import dead_points, take_points
from cosmoconcord.io.table import read_table, shared_header
from cosmoconcord.io.text import beside, read_text, reporting_damage


def read(folder: Path, options: Options) -> Draft:
    info_file = beside(folder / "info" / "results", ".json")
    weighted = beside(folder / "chains" / "weighted_post", ".txt")
    points_file = beside(folder / "results" / "points", ".hdf5")
    info: dict[str, Any] = {}
    if info_file:
        with reporting_damage(info_file, "an UltraNest result"):
            info = _facts(json.loads(read_text(info_file)))
    points = _points(points_file) if points_file else None
    if weighted:
        header = shared_header([weighted])
        table = read_table([weighted], Layout(len(header), header_lines=1))
        columns = named(options.names_for(header[2:]), table.columns[2:], weighted)
        draft = draft_of(table, columns, folder, "ultranest")
        draft.weights, draft.log_likelihood = table.columns[:2]
    elif points is not None:
        names = options.names_for(info.get("names", [])) or default_names((len(points) - 3) // 2)
        columns = named(names, list(points[3:][-len(names) :]), points_file)
        draft = Draft(label=label_of(folder), columns=columns, run=Run(format="ultranest"))
        draft.log_likelihood = points[1]
    else:
        raise InputError(f"{folder} has no chains/weighted_post.txt. Copy the whole run's folder.")
    draft.add_files(info_file, points_file)
    draft.record(sampling="nested")
    n_sampled = info.get("n_sampled") or len(columns)
    draft.derived = set(list(columns)[n_sampled:])
    if points is not None:
        take_points(draft, dead_points(points[1], points[0], points_file))
    if info:
        draft.store_evidence(info["logz"], info["logzerr"])
    elif not weighted:
        draft.caution("the run has not finished: it has no info/results.json.")
    return draft


def _facts(results: dict[str, Any]) -> dict[str, Any]:
    return {
        "names": [str(name) for name in results["paramnames"]],
        "n_sampled": len(results.get("maximum_likelihood", {}).get("point_untransformed", ())),
        "logz": float(results["logz"]),
        "logzerr": float(results["logzerr"]),
    }


def _points(path: Path) -> Any:
    """Columns of birth, ln L, quality, the unit cube and the parameters, of accepted points."""
    with hdf5_file(path) as file:
        points = np.asarray(array(members(file)["points"], path), dtype=float)
        return points[points[:, 1] > points[:, 0]].T
