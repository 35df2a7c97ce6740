"""Checking the weights of a run that Cobaya has post-processed against the original run.

Cobaya pairs old and new rows by position until it first writes them. Once a cut has removed a row,
each later one is thus weighted by the old posterior of another.
"""

import math
from pathlib import Path

import numpy as np

from cosmoconcord.io.draft import Draft, from_log_weights
from cosmoconcord.numerics.arrays import Floats

_ROUNDING = 0.05  # in ln of a weight


def check_weights(draft: Draft, original: Draft, sampled: list[str], thin: float) -> bool:
    """Rebuild the weights if they are wrong. False if the rows are not the original's.

    The original is as written, so at its own temperature.
    """
    assert draft.log_posterior is not None
    assert original.log_posterior is not None
    assert draft.weights is not None
    names = [name for name in sampled if name in original.columns]
    points, first, same, counts = np.unique(
        _fingerprints(original, names), return_index=True, return_inverse=True, return_counts=True
    )
    wanted = _fingerprints(draft, names)
    at = np.searchsorted(points, wanted).clip(max=len(points) - 1)
    if not names or (points[at] != wanted).any():
        return False
    old = (np.bincount(same, original.weights) / counts)[at]
    if thin > 1:  # a row that thinning keeps has this weight on average, within a factor of 2
        old = np.maximum(old, thin)
    log_weights = np.log(old) + draft.log_posterior - original.log_posterior[first[at]]
    misses = (np.log(draft.weights) - log_weights)[(counts[at] == 1) & (draft.weights > 1e-300)]
    if len(misses) and np.ptp(misses) > _ROUNDING + math.log(4) * (thin > 1):
        draft.weights = from_log_weights(log_weights)
        draft.add_files(*map(Path, original.run.files))
        draft.note(
            f"The weights are rebuilt from {original.label}: Cobaya gives them to the wrong rows "
            "when its post-processing removes some."
        )
    draft.record(cautions=(*draft.run.cautions, *original.run.cautions))
    return True


def _fingerprints(draft: Draft, names: list[str]) -> Floats:
    """One number for each row, which only rows at the same point share."""
    terms = (np.frexp(draft.columns[name])[0] * math.sqrt(2 + i) for i, name in enumerate(names))
    return sum(terms, np.zeros(len(draft)))
