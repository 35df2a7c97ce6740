"""emcee's HDF5 backend, and its samplers in memory."""

from pathlib import Path
from typing import Any

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.io.columns import draft_of_arrays
from cosmoconcord.io.draft import Draft, Options, label_of_file
from cosmoconcord.io.hdf5 import array, hdf5_file, members


def read(path: Path, options: Options) -> Draft:
    with hdf5_file(path) as file:
        runs = {name: g for name, g in members(file).items() if "iteration" in g.attrs}
        if "mcmc" not in runs and len(runs) != 1:
            raise InputError(
                f"{path} holds {listing(file) or 'nothing'}, which is not one run of emcee, ArviZ "
                "or bilby. Load the samples yourself and pass them to `as_chain`."
            )
        group = runs.get("mcmc") or next(iter(runs.values()))
        stored, n_steps = members(group), int(group.attrs["iteration"])
        if n_steps < 1:
            raise InputError(f"{path} holds no steps yet. Let the run go on.")
        chain, log_prob = (array(stored[key], path, n_steps) for key in ("chain", "log_prob"))
        blobs = array(stored["blobs"], path, n_steps) if "blobs" in stored else None
        n_planned = len(stored["chain"])
    draft = draft_of_walkers(chain, log_prob, blobs, options, str(path))
    draft.label = label_of_file(path)
    draft.add_files(path)
    if n_planned > n_steps:
        draft.note(f"The run stopped at step {n_steps} of {n_planned}; the rest is padding.")
    return draft


def draft_of_walkers(chain: Any, log_prob: Any, blobs: Any, options: Options, label: str) -> Draft:
    """From (steps, walkers, parameters). Only named blobs can tell ln L from the prior."""
    fields = getattr(getattr(blobs, "dtype", None), "names", None) or ()
    extras = {name: blobs[name].ravel() for name in fields if blobs[name].shape == log_prob.shape}
    arrays = {"samples": chain, "log_prob": log_prob.ravel(), **extras}
    draft = draft_of_arrays(arrays, options, label, "emcee")
    draft.derived = set(extras)
    draft.take_walkers(chain.shape[1])
    draft.record(notes=())
    if draft.log_likelihood is None:
        draft.note("ln L is unknown: name a blob log_likelihood or log_prior to store it.")
    return draft
