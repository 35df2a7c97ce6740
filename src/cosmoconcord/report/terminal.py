"""Results as terminal text. Users' names and labels are never read as markup."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cosmoconcord.analysis.comparison import Comparison
from cosmoconcord.analysis.inspection import Inspection
from cosmoconcord.core.diagnostics import Diagnostics
from cosmoconcord.core.errors import by_reason
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.measures.surprise_result import Surprise

_WIDEST = 110
_MOST_DIRECTIONS = 6


def show(result: Result) -> None:
    """Print a result on standard output."""
    console = Console()
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST - 10
    if headline := getattr(result, "headline", None):
        console.print(text(headline, "bold"), soft_wrap=not console.is_terminal)
    with console.capture() as capture:
        for part in layout(result):
            console.print(part)
    console.file.write("".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()))


@singledispatch
def layout(result: Result) -> Iterator[RenderableType]:
    """The parts of a result's display, below its headline."""
    parts: Mapping[str, Result] = getattr(result, "measures", {})
    headline = getattr(result, "headline", None)
    if not parts:
        yield from section(result.title, [row for row in result.rows() if row[1] != headline])
    for part in parts.values():
        yield from section(part.title, part.rows())
    yield from notes(result, *parts.values())


@layout.register
def _comparison(result: Comparison) -> Iterator[RenderableType]:
    constraints = [
        [name, *(str(run[name]) for run in result.constraints.values())]
        for name in result.parameters
    ]
    title = f"Parameters ({'an update' if result.relation == 'update' else 'separate runs'})"
    yield from section(title, constraints, ["", *result.constraints])
    yield from section("Left out", by_reason(result.left_out))
    for kind, measure in result.measures.items():
        is_verdict = result.verdict is not None and kind == result.verdict.measure
        yield from section(measure.title + " (the verdict)" * is_verdict, _brief(measure, result))
        if isinstance(measure, Surprise) and measure.sigma and len(measure.directions) > 1:
            yield from _directions(measure)
    yield from section("Skipped", by_reason(result.skipped))
    yield from section("Inputs", [(health.label, _health(health)) for health in result.inputs])
    yield from notes(result, *result.measures.values())


@layout.register
def _inspection(result: Inspection) -> Iterator[RenderableType]:
    yield from section("Run", result.rows())
    yield from section("Files", [[path] for path in result.diagnostics.files])
    yield from section("Rows cut", [(f"{c.rows:,}", c.source, c.reason) for c in result.cuts])
    rows = [
        (
            name,
            str(Estimate(p.mean, p.std)),
            "derived" if p.is_derived else "sampled",
            " to ".join("…" if e is None else f"{e:g}" for e in p.bounds)
            if p.bounds != (None, None)
            else "",
            "" if p.effective_size is None else f"{p.effective_size:,.0f}",
        )
        for name, p in result.parameters.items()
    ]
    yield from section("Parameters", rows, ["", "mean ± sd", "", "bounds", "effective samples"])
    fixed = ", ".join(f"{name} = {value:g}" for name, value in result.fixed.items())
    yield from section("Fixed", [[fixed]] if fixed else [])
    yield from section("Cannot give", list(result.lacks.items()))
    yield from notes(result)


def text(words: str, style: str = "") -> Text:
    """Literal text, without the control characters that a terminal would obey."""
    return Text("".join(" " if unicodedata.category(c) == "Cc" else c for c in words), style)


def section(
    title: str, rows: Sequence[Sequence[str]], header: Sequence[str] = ()
) -> Iterator[RenderableType]:
    """A titled table; nothing if there are no rows."""
    if rows:
        yield Text()
        yield text(title, "bold cyan")
        yield _table(rows, header)


def notes(*results: Result) -> Iterator[RenderableType]:
    distinct = dict.fromkeys(note for result in results for note in getattr(result, "notes", ()))
    yield from section("Notes", [("-", note) for note in distinct])


def _table(rows: Iterable[Sequence[str]], header: Sequence[str]) -> RenderableType:
    cells = [[text(cell) for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
    for name in header or [""] * len(cells[0]):
        table.add_column(text(name), overflow="fold")
    for row in cells:
        table.add_row(*row)
    return Padding(table, (0, 0, 0, 2), expand=False)


def _brief(measure: Result, comparison: Comparison) -> list[tuple[str, str]]:
    """A measure's rows, without what the comparison has said already."""
    reason = measure.significance.reason if isinstance(measure, Tension) else None
    said = reason is not None and reason in comparison.headline
    return [
        (name, "no σ (see above)" if said and reason and reason in value else value)
        for name, value in measure.rows()
        if name != "parameters"
    ]


def _directions(surprise: Surprise) -> Iterator[RenderableType]:
    largest = sorted(surprise.directions, key=lambda d: -d.surprise_bits)[:_MOST_DIRECTIONS]
    rows = [
        (
            f"{d.inverse_eigenvalue:.4g}",
            f"{d.shift:+.2f}",
            f"{d.surprise_bits:+.2f}",
            " ".join(f"{d.loadings[name]:+.2f} {name}" for name in d.leading_parameters),
        )
        for d in surprise.directions
        if d in largest
    ]
    yield from section(
        "Surprise by direction", rows, ["1/eigenvalue", "shift", "S (bits)", "made of"]
    )


def _health(health: Diagnostics) -> str:
    facts = [
        health.format,
        health.rows and f"{health.rows:,} rows ({health.rows_cut:,} cut)",
        health.effective_size and f"{health.effective_size:,.0f} effective",
        health.r_minus_1 and f"R−1 = {health.r_minus_1:.2g}",
    ]
    return ", ".join(str(fact) for fact in facts if fact)
