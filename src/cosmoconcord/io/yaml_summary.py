"""A published summary typed into a YAML file."""

from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.run import Run
from cosmoconcord.io import limits
from cosmoconcord.io.draft import label_of_file
from cosmoconcord.io.matrix import read_covmat
from cosmoconcord.io.names import same_unit_name
from cosmoconcord.io.summary import checked_measurement, common_gaussian, parse_measurement
from cosmoconcord.io.text import number, numbers_in
from cosmoconcord.io.yaml_file import mapping, read_yaml
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import correlation

_KEYS = ("parameters", "correlations", "covmat", "label", "likelihoods", "reference")
_SYNONYMS = {"params": "parameters", "correlation": "correlations", "name": "label"}
_ERROR_KEYS = ("error", "std", "sigma", "sd")


def read_yaml_summary(path: Path) -> Gaussian:
    """Means with errors and correlations, or with a .covmat file."""
    content = mapping(read_yaml(path))
    blocks = {_SYNONYMS.get(key.lower(), key.lower()): value for key, value in content.items()}
    if not (entries := mapping(blocks.get("parameters"))):
        raise InputError(
            f"{path} has no block `parameters`. Write `parameters:`, and below it indented lines "
            "such as `H0: 73.04 +- 1.04`."
        )
    if len(blocks) < len(content) or not blocks.keys() <= set(_KEYS):
        raise InputError(
            f"{path} has the keys {listing(content)}. Use only {listing(_KEYS)}, each once."
        )
    limits.check_shape(1, len(entries), path)
    found = {name: _measurement(entry, f"{path}: {name}") for name, entry in entries.items()}
    names, files = list(found), [path]
    if blocks.get("covmat") and blocks.get("correlations"):
        raise InputError(f"{path} gives both correlations and a covmat. Keep one.")
    if blocks.get("covmat"):
        files.append(path.parent / str(blocks["covmat"]))
        widths, matrix = _from_covmat(files[-1], names)
    elif lacking := [name for name, (_, error) in found.items() if error is None]:
        raise InputError(
            f"{path}: {listing(lacking)} has no error. Write it as `73.04 +- 1.04`, or name a "
            "`covmat` file."
        )
    else:
        widths, matrix = np.ones(len(names)), _correlations(blocks.get("correlations"), names, path)
    errors = np.array([e or width for (_, e), width in zip(found.values(), widths, strict=True)])
    data = blocks.get("likelihoods") or []
    run = Run(
        format="yaml",
        files=tuple(map(str, files)),
        sampling="independent",
        notes=(f"Reference: {blocks['reference']}",) if blocks.get("reference") else (),
        likelihoods=tuple(map(str, data)) if isinstance(data, list) else (str(data),),
    )
    label = str(blocks.get("label") or label_of_file(path))
    means = {name: mean for name, (mean, _) in found.items()}
    return common_gaussian(means, matrix * np.outer(errors, errors), label, run)


def _measurement(entry: Any, source: str) -> tuple[float, float | None]:
    """`mean +- error`, `[mean, error]`, `{mean: …, error: …}`, or a mean alone."""
    if isinstance(entry, str) and number(entry) is None:
        return parse_measurement(entry, source)
    words = [entry] if isinstance(entry, str) else entry
    if isinstance(entry, dict):
        words = [entry[key] for key in ("mean", *_ERROR_KEYS) if key in entry]
        words = words if "mean" in entry and len(words) == len(entry) else []
    if len(words) not in (1, 2) or not all(isinstance(word, str) for word in words):
        raise InputError(f"{source} needs a `mean` and one `error`. Write it as `73.04 +- 1.04`.")
    mean, *error = numbers_in(words, source)
    checked_measurement(mean, error[0] if error else 1.0, source)
    return mean, error[0] if error else None


def _from_covmat(path: Path, names: list[str]) -> tuple[Floats, Floats]:
    listed, cov = read_covmat(path)
    if absent := [name for name in names if same_unit_name(name) not in listed]:
        raise InputError(f"{path} has no {listing(absent)}. Choose from {listing(listed, 40)}.")
    index = [listed.index(same_unit_name(name)) for name in names]
    block = cov[np.ix_(index, index)]
    if not (np.diag(block) > 0).all():
        raise InputError(f"{path} is singular: a variance is not positive. Correct it.")
    return np.sqrt(np.diag(block)), correlation(block)


def _correlations(block: Any, names: list[str], path: Path) -> Floats:
    """From `a, b: value` lines, `[a, b, value]` rows, or the whole matrix."""
    source = f"{path}: correlations"
    if isinstance(block, dict):
        block = [[*pair.replace(",", " ").split(), value] for pair, value in block.items()]
    rows = block or []
    if not all(
        isinstance(row, list) and row and all(isinstance(w, str) for w in row) for row in rows
    ):
        raise InputError(f"{source} cannot be read. Write lines such as `H0, omegam: -0.9`.")
    if rows and number(rows[0][0]) is not None:
        values = [numbers_in(row, source) for row in rows]
        is_square = {len(row) for row in values} == {len(values)} == {len(names)}
        if not is_square or not (np.diag(values) == 1).all():
            raise InputError(
                f"{source} must be {len(names)} by {len(names)}, with ones on the diagonal. "
                "Give the full matrix, in the order of the parameters."
            )
        return np.array(values)
    matrix, given = np.eye(len(names)), dict[frozenset[str], float]()
    for *pair, word in rows:
        if len(pair) != 2 or len(set(pair) & set(names)) != 2:
            raise InputError(
                f"{source}: {listing(pair)} is not a pair of {listing(names)}. Correct it."
            )
        (value,) = numbers_in([word], source)
        if not -1 < value < 1 or given.setdefault(frozenset(pair), value) != value:
            raise InputError(f"{source}: give {listing(pair)} one value, between −1 and 1.")
        i, j = map(names.index, pair)
        matrix[i, j] = matrix[j, i] = value
    return matrix
