"""Every figure that a result supports, with its caption."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cosmoconcord.analysis.comparison import Comparison
from cosmoconcord.analysis.matrix_result import TensionMatrix
from cosmoconcord.core.chain import Chain
from cosmoconcord.core.files import replacing
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.core.validation import check_choice
from cosmoconcord.io.derive import with_derived
from cosmoconcord.measures.model_comparison import ModelComparison
from cosmoconcord.measures.parameter_shift import ParameterShift
from cosmoconcord.measures.selection import available
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.plots import difference, distributions, heat_maps, scales, triangles
from cosmoconcord.plots.clouds import as_posteriors
from cosmoconcord.plots.parts import measure_label, parts
from cosmoconcord.simulation.null import NullDistribution
from cosmoconcord.simulation.predictive import EvidenceDistribution
from cosmoconcord.simulation.surprise_result import SimulatedSurprise

FORMATS = ("pdf", "png", "svg")
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_MOST_RUNS_OVERLAID = 5
_MOST_STEPS = 45
_FAMILIAR = ("H0", "omegam", "sigma8", "S8")


@dataclass(frozen=True, eq=False)
class Plate:
    """A figure, the stem of its file's name, and what it shows."""

    name: str
    figure: Figure
    caption: str


def save_plots(
    result: Result,
    folder: str | Path,
    *,
    posteriors: Sequence[Posterior] = (),
    formats: Sequence[str] = FORMATS,
) -> list[Path]:
    """Save every figure of a result in each format, and return the files.

    The triangle plots need `posteriors`: the runs that were compared, in the same order.
    """
    formats = [formats] if isinstance(formats, str) else formats
    for suffix in formats:
        check_choice(suffix, FORMATS, "format for figures")
    return save_plates(plates_of(result, posteriors), Path(folder).expanduser(), formats)


def save_plates(
    plates: Sequence[Plate], folder: Path, formats: Sequence[str] = FORMATS
) -> list[Path]:
    paths = []
    for plate in plates:
        for suffix in formats:
            paths.append(folder / f"{plate.name}.{suffix}")
            with replacing(paths[-1]) as temporary:
                plate.figure.savefig(temporary, metadata=_UNDATED[suffix])
    return paths


def plates_of(result: Result, posteriors: Sequence[Posterior] = ()) -> list[Plate]:
    """The figures in reading order. None is empty: what a result cannot fill is left out."""
    runs = _relabelled(result, as_posteriors(posteriors)) if posteriors else []
    if isinstance(result, TensionMatrix):
        return list(_of_matrix(result, runs))
    return [
        *_overview(result),
        *_of_posteriors(result, runs),
        *_of_surprise(result, runs),
        *_nulls(result),
    ]


def _relabelled(result: Result, runs: list[Posterior]) -> list[Posterior]:
    """The runs under the names that the result gave them."""
    labels = list(getattr(result, "constraints", None) or getattr(result, "labels", ()))
    labels += [run.label for run in runs[len(labels) :]]
    if len(labels) > len(runs):
        return runs
    given = {run.label for run in runs}
    return [
        run if label in given else replace(run, label=label)
        for run, label in zip(runs, labels, strict=True)
    ]


def _overview(result: Result) -> Iterator[Plate]:
    if sum(isinstance(part, Tension) and part.sigma is not None for part in parts(result)) > 1:
        marked = " The diamond is the verdict." if getattr(result, "verdict", None) else ""
        caption = (
            f"Every measure that gives a σ, with its Monte Carlo error.{marked} The shading "
            "deepens at 2σ, 3σ and 5σ."
        )
        yield Plate("significances", scales.significances(result), caption)
    for part in parts(result):
        if isinstance(part, ParameterShift):
            yield Plate(
                "parameter_difference", difference.parameter_difference(part), _of_shift(part)
            )
        elif isinstance(part, ModelComparison):
            caption = (
                "The Bayes factor of each model against the first, on Jeffreys's scale. A point "
                "left of zero favours the first model."
            )
            yield Plate("bayes_factors", scales.bayes_factors(part), caption)
        elif isinstance(part, EvidenceDistribution):
            figure = distributions.evidence_distribution(part)
            yield Plate("evidence_distribution", figure, part.how_to_read)


def _of_shift(shift: ParameterShift) -> str:
    caption = (
        "The difference between the two posteriors. The further zero lies in its tail, the greater "
        "the tension."
    )
    if len(shift.parameters) > 2:
        count = len(shift.parameters)
        caption += f" The quoted σ uses all {count} parameters, and two may show only part of it."
    return caption


def _of_posteriors(result: Result, runs: Sequence[Posterior]) -> Iterator[Plate]:
    names = getattr(result, "parameters", ())
    if runs and isinstance(result, Comparison | ParameterShift | Surprise):
        drivers = [name for part in parts(result) for name in getattr(part, "drivers", ())]
        yield _triangle(runs, names, drivers)
        derived = [name for name in _FAMILIAR if name not in names and _is_derived(name, runs)]
        if len(derived) > 1:
            caption = "The same posteriors in familiar derived parameters."
            yield Plate("derived_triangle", triangles.triangle(runs, params=derived), caption)
    if isinstance(result, Comparison) and (not runs or len(names) > triangles.MOST_BY_DEFAULT):
        caption = (
            "Each run's mean and standard deviation in every parameter, relative to the first run. "
            "Correlations can hide a tension from this view."
        )
        yield Plate("constraints", scales.constraints(result), caption)


def _is_derived(name: str, runs: Sequence[Posterior]) -> bool:
    """Whether every run varies a parameter, and one of them derives it."""
    varies = all(isinstance(r, Chain) and name in r.names and np.ptp(r[name]) > 0 for r in runs)
    return varies and any(name in run.derived for run in runs)


def _triangle(runs: Sequence[Posterior], names: Sequence[str], drivers: Sequence[str]) -> Plate:
    shown = triangles.most_telling(runs, names, first=drivers)
    caption = (
        "The posteriors, with their 68% and 95% contours." if len(shown) > 1 else "The posteriors."
    )
    if len(shown) < len(names):
        caption += f" Of the {len(names)} parameters, these {len(shown)} differ most."
    return Plate("triangle", triangles.triangle(runs, params=shown), caption)


def _of_surprise(result: Result, runs: Sequence[Posterior]) -> Iterator[Plate]:
    steps = [part for part in parts(result) if isinstance(part, Surprise | SimulatedSurprise)]
    if 0 < len(steps) <= _MOST_STEPS:
        caption = (
            "The information gained from the first posterior to the second, and the Surprise: "
            "the part of it that was not expected."
        )
        if any(step.sigma for step in steps):
            caption += " Where the data agree, the Surprise scatters by the black bar."
        yield Plate("information", scales.information_bars(result), caption)
    surprise = next((step for step in steps if isinstance(step, Surprise)), None)
    if surprise is not None and len(surprise.parameters) > 1:
        yield from _of_directions(
            surprise, [run for run in runs if _has_all(run, surprise.parameters)]
        )


def _has_all(run: Posterior, names: Sequence[str]) -> bool:
    uncorrelated = getattr(run, "marginal_only", ())
    return set(names) <= set(with_derived(run, names).names) - set(uncorrelated)


def _of_directions(surprise: Surprise, runs: Sequence[Posterior]) -> Iterator[Plate]:
    """Where both are drawn, the eigenvectors are the axes of the triangle plot."""
    first, names = surprise.labels[0], surprise.parameters
    runs = sorted(runs, key=lambda run: run.label != first)
    has_triangle = len(runs) > 1 and runs[0].label == first
    if len(names) > 2:  # the eigenvectors of two are always their sum and difference
        caption = (
            f"The standardized directions of {first}, from the best constrained to the worst, and "
            "how much each parameter enters them."
        )
        figure = heat_maps.eigenvectors(runs[0] if has_triangle else surprise, params=names)
        yield Plate("eigenvectors", figure, caption)
    if has_triangle:
        caption = (
            f"The posteriors in standardized parameters, in which {first} has mean 0, width 1 and "
            "no correlations. Each axis gives its inverse eigenvalue."
        )
        if len(names) > triangles.MOST_BY_DEFAULT:
            caption += " Only the directions with the largest shifts are shown."
        if surprise.method != "gaussian" or surprise.sigma is None:
            caption += " These axes are linear, and may hide the tension of curved posteriors."
        figure = triangles.standardized_triangle(runs, params=names)
        yield Plate("standardized_triangle", figure, caption)


def _nulls(result: Result) -> Iterator[Plate]:
    """The Surprise's own distribution, and every simulated one."""
    keys = {id(part): key for key, part in _keyed_parts(result)}
    for part in filter(distributions.has_null, parts(result)):
        is_simulated = isinstance(getattr(part, "null", part), NullDistribution)
        if part is result or is_simulated or isinstance(part, Surprise):
            source = "in mock data" if is_simulated else "if the data sets agree"
            caption = f"{measure_label(part)}: the distribution {source}, and the observed value."
            name = f"null_{keys.get(id(part), part.kind)}"
            yield Plate(name, distributions.null_distribution(part), caption)


def _keyed_parts(result: Result) -> Iterator[tuple[str, Result]]:
    for holder in parts(result):
        for attribute in ("measures", "calibrated"):
            for key, part in getattr(holder, attribute, {}).items():
                yield "".join(c if c.isalnum() else "_" for c in key), part


def _of_matrix(result: TensionMatrix, runs: Sequence[Posterior]) -> Iterator[Plate]:
    what = (
        "Surprise from the column's run to the row's" if result.is_in_order else "parameter shift"
    )
    caption = f"The {what} for each pair, before allowing for the number of pairs."
    if result.worst and len(result.cells) > 1:
        caption += " The worst pair is outlined."
    yield Plate("matrix", heat_maps.tension_matrix(result), caption)
    worst = max(result.cells, key=lambda cell: (bool(cell.parameters), cell.sigma or 0))
    pair = [run for run in runs if run.label in (worst.first, worst.second)]
    runs = runs if len(runs) <= _MOST_RUNS_OVERLAID else pair
    if len(pair) == 2:
        shown = triangles.most_telling(pair, worst.parameters, first=worst.drivers)
        drawn = [run for run in runs if run in pair or set(shown) & set(available(run))]
        caption = f"The posteriors, in the parameters of {worst.first} and {worst.second}."
        yield Plate("triangle", triangles.triangle(drawn, params=shown), caption)
    yield from _of_surprise(result, runs)
