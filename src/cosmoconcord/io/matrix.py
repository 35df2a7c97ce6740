"""Matrices in text files: covariances, and cross-covariances between two estimates."""

import os
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io.names import same_unit_name
from cosmoconcord.io.text import number, numbers_in, read_text
from cosmoconcord.numerics.arrays import Floats


def read_matrix(path: str | os.PathLike[str]) -> tuple[tuple[str, ...] | None, Floats]:
    """A square matrix, and the names in the line above it if there are any.

    Spellings become common names where that changes no unit.
    """
    header: list[str] = []
    rows: list[list[float]] = []
    for index, line in enumerate(read_text(Path(path)).splitlines()):
        words = line.replace(",", " ").lstrip("# ").split()
        is_comment = line.lstrip().startswith("#")
        if words and not rows and (is_comment or all(number(word) is None for word in words)):
            header = words
        elif words and not is_comment:
            place = f"{path}, line {index + 1}"
            rows.append(numbers_in(words, place))
            if len(rows[-1]) != len(rows[0]) or not np.isfinite(rows[-1]).all():
                raise InputError(f"{place}: expected {len(rows[0])} finite numbers. Correct it.")
    if not rows or len(rows) != len(rows[0]):
        raise InputError(
            f"{path} has {len(rows)} rows of {len(rows[0]) if rows else 0} numbers. "
            "Give the full square matrix."
        )
    names = [same_unit_name(word) for word in header]
    if len(set(names)) < len(names):
        names = header
    return tuple(names) if len(set(names)) == len(rows) == len(names) else None, np.array(rows)


def read_covmat(path: str | os.PathLike[str]) -> tuple[tuple[str, ...], Floats]:
    """The names and matrix of a .covmat file."""
    names, matrix = read_matrix(path)
    if names is None:
        raise InputError(
            f"{path} does not name its {len(matrix)} parameters. "
            "Begin it with `#` and one name for each column."
        )
    return names, matrix
