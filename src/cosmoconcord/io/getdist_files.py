"""The small files beside a GetDist chain, which other codes write too."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import BestFit
from cosmoconcord.io.text import number, numbers_in, read_text

_LIKELIHOOD_TYPES = ("CMB", "BAO", "SN")
_FIT_ROW = re.compile(r"\s*\d+\s+(\S+)\s+(\S+)")
_FIT_LIKELIHOOD = re.compile(r"\s*(\S+)\s+\S+\s+(?:\w+: )?(\S+)")


@dataclass
class ParamNames:
    """A .paramnames file."""

    names: list[str] = field(default_factory=list)
    derived: set[str] = field(default_factory=set)
    latex: dict[str, str] = field(default_factory=dict)


@dataclass
class Ranges:
    """A .ranges file."""

    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    fixed: dict[str, float] = field(default_factory=dict)
    periodic: set[str] = field(default_factory=set)


def read_paramnames(path: Path | None) -> ParamNames:
    """Lines of name, with `*` if derived, and label."""
    found = ParamNames()
    for line in read_text(path).splitlines() if path else []:
        if words := line.partition("#")[0].split(maxsplit=1):
            name = words[0].removesuffix("*")
            found.names.append(name)
            found.latex[name] = "".join(words[1:]).strip().strip("$").replace("!", "\\")
            if name != words[0]:
                found.derived.add(name)
    return found


def read_ranges(path: Path | None) -> Ranges:
    """Lines of name, low and high, where `N` is an open end."""
    found = Ranges()
    for index, line in enumerate(read_text(path).splitlines() if path else []):
        if not (words := line.partition("#")[0].split()):
            continue
        place = f"{path}, line {index + 1}"
        ends = [
            o if w in ("N", "None") else w for w, o in zip(words[1:], ("-inf", "inf"), strict=False)
        ]
        values = numbers_in(ends, place)
        if len(values) < 2 or not values[0] <= values[1]:
            raise InputError(f"{place}: expected a name, a lower and an upper bound. Correct it.")
        if values[0] == values[1]:
            found.fixed[words[0]] = values[0]
        else:
            found.bounds[words[0]] = (values[0], values[1])
        if words[3:4] and words[3].lower() in ("periodic", "t", "true"):
            found.periodic.add(words[0])
    return found


def read_minimum(
    path: Path | None,
    maximizes: Literal["posterior", "likelihood"] = "posterior",
    cobaya_likelihoods: Collection[str] = (),
) -> tuple[BestFit | None, tuple[str, ...]]:
    """A .minimum file's best fit, and the likelihoods in its last table.

    Its head includes the prior, so ln L comes from the χ² terms or from that table.
    """
    text = read_text(path) if path else ""
    top, _, table = re.sub(r"-log\(Like\)\s+chi-sq\s+data", "\0", text).partition("\0")
    rows = [(m[2], number(m[1])) for line in top.splitlines() if (m := _FIT_ROW.match(line))]
    point = {name: value for name, value in rows if value is not None and math.isfinite(value)}
    terms = [(m[2], number(m[1])) for x in table.splitlines() if (m := _FIT_LIKELIHOOD.match(x))]
    total = re.search(r"-log\(Like\)\s*=\s*(\S+)", top)
    minus_log_posterior = number(total[1]) if total else None
    log_likelihood = None
    if cobaya_likelihoods and all(f"chi2__{name}" in point for name in cobaya_likelihoods):
        log_likelihood = -sum(point[f"chi2__{name}"] for name in cobaya_likelihoods) / 2
    elif "chi2_prior" in point and minus_log_posterior is not None:
        log_likelihood = point["chi2_prior"] / 2 - minus_log_posterior
    elif terms:
        log_likelihood = -sum(math.nan if value is None else value for _, value in terms)
    if log_likelihood is not None and not math.isfinite(log_likelihood):
        log_likelihood = None
    parameters = {name: value for name, value in point.items() if not name.startswith("chi2")}
    fit = BestFit(parameters, log_likelihood, maximizes) if parameters else None
    return fit, tuple(name for name, _ in terms)


def likelihood_tags(names: list[str]) -> list[str]:
    """CosmoMC's likelihoods: the χ² columns before `chi2_prior`. Those after it are subtotals."""
    tags = [name.removeprefix("chi2_") for name in names if name.startswith("chi2_")]
    if "prior" in tags:
        return tags[: tags.index("prior")]
    return [tag for tag in tags if tag.lstrip("_") not in _LIKELIHOOD_TYPES] or tags
