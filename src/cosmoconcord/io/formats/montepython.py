"""MontePython: a folder with log.param, and chains of weight, −ln L and scaled parameters."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.run import BestFit
from cosmoconcord.io.common import rescaled
from cosmoconcord.io.draft import Draft, Options, draft_of, label_of, named
from cosmoconcord.io.formats import multinest, polychord
from cosmoconcord.io.table import Table, read_table
from cosmoconcord.io.text import beside, matching, number, plain_name, read_text

_QUOTED = r"""['"]([^'"\n]+)['"]"""
_PARAMETER = re.compile(rf"^ *data\.parameters\[{_QUOTED}\]\s*=\s*\[([^\]]*)\]", re.MULTILINE)
_ARGUMENT = re.compile(rf"^ *data\.cosmo_arguments\[{_QUOTED}\]\s*=\s*(\S+)", re.MULTILINE)
_EXPERIMENTS = re.compile(r"^ *data\.experiments\s*=\s*\[([^\]]*)\]", re.MULTILINE)


@dataclass(frozen=True)
class _Parameter:
    """One entry of log.param. Physical values are `scale` times these."""

    start: float
    prior: ParameterPrior
    scale: float
    role: str
    is_varied: bool


def read(folder: Path, options: Options) -> Draft:
    log = beside(folder / "log", ".param")
    if not log:
        raise InputError(
            f"{folder} has no log.param, which gives MontePython's names and scale factors. "
            "Copy it beside the chains."
        )
    text = re.sub(r"#.*", "", read_text(log))
    converted = matching(folder, r".*__accepted\.txt")[:1]
    chains = [] if converted else _markov_chains(folder)
    parameters = {
        name: _parameter(entry, f"{log}: {name}", is_nested=not chains)
        for name, entry in _PARAMETER.findall(text)
    }
    if converted or chains:
        table = read_table(converted or chains)
        columns = named(_column_names(parameters), table.columns[2:], log)
        draft = draft_of(table, columns, folder, "montepython")
        draft.weights, draft.log_likelihood = table.columns[0], -table.columns[1]
        if chains:
            _drop_restarted(draft, table)
            if options.burn_in == "auto":
                _drop_adaptation(draft, table)
        else:
            _take_nested_run(draft, folder)
    else:
        draft = _raw_nested_run(folder, parameters)
    draft.add_files(log)
    _take_parameters(draft, parameters, text)
    _take_best_fit(draft, folder)
    experiments = _EXPERIMENTS.findall(text)
    draft.record(likelihoods=tuple(re.findall(_QUOTED, "".join(experiments[-1:]))))
    return draft


def _markov_chains(folder: Path) -> list[Path]:
    """As MontePython names them, or else as they are renamed for GetDist."""
    own = matching(folder, r".*__\d+\.txt")
    return own if own or _raw_root(folder) else matching(folder, r".*[_.]\d+\.txt")


def _parameter(entry: str, source: str, *, is_nested: bool) -> _Parameter:
    """[start, min, max, step, scale, role], read as text because the file is Python."""
    words = [word.strip().strip("'\"") for word in entry.split(",")]
    if len(words) < 6:
        raise InputError(f"{source} needs [start, min, max, step, scale, role]. Correct it.")
    start, step, scale = (_arithmetic(words[index], source) for index in (0, 3, 4))
    if scale == 0 or not math.isfinite(scale):
        raise InputError(f"{source} has the scale {scale:g}. Correct it.")
    low, high = (
        open_end if word in ("None", "-1") else _arithmetic(word, source)
        for word, open_end in zip(words[1:3], (-math.inf, math.inf), strict=True)
    )
    if low == high == -1:
        low, high = -math.inf, math.inf
    prior = ParameterPrior("uniform", low, high)
    if is_nested and words[6:7] == ["gaussian"] and len(words) > 8:
        # Its MCMC ignores a Gaussian, and its nested samplers ignore a Gaussian's bounds.
        mean, width = (_arithmetic(word, source) for word in words[7:9])
        prior = ParameterPrior("gaussian" if width > 0 else "other", loc=mean, scale=width)
    return _Parameter(start, prior, scale, words[5], step != 0 and not words[5].startswith("deriv"))


def _arithmetic(word: str, source: str) -> float:
    """A number, or a product or quotient of numbers."""
    value = 1.0
    for operator, text in re.findall(r"([*/])([^*/]*)", f"*{word}"):
        factor = number(text)
        if factor is None or (operator == "/" and factor == 0):
            raise InputError(
                f"{source} holds {word[:40]!r}, and code in log.param is never run. "
                "Write the number."
            )
        value = value * factor if operator == "*" else value / factor
    return value


def _column_names(parameters: dict[str, _Parameter]) -> list[str]:
    varied = [name for name, parameter in parameters.items() if parameter.is_varied]
    roles = ("derived", "derived_lkl")
    return varied + [name for role in roles for name, p in parameters.items() if p.role == role]


def _take_parameters(draft: Draft, parameters: dict[str, _Parameter], text: str) -> None:
    draft.dialect = "class"
    arguments = {name: number(value) for name, value in _ARGUMENT.findall(text)}
    fixed = {name: value for name, value in arguments.items() if value is not None}
    for name, parameter in parameters.items():
        if name not in draft.columns:
            fixed[name] = parameter.start * parameter.scale
            continue
        if parameter.scale != 1 and parameter.role != "derived_lkl":
            draft.columns[name] *= parameter.scale
            draft.note(f"The column {name} is multiplied by its scale, {parameter.scale:g}.")
        if parameter.is_varied:
            draft.priors[name] = rescaled(parameter.prior, parameter.scale)
    draft.derived = set(draft.columns) - set(draft.priors)
    if not any(re.search("ncdm|M_tot", name) for name in (*arguments, *parameters)):
        fixed["mnu"] = 0.0  # CLASS's default
    elif fixed.get("N_ncdm") == 1 and "m_ncdm" in fixed:
        fixed["mnu"] = fixed["m_ncdm"] * fixed.get("deg_ncdm", 1)
    draft.record(fixed=fixed)


def _drop_restarted(draft: Draft, table: Table) -> None:
    """A restart begins with a copy of the old chain, which stays if the run is killed."""
    edges = np.searchsorted(table.file_ids, np.arange(len(table.paths) + 1))
    spans = sorted(zip(np.diff(edges), edges, table.paths, strict=False), key=lambda s: s[:2])
    for index, (length, start, path) in enumerate(spans):
        for _, other, longer in spans[index + 1 :]:
            old, new = slice(start, start + length), slice(other, other + length)
            if all(np.array_equal(column[old], column[new]) for column in table.columns):
                draft.drop(old, f"copied into {longer.name} on a restart", path.name)


def _drop_adaptation(draft: Draft, table: Table) -> None:
    """Steps before the last change of the proposal. Its count resets, so its place is used."""
    for index, (path, comments) in enumerate(zip(table.paths, table.comments, strict=True)):
        last = max((line for line, text in comments if "update proposal" in text), default=0)
        own = table.file_ids == index
        early = own & (table.lines < last)
        if early.sum() <= 0.9 * own.sum():
            draft.drop(early, "burn-in, before the last update of the proposal", path.name)
        else:
            draft.note(f"{path.name} adapts its proposal to the end; those steps are kept.")


def _raw_root(folder: Path) -> Path | None:
    stats = matching(folder / "NS", r".*stats\.dat") + matching(folder / "PC", r".*\.stats")
    roots = (p.with_name(re.sub(r"stats\.dat$|\.stats$", "", plain_name(p))) for p in stats)
    return next(roots, None)


def _take_nested_run(draft: Draft, folder: Path) -> None:
    draft.record(sampling="nested")
    if root := _raw_root(folder):
        (multinest if root.parent.name == "NS" else polychord).take_run(draft, root)


def _raw_nested_run(folder: Path, parameters: dict[str, _Parameter]) -> Draft:
    """The sampler's own files, whose order of columns is in their .paramnames."""
    root = _raw_root(folder)
    if not root:
        raise InputError(f"{folder} holds log.param but no chain. Check that the run wrote one.")
    draft = (multinest.read if root.parent.name == "NS" else polychord.read)(root, Options())
    spelled = {name.replace("*", ""): name for name in _column_names(parameters)}
    draft.columns = {spelled.get(name, name): column for name, column in draft.columns.items()}
    if draft.columns.keys() != set(spelled.values()):
        raise InputError(
            f"{root.parent} has no .paramnames file that matches log.param. "
            "Convert the run with `montepython info`."
        )
    draft.label = label_of(folder)
    draft.record(format="montepython", latex={})
    return draft


def _take_best_fit(draft: Draft, folder: Path) -> None:
    """A .bestfit file has physical values, and no likelihood."""
    for path in matching(folder, r".*\.bestfit")[:1]:
        header, _, body = read_text(path).strip().partition("\n")
        names = header.lstrip("#").replace(",", " ").split()
        point = zip(names, map(number, body.split()), strict=False)
        finite = {name: v for name, v in point if v is not None and math.isfinite(v)}
        if names and len(finite) == len(names):
            draft.add_files(path)
            draft.record(best_fit=BestFit(finite, None))
