"""The HTML report: one file that needs no network and runs no script."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cosmoconcord.analysis.comparison import Comparison
from cosmoconcord.core.diagnostics import Diagnostics, diagnose
from cosmoconcord.core.errors import by_reason
from cosmoconcord.core.files import replacing
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.plots.clouds import as_posteriors
from cosmoconcord.plots.gallery import Plate, plates_of
from cosmoconcord.plots.parts import measure_label, parts
from cosmoconcord.report.destinations import REPORT_SUFFIXES, checked_file
from cosmoconcord.report.provenance import input_files, provenance
from cosmoconcord.report.tables import Cell, Number, Table, cell_text, table_of

_PIXELS_AN_INCH = 112
_GETDIST = "Lewis 2019, arXiv:1910.13970 (GetDist, for the contours)"


def write_report(
    result: Result,
    path: str | Path,
    *,
    posteriors: Sequence[Posterior] = (),
    command: str | None = None,
    seed: int | None = None,
    inputs: Sequence[str | Path] = (),
    plates: Sequence[Plate] | None = None,
) -> Path:
    """Write the verdict, figures, measures, diagnostics and provenance as one HTML file.

    Parameters
    ----------
    posteriors : the runs that were compared, in the same order; the triangle plots need them
    command, seed : how the result was made, for the provenance
    inputs : further files to hash there
    plates : the figures, if `plots.gallery.plates_of` has drawn them already
    """
    runs = as_posteriors(posteriors) if posteriors else []
    files = input_files(result, runs, inputs)
    target = checked_file(path, REPORT_SUFFIXES, files)
    plates = plates_of(result, runs) if plates is None else plates
    environment = Environment(
        loader=PackageLoader("cosmoconcord.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell_text": cell_text, "measure_label": measure_label}
    page = environment.get_template("report.html").render(
        **_contents(result, runs),
        figures=[_embedded(plate) for plate in plates],
        references=_references(result, plates),
        provenance=provenance(files, command, seed),
    )
    with replacing(target) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return target


def _contents(result: Result, runs: Sequence[Posterior]) -> dict[str, Any]:
    measures = list(getattr(result, "measures", {}).values())
    healths = getattr(result, "inputs", None) or [diagnose(Marginal.whole(run)) for run in runs]
    notes = dict.fromkeys(getattr(result, "notes", ()))
    cautions = dict.fromkeys(caution for health in healths for caution in health.cautions)
    is_comparison = isinstance(result, Comparison)
    return {
        "result": result,
        "headline": getattr(result, "headline", None) or f"{result.title}: {result.rows()[0][1]}",
        "verdict": _verdict(result),
        "cautions": cautions,
        "notes": [note for note in notes if note not in cautions],
        "said": {*notes, *cautions},
        "summary": table_of(result),
        "constraints": _constraints(result) if isinstance(result, Comparison) else None,
        "compared_in": getattr(result, "compared_in", {}),
        "measures": measures or [result] * (not is_comparison and not hasattr(result, "cells")),
        "diagnostics": _diagnostics(healths) if healths else None,
        "skipped": by_reason(getattr(result, "skipped", {})),
        "left_out": by_reason(getattr(result, "left_out", {})),
    }


def _verdict(result: Result) -> Tension | None:
    """The measure whose σ heads the report."""
    found = next((part for part in parts(result) if isinstance(part, Tension)), None)
    if isinstance(result, Comparison):
        deciding = result.verdict and result.measures[result.verdict.measure]
        found = deciding if isinstance(deciding, Tension) else None
    return found if found and found.sigma else None


def _constraints(result: Comparison) -> Table:
    runs = result.constraints.values()
    rows: list[list[Cell]] = [
        [name, *(Number(run[name].mean, run[name].std, str(run[name])) for run in runs)]
        for name in result.parameters
    ]
    return Table.of(["Parameter", *result.constraints], rows)


def _diagnostics(healths: Sequence[Diagnostics]) -> Table:
    def number(value: float | None, form: str = ",.0f") -> Number | None:
        return None if value is None else Number(value, None, format(value, form))

    rows = [
        [
            health.label,
            health.format,
            number(health.rows),
            number(health.rows and health.rows_cut),
            number(health.n_chains if health.r_minus_1 is not None else None),
            number(health.effective_size),
            number(health.r_minus_1, ".2g"),
        ]
        for health in healths
    ]
    return Table.of(["Run", "Format", "Rows", "Cut", "Chains", "Effective samples", "R−1"], rows)


def _references(result: Result, plates: Sequence[Plate]) -> list[str]:
    papers = {paper for part in parts(result) for paper in part.references}
    return sorted(papers | {_GETDIST for plate in plates if "triangle" in plate.name})


def _embedded(plate: Plate) -> dict[str, Any]:
    """An SVG inside an <img>, where it stays sharp and can neither load nor run anything."""
    buffer = io.BytesIO()
    plate.figure.savefig(buffer, format="svg", metadata={"Date": None})
    width, height = np.round(plate.figure.get_size_inches() * _PIXELS_AN_INCH).astype(int)
    return {
        "name": plate.name,
        "caption": plate.caption,
        "source": f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}",
        "width": width,
        "height": height,
        "is_wide": width > 5.6 * _PIXELS_AN_INCH,
    }
