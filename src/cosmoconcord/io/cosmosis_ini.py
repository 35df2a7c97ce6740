"""The priors and likelihoods in the ini files that CosmoSIS copies into its output."""

import math
import re
from pathlib import PurePosixPath

from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.io.draft import Draft
from cosmoconcord.io.text import number

Ini = dict[str, dict[str, str]]

_DATA_OPTION = re.compile(r"data_?file|data_filename|(data|lensing)_\d+")
_DATA_SETS = ("data_sets", "desi_data_sets")
_GENERIC_STEMS = {"data", "hubble_diagram", "lcparam_full", "datavector", "data_vector", "mean"}


def embedded_ini(comments: list[str], name: str) -> Ini:
    """{section: {key: value}} of the first such file in the header."""
    start, end = f"## START_OF_{name}_INI", f"## END_OF_{name}_INI"
    if start not in comments or end not in comments:
        return {}
    ini: Ini = {}
    section: dict[str, str] = {}
    key = ""
    for comment in comments[comments.index(start) + 1 : comments.index(end)]:
        line = re.sub(r"(^|\s)[;#].*", "", comment[2:]).strip()
        if line.startswith("[") and line.endswith("]"):
            section = ini.setdefault(line[1:-1].lower(), {})
        elif "=" in line:
            key, _, value = (part.strip() for part in line.partition("="))
            section[key := key.lower()] = value
        elif line and key in section:
            section[key] += f" {line}"
    return ini


def take_values(draft: Draft, values: Ini, priors: Ini) -> None:
    """One number is a fixed value; two or three give the range, to which any prior is cut."""
    fixed, missing = {}, []
    for section, entries in values.items():
        for key, text in entries.items():
            name, found = f"{section}--{key}", _numbers(text.split())
            if len(found) == 1 or (found and found[0] == found[-1]):
                fixed[name] = found[0]
            elif found and found[0] < found[-1]:
                words = priors.get(section, {}).get(key, "").split()
                draft.priors[name] = _prior(words, found[0], found[-1])
                if name not in draft.columns:
                    missing.append(name)
    draft.record(fixed=fixed, missing_sampled=tuple(missing))


def _numbers(words: list[str]) -> list[float]:
    found = [
        value for word in words if (value := number(word)) is not None and math.isfinite(value)
    ]
    return found if len(found) == len(words) else []


def _prior(words: list[str], low: float, high: float) -> ParameterPrior:
    if not words:
        return ParameterPrior("uniform", low, high)
    match words[0].lower()[:3], _numbers(words[1:]):
        case "uni", [a, b] if max(low, a) < min(high, b):
            return ParameterPrior("uniform", max(low, a), min(high, b))
        case "gau" | "nor", [mean, width] if width > 0:
            return ParameterPrior("gaussian", low, high, mean, width)
        case "exp", [scale] if scale > 0 and high > 0:
            return ParameterPrior("exponential", max(low, 0.0), high, scale=scale)
        case "one", [a, b] if 0 < max(low, a) < min(high, b):
            return ParameterPrior("log-uniform", max(low, a), min(high, b))
    return ParameterPrior("other", low, high)


def take_pipeline(draft: Draft, ini: Ini) -> None:
    """Tell the pipeline's likelihoods from its theory modules and its cuts on the prior."""
    pipeline = ini.get("pipeline", {})
    listed = pipeline.get("likelihoods", "").lower().split()
    likelihoods, cuts = [], []
    for module in pipeline.get("modules", "").lower().split():
        options = ini.get(module, {})
        file = PurePosixPath(_expanded(options.get("file", module), ini))
        if file.stem == "w0wa_sum_prior":
            cuts.append("w + wa < 0")
        elif "prior" in file.stem.lower() or file.parent.name.startswith("exclude"):
            cuts.append(f"pipeline module {file.stem}")
        elif module in listed or _is_likelihood(file, options):
            likelihoods += _data_of(file, {k: _expanded(v, ini) for k, v in options.items()})
    draft.extra_priors = tuple(cuts)
    draft.record(likelihoods=tuple(dict.fromkeys(likelihoods)))


def _is_likelihood(file: PurePosixPath, options: dict[str, str]) -> bool:
    is_named = "likelihood" in file.parts or "like" in file.stem.lower()
    return is_named or any(re.match("cov|like_name|likelihood_only", key) for key in options)


def _expanded(value: str, ini: Ini) -> str:
    defaults = ini.get("default", {})
    return re.sub(r"%\((\w+)\)s", lambda match: defaults.get(match[1].lower(), match[0]), value)


def _data_of(file: PurePosixPath, options: dict[str, str]) -> list[str]:
    """Modules such as 2pt_like serve many data sets, so the data file names the likelihood."""
    paths = [
        PurePosixPath(value)
        for key, value in options.items()
        if _DATA_OPTION.fullmatch(key) and value
    ]
    names = [
        f"{p.parent.name}/{p.name}" if p.stem.lower() in _GENERIC_STEMS else p.name for p in paths
    ]
    if not names:
        measured = [f"{key}={options[key]}" for key in ("mean", "sigma", "mode") if key in options]
        names = [" ".join([file.stem, *measured])]
    parts = [part for key in _DATA_SETS for part in options.get(key, "").replace(",", " ").split()]
    return [f"{name}:{part}" for name in names for part in parts] or names
