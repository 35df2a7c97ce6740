"""Published summaries: a value with its error, and GetDist's .margestats with its .covmat."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.run import Run
from cosmoconcord.io.common import translation_of
from cosmoconcord.io.draft import label_of
from cosmoconcord.io.getdist_files import likelihood_tags, read_minimum, read_ranges
from cosmoconcord.io.matrix import read_covmat
from cosmoconcord.io.names import same_unit_name, translate
from cosmoconcord.io.text import NUMBER, beside, numbers_in, read_text
from cosmoconcord.numerics.arrays import Floats

_PLUS_MINUS = r"(?:\+/?-|±|\\pm)"
_MEASUREMENT = re.compile(rf"({NUMBER}){_PLUS_MINUS}({NUMBER})")
_ASYMMETRIC = re.compile(rf"{NUMBER}[\^_{{(]*[-+][\d.]+[}}/_^{{,]*[-+][\d.]+[}})]*")
_LARGEST = 1e150


def parse_measurement(text: str, source: str) -> tuple[float, float]:
    """The mean and error of `73.04 +- 1.04`; `±` and `+/-` serve too."""
    compact = re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", text.replace("−", "-").strip("$ "))
    if found := _MEASUREMENT.fullmatch(compact):
        return checked_measurement(float(found[1]), float(found[2]), source)
    if _ASYMMETRIC.fullmatch(compact):
        raise InputError(
            f"{source}: {text.strip()!r} has unequal errors, which a Gaussian cannot hold. Give "
            "the chain, or one error: that on the side of the other measurement."
        )
    raise InputError(
        f"{source}: {text.strip()[:60]!r} is not a mean and an error. Write it as 73.04+-1.04, "
        "with decimal points and no unit."
    )


def checked_measurement(mean: float, error: float, source: str) -> tuple[float, float]:
    """A finite mean with a positive error."""
    if not (abs(mean) < _LARGEST and 1 / _LARGEST < error < _LARGEST):
        raise InputError(
            f"{source}: the mean is {mean:g} and the error {error:g}. "
            "Give a finite mean and a positive error."
        )
    return mean, error


def parse_inline(text: str) -> Gaussian:
    """Independent measurements, such as `H0=73.04+-1.04, omegam=0.334+-0.018`."""
    found: dict[str, tuple[float, float]] = {}
    for part in re.split(r"[,;](?=[^,;]*=)", text.strip(",; ")):
        name, _, value = (side.strip() for side in part.partition("="))
        if not name or "/" in name:
            raise InputError(
                f"{text} is neither a file nor a measurement such as H0=73.04+-1.04. Check it."
            )
        if name in found:
            raise InputError(f"{text}: {name} is given twice. Keep one.")
        found[name] = parse_measurement(value, name)
    means = {name: mean for name, (mean, _) in found.items()}
    cov = np.diag([error**2 for _, error in found.values()])
    return common_gaussian(means, cov, text.strip(), Run(format="inline", sampling="independent"))


def read_margestats(root: Path) -> Gaussian:
    """Means and errors from .margestats, and correlations from .covmat where it has them."""
    files = [beside(root, suffix) for suffix in (".margestats", ".covmat", ".ranges", ".minimum")]
    path, covmat, ranges_file, minimum = files
    if not path:
        raise InputError(f"{root}.margestats does not exist. Check the path.")
    rows, starred, latex = _marginal_statistics(path)
    tags = [tag.removeprefix("_") for tag in likelihood_tags(list(rows))]  # Cobaya's have two _
    logs = ("chi2", "minuslogprior")
    rows = {name: row for name, row in rows.items() if row[1] > 0 and not name.startswith(logs)}
    if not rows:
        raise InputError(f"{path} lists no parameter with an error. Check the file.")
    names = list(rows)
    cov = np.diag([error**2 for _, error in rows.values()])
    listed, matrix = read_covmat(covmat) if covmat else ((), np.empty((0, 0)))
    joint = [name for name in names if same_unit_name(name) in listed]
    index = [listed.index(same_unit_name(name)) for name in joint]
    place = [names.index(name) for name in joint]
    block = matrix[np.ix_(index, index)]
    if not np.allclose(np.diag(block), np.diag(cov)[place], rtol=0.2, atol=0):
        raise InputError(
            f"{covmat} does not have the errors of {path.name}, so it belongs to another run or "
            "is only a proposal. Replace it, or move it away to use the errors alone."
        )
    cov[np.ix_(place, place)] = block
    alone = set(names) - set(joint)
    ranges, (fit, fitted) = read_ranges(ranges_file), read_minimum(minimum)
    run = Run(
        format="margestats",
        files=tuple(str(file) for file in files if file),
        sampling="independent",
        notes=() if covmat else ("Without a .covmat, parameters can be compared only singly.",),
        latex=latex,
        fixed=ranges.fixed,
        likelihoods=tuple(tags) or fitted,
        best_fit=fit,
    )
    means = {name: mean for name, (mean, _) in rows.items()}
    derived = starred | alone if covmat else starred
    return common_gaussian(means, cov, label_of(root), run, ranges.bounds, derived, alone)


def _marginal_statistics(
    path: Path,
) -> tuple[dict[str, tuple[float, float]], set[str], dict[str, str]]:
    """The mean and error of each parameter, the derived ones, and the labels."""
    rows, starred, latex, n_fields = {}, set(), {}, 0
    for index, line in enumerate(read_text(path).splitlines()):
        words, place = line.split(), f"{path}, line {index + 1}"
        if words[:3] == ["parameter", "mean", "sddev"]:
            n_fields = len(words)
        elif words and n_fields:
            name = words[0].removesuffix("*")
            if len(words) < n_fields or name in rows:
                raise InputError(f"{place} is cut short or repeated. Copy the file again.")
            mean, error = numbers_in(words[1:3], place)
            rows[name] = checked_measurement(mean, error, place) if error else (mean, error)
            latex[name] = " ".join(words[n_fields:])
            if name != words[0]:
                starred.add(name)
    return rows, starred, latex


def common_gaussian(
    means: Mapping[str, float],
    cov: Floats,
    label: str,
    run: Run,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    derived: Collection[str] = (),
    marginal_only: Collection[str] = (),
) -> Gaussian:
    """A summary in common names and units."""
    common = translation_of(means, derived)
    index = [list(means).index(old) for old in common.names]
    for old in () if derived else means:
        name = translate(old, common.dialect, means[old])[0]
        if name != common.names.get(old) and name in common.names.values():
            raise InputError(f"{label}: {name} is given twice, once as {old}. Keep one.")
    factors = np.array(list(common.factors.values()))
    return Gaussian(
        np.array(list(means.values()))[index] * factors,
        cov[np.ix_(index, index)] * np.outer(factors, factors),
        names=common.names.values(),
        bounds=common.bounds(bounds or {}),
        derived=common.of(derived),
        marginal_only=common.of(marginal_only),
        label=label,
        run=common.run(run),
    )
