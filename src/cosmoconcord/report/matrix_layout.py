"""How a matrix is shown on a terminal. Importing this module registers the layout."""

from collections.abc import Iterator

from rich.console import RenderableType

from cosmoconcord.analysis.matrix_result import Cell, TensionMatrix
from cosmoconcord.plots.parts import short_sigma
from cosmoconcord.report.terminal import layout, notes, section

_COLUMNS_A_BLOCK = 9
_MOST_DETAILED = 6


@layout.register
def _matrix(result: TensionMatrix) -> Iterator[RenderableType]:
    yield from _grid(result)
    steps = [
        (
            result.name_of(cell),
            *map(str, (step.relative_entropy_bits, step.expected_bits, step.surprise_bits)),
            cell.significance.p_text,
            "" if step.p_value_lower is None else f"{step.p_value_lower:.3g}",
        )
        for cell in result.cells
        if (step := cell.surprise)
    ]
    yield from section("Each step, in bits", steps, ["", "D", "⟨D⟩", "S", "p", "lower-tail p"])
    measured = [cell for cell in result.cells if cell.sigma is not None]
    largest = sorted(measured, key=lambda cell: -(cell.sigma or 0))[:_MOST_DETAILED]
    yield from section("Largest tensions", [(result.name_of(c), _details(c)) for c in largest])
    yield from section("No σ", list(result.skipped.items()))
    yield from notes(result)


def _grid(result: TensionMatrix) -> Iterator[RenderableType]:
    """Runs are numbered, so that long names do not widen the columns."""
    texts = {(cell.first, cell.second): short_sigma(cell.significance) for cell in result.cells}
    runs = list(enumerate(result.labels, start=1))
    title = "Surprise, from column to row" if result.is_in_order else "Parameter shift"
    for start in range(0, len(runs) - 1, _COLUMNS_A_BLOCK):
        columns = runs[:-1][start : start + _COLUMNS_A_BLOCK]
        rows = [
            [f"{number:>2} {label}", *(texts.get((first, label), "") for _, first in columns)]
            for number, label in runs[start:]
        ]
        yield from section(title, rows, ["", *(str(number) for number, _ in columns)])


def _details(cell: Cell) -> str:
    is_narrowed = cell.drivers and len(cell.drivers) < len(cell.parameters)
    where = f"; mostly {', '.join(cell.drivers)}" if is_narrowed else ""
    return f"{cell.significance} in {', '.join(cell.parameters)}{where}"
