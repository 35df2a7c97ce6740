"""ArviZ's groups of (chain, draw, ...) variables, in a netCDF file or in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import Run
from cosmoconcord.io import limits
from cosmoconcord.io.draft import Draft, Options, label_of_file
from cosmoconcord.io.hdf5 import array, hdf5_file, members

GROUPS = ("posterior", "log_likelihood", "log_prior", "sample_stats")


def read(path: Path, options: Options) -> Draft:
    with hdf5_file(path) as file:
        groups = {
            name: {key: array(v, path) for key, v in members(group).items() if v.ndim >= 2}
            for name, group in members(file).items()
            if name in GROUPS
        }
        library = str(file["posterior"].attrs.get("inference_library", ""))
    draft = draft_of_groups(groups, library, str(path))
    draft.label = label_of_file(path)
    draft.add_files(path)
    return draft


def draft_of_groups(groups: Mapping[str, Mapping[str, Any]], library: str, label: str) -> Draft:
    """Each element of a variable is one column, such as theta[2]."""
    variables = {n: v for n, v in groups.get("posterior", {}).items() if v.dtype.kind in "fiub"}
    shapes = {values.shape[:2] for values in variables.values()}
    if len(shapes) != 1 or not all(values.size for values in variables.values()):
        raise InputError(f"{label} has no posterior of shape (chain, draw). Check its groups.")
    ((n_chains, n_draws),) = shapes
    n_rows = n_chains * n_draws
    limits.check_shape(n_rows, sum(v.size for v in variables.values()) // n_rows, label)
    columns = {
        name + (str(list(index)).replace(" ", "") if index else ""): np.ravel(
            values[:, :, *index]
        ).astype(float)
        for name, values in variables.items()
        for index in np.ndindex(values.shape[2:])
    }

    def totals(group: str) -> dict[str, Any]:
        terms = {n: v for n, v in groups.get(group, {}).items() if v.shape[:2] in shapes}
        return {n: v.reshape(n_rows, -1).sum(axis=1, dtype=float) for n, v in terms.items()}

    draft = Draft(label=label, columns=columns, run=Run(format="arviz"))
    draft.chain_ids = np.repeat(np.arange(n_chains), n_draws)
    draft.log_posterior = totals("sample_stats").get("lp")
    if (terms := totals("log_likelihood")) and "emcee" in library and "log_likelihood" not in terms:
        draft.note("ln L is unknown: emcee's blobs are stored as ln L whatever they are.")
    elif terms:
        terms = {"log_likelihood": terms["log_likelihood"]} if "emcee" in library else terms
        draft.log_likelihood = np.sum(list(terms.values()), axis=0)
        draft.chi2 = {name: -2 * term for name, term in terms.items()}
    if terms := totals("log_prior"):
        draft.log_prior = np.sum(list(terms.values()), axis=0)
    return draft
