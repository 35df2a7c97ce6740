"""Where a result goes: standard output, and the files that were asked for."""

import json as json_module
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cosmoconcord.report.destinations import (
    REPORT_SUFFIXES,
    TABLE_FORMATS,
    checked_file,
    checked_folder,
)

if TYPE_CHECKING:
    from cosmoconcord.core.posterior import Posterior
    from cosmoconcord.core.result import Result


def check_outputs(
    report: Path | None,
    plots: Path | None,
    tables: Sequence[Path] | None,
    inputs: Sequence[str | Path] = (),
) -> None:
    """Refuse a bad output path at once. Commands call this before any long work."""
    if report is not None:
        checked_file(report, REPORT_SUFFIXES, inputs)
    if plots is not None:
        checked_folder(plots)
    for table in tables or ():
        checked_file(table, TABLE_FORMATS, inputs)


def deliver(
    result: "Result",
    *,
    json: bool = False,
    report: Path | None = None,
    plots: Path | None = None,
    tables: Sequence[Path] | None = None,
    posteriors: Sequence["Posterior"] = (),
    inputs: Sequence[str | Path] = (),
    seed: int | None = None,
) -> None:
    """Print the result first, so that it is not lost if a file cannot be written.

    `posteriors` are drawn in the figures, and `inputs` are further files for the provenance.
    """
    try:
        _print(result, json=json)
    finally:  # also when a pipe such as `| head` has closed
        if report or plots or tables:
            _write(result, report, plots, tables, posteriors, inputs, seed)


def _print(result: "Result", *, json: bool) -> None:
    if json:
        print(json_module.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        from cosmoconcord.report.terminal import show

        show(result)
    sys.stdout.flush()


def _write(
    result: "Result",
    report: Path | None,
    plots: Path | None,
    tables: Sequence[Path] | None,
    posteriors: Sequence["Posterior"],
    inputs: Sequence[str | Path],
    seed: int | None,
) -> None:
    from cosmoconcord.report.export import write_table
    from cosmoconcord.report.provenance import input_files

    check_outputs(report, plots, tables, input_files(result, posteriors, inputs))
    for table in tables or ():
        print(f"Wrote the table to {write_table(result, table)}", file=sys.stderr)
    if report or plots:
        with progress_bar("Drawing"):
            written = _draw(result, report, plots, posteriors, inputs, seed)
        print("\n".join(written), file=sys.stderr)


def _draw(
    result: "Result",
    report: Path | None,
    plots: Path | None,
    posteriors: Sequence["Posterior"],
    inputs: Sequence[str | Path],
    seed: int | None,
) -> list[str]:
    """Draw each figure once, for both the report and the folder, and say where they went."""
    from cosmoconcord.plots.gallery import plates_of, save_plates
    from cosmoconcord.report.page import write_report

    plates, written = plates_of(result, posteriors), []
    if plots is not None:
        save_plates(plates, plots.expanduser())
        names = ", ".join(plate.name for plate in plates) or "none for this result"
        written.append(f"Wrote the figures to {plots} as PDF, PNG and SVG: {names}")
    if report is not None:
        command = shlex.join(["cosmoconcord", *sys.argv[1:]])
        path = write_report(
            result,
            report,
            posteriors=posteriors,
            plates=plates,
            command=command,
            seed=seed,
            inputs=inputs,
        )
        written.append(f"Wrote the report to {path}")
    return written


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `advance(done, total)`. The bar is drawn on standard error, and only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
