"""Which run a path means, and which code wrote it."""

import re
from pathlib import Path

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.io.text import beside, head, matching, plain_name

CHAIN_FORMATS = (
    "getdist", "cobaya", "cosmosis", "montepython", "polychord", "multinest", "ultranest",
    "emcee", "bilby", "arviz", "table",
)  # fmt: skip
SUMMARY_FORMATS = ("yaml", "margestats")

_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".parquet", ".pq", ".npz", ".npy"], "table"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".nc"], "hdf5"),
    **dict.fromkeys([".yaml", ".yml"], "yaml"),
    **dict.fromkeys([".pkl", ".pickle", ".save"], "pickle"),
    ".json": "bilby",
}
_POLYCHORD = ("_dead-birth.txt", ".stats", "_equal_weights.txt", "_dead.txt", ".prior_info")
_MULTINEST = ("stats.dat", "ev.dat", "post_equal_weights.dat", "phys_live.points")
_ULTRANEST = ("/info/results.json", "/chains/weighted_post.txt", "/results/points.hdf5")
_LOG_PARAM = "/log.param"
_COMPANION = re.compile(
    r"\.(?:(?:minimize\.)?(?:updated|input)\.(?:yaml|dill_pickle)|properties\.ini"
    r"|(?:minimum|bestfit)(?:\.txt)?|paramnames|ranges|inputparams|covmat|corr|converge|likestats"
    r"|margestats|checkpoint|progress|logZ|stats|prior_info|resume)$"
    r"|_(?:dead-birth|phys_live-birth)\.txt$|(?:dead-birth|phys_live-birth)\.txt$"
    r"|(?:stats|ev|post_equal_weights|post_separate|resume)\.dat$|(?:phys_)?live\.points$"
    r"|(?<!post)_equal_weights\.txt$"
)
_NESTED_OUTPUT = re.compile(r"(?:_(?:dead|phys_live|prior)|summary)\.txt$")
_NUMBERED = re.compile(r"(?:\.\d+|_\d{1,3})\.txt$")
_MONTEPYTHON = re.compile(r"__\d+\.txt$|__accepted\.txt$")


def locate(path: Path, format: str | None = None) -> tuple[str, Path]:
    """The format of a run, and its root, folder or only file."""
    if format not in (None, *CHAIN_FORMATS, *SUMMARY_FORMATS):
        raise InputError(f"There is no format {format!r}. Choose from {listing(CHAIN_FORMATS)}.")
    found, where = _run_at(path)
    if found == "pickle":
        raise InputError(
            f"{where} is a pickle, and loading one can run code. If you trust it, load it "
            "yourself and pass the object to `as_chain`."
        )
    if format in (None, found):
        return found, where
    if format == "montepython":
        return format, path if path.is_dir() else path.parent
    takes_root = format in ("getdist", "cobaya", "polychord", "multinest")
    if path.is_file():
        return format, path.with_name(_root_names(path)[-1]) if takes_root else path
    return format, where


def chain_files(root: Path) -> list[Path]:
    """root_N.txt or root.N.txt, whatever the numbers, or else root.txt."""
    name = re.escape(root.name)
    numbered = matching(root.parent, rf"{name}\.\d+\.txt") or [
        path
        for path in matching(root.parent, rf"{name}_\d{{1,3}}\.txt")
        if not beside(path.with_name(plain_name(path)[:-4]), ".paramnames")  # a run of its own
    ]
    return numbered or matching(root.parent, rf"{name}\.txt|{name}")


def required_chain_files(root: Path) -> list[Path]:
    """The `chain_files`, of which there must be one."""
    if files := chain_files(root):
        return files
    raise _without_samples(root)


def _run_at(path: Path) -> tuple[str, Path]:
    if path.is_file():
        return _run_of_file(path)
    if run := _run_of_root(path) if path.name else None:
        return run
    if path.is_dir():
        return _run_in_folder(path)
    if file := beside(path, "", "_result.json", *_BY_SUFFIX):
        return _run_of_file(file)
    stem = path.name.rstrip("._")  # where a shell's completion stops
    if stem and (run := _run_of_root(path.with_name(stem))):
        return run
    if beside(path, ".covmat", ".paramnames", ".updated.yaml"):
        raise _without_samples(path)
    nearby = sorted({where.name for _, where in _runs_in(path.parent)})
    raise InputError(
        f"{path}: no such file, folder or chain root. Check the path"
        + (f"; {path.parent} holds {listing(nearby)}." if nearby else ".")
    )


def _without_samples(path: Path) -> InputError:
    return InputError(
        f"{path}: the run has no file of samples beside it. Copy its .txt files too, or give its "
        "means and this covariance in a YAML summary."
    )


def _run_of_file(path: Path) -> tuple[str, Path]:
    name = plain_name(path)
    folder, above = path.parent, path.absolute().parent.parent
    inside = path.absolute().parent.name
    if inside in ("info", "chains", "results", "extra") and beside(above, *_ULTRANEST):
        return "ultranest", above
    if inside in ("NS", "PC") and beside(above, _LOG_PARAM):
        return "montepython", above
    if name.endswith(".margestats"):
        return "margestats", path.with_name(name.removesuffix(".margestats"))
    is_companion = bool(_COMPANION.search(name))
    format = None if is_companion else _BY_SUFFIX.get(Path(name).suffix.lower())
    if format:
        return _hdf5_format(path) if format == "hdf5" else format, path
    if _MONTEPYTHON.search(name) and not beside(folder / _root_names(path)[0], ".paramnames"):
        return "montepython", folder
    if beside(folder, _LOG_PARAM) and (_MONTEPYTHON.search(name) or not name.endswith(".txt")):
        return "montepython", folder
    if not is_companion and path.stat().st_size and _text_format(path) == "cosmosis":
        return "cosmosis", path
    for root_name in _root_names(path):
        run = _run_of_root(folder / root_name) if root_name else None
        if run and run[0] == "getdist" and name == f"{root_name}.txt":
            _check_is_the_run(path, run[1])
        if run and (run[0] not in ("table", "cosmosis") or is_companion):
            return run
    if is_companion and not name.endswith(".dat"):
        raise _without_samples(path)
    return _text_format(path), path


def _check_is_the_run(path: Path, root: Path) -> None:
    """Numbered chains take precedence over root.txt, which may be their concatenation."""
    first = chain_files(root)[0]
    if plain_name(first) != plain_name(path):
        raise InputError(
            f"{path} shares its root with {first.name}. Give {root} for the numbered chains, or "
            "move this file, with a copy of its .paramnames, to a folder of its own."
        )


def _root_names(path: Path) -> list[str]:
    """The roots to which a file may belong, the likeliest first."""
    name = plain_name(path)
    if _COMPANION.search(name):
        return [_COMPANION.sub("", name)]
    whole = name.removesuffix(".txt")
    if beside(path.with_name(whole), ".paramnames"):
        return [whole]
    nested = _NESTED_OUTPUT.sub("", name)
    if nested != name and beside(path.parent / nested, *_POLYCHORD, *_MULTINEST):
        return [nested]
    return [_NUMBERED.sub("", name).removesuffix(".txt")]


def _run_of_root(root: Path) -> tuple[str, Path] | None:
    if beside(root.parent, _LOG_PARAM) and matching(
        root.parent, rf"{re.escape(root.name)}_?_\w+\.txt"
    ):
        return "montepython", root.parent
    for joined in (root, Path(f"{root}_"), Path(f"{root}-")):
        if beside(joined, *_MULTINEST):
            return "multinest", joined
    if beside(root, *_POLYCHORD):
        owner = root.absolute().parent.parent / root.name  # Cobaya keeps raw output in a subfolder
        return ("cobaya", owner) if beside(owner, ".logZ") else ("polychord", root)
    if beside(root, "dead-birth.txt"):
        return "multinest", root
    files = chain_files(root)
    if not files:
        return ("margestats", root) if beside(root, ".margestats") else None
    format = _text_format(max(files, key=lambda path: path.stat().st_size))
    if format == "table" and beside(root, ".paramnames", ".ranges", ".properties.ini"):
        return "getdist", root
    return format, root


def _run_in_folder(folder: Path) -> tuple[str, Path]:
    if beside(folder, _LOG_PARAM):
        return "montepython", folder
    if beside(folder, *_ULTRANEST):
        return "ultranest", folder
    runs = _runs_in(folder)
    inner = [p for p in sorted(folder.iterdir()) if p.is_dir() and not p.name.startswith(".")]
    if len(runs) == 1:
        return runs[0]
    if not runs and len(inner) == 1 and not inner[0].is_symlink():
        return _run_in_folder(inner[0])
    if not runs and not inner:
        files = matching(folder, r"[^.].*\.(txt|csv|tsv)")
        if files:
            return _run_of_file(files[0])  # which says what is wrong with it
        raise InputError(f"{folder} holds no chain. Give a run's root, folder or file.")
    choices = [where.name for _, where in runs] or [path.name for path in inner]
    raise InputError(f"{folder} holds several runs: {listing(choices)}. Name one of them.")


def _runs_in(folder: Path) -> list[tuple[str, Path]]:
    """The runs in a folder; loose tables and YAML files count only if there is nothing else."""
    runs: dict[tuple[str, str], tuple[str, Path]] = {}
    suffixes = "|".join(suffix[1:] for suffix in (".txt", ".dat", ".margestats", *_BY_SUFFIX))
    for path in matching(folder, rf"[^.].*\.({suffixes})"):
        if any((format, _root_names(path)[0]) in runs for format in ("getdist", "cobaya")):
            continue
        try:
            format, where = _run_of_file(path)
        except InputError:
            continue
        if format == "cosmosis" and _is_one_of_several(path):
            where = folder / _root_names(path)[0]
        runs[format, where.name] = format, where
    found = [r for (f, n), r in runs.items() if f != "margestats" or not chain_files(folder / n)]
    return [run for run in found if run[0] not in ("table", "yaml", "pickle")] or found


def _is_one_of_several(path: Path) -> bool:
    return bool(_NUMBERED.search(plain_name(path))) and "#sampler=metropolis" in head(path)


def _text_format(path: Path) -> str:
    lines = [line for line in head(path)[:200] if line.strip()]
    words = lines[0].lstrip("# ").split() if lines else []
    is_header = bool(lines) and lines[0].lstrip().startswith("#")
    has_logs = any(word.startswith("minuslogprior") for word in words)
    if is_header and words[:2] == ["weight", "minuslogpost"] and has_logs:
        return "cobaya"
    has_sections = is_header and "--" in "".join(words[:1]) and "post" in words
    has_settings = any(line.startswith(("#sampler=", "#n_varied=")) for line in lines)
    return "cosmosis" if has_sections or has_settings else "table"


def _hdf5_format(path: Path) -> str:
    from cosmoconcord.io.hdf5 import hdf5_file

    with hdf5_file(path) as file:
        if "search_parameter_keys" in file:
            return "bilby"
        if "posterior" in file:
            return "arviz"
        if "sampler" in file and "points_0" in file["sampler"]:
            raise InputError(
                f"{path} is a nautilus checkpoint, which holds only points of the unit cube. "
                "Resume the sampler in Python and pass it to `as_chain`."
            )
    return "emcee"
