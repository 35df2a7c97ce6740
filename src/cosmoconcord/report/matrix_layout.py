"""How a matrix is shown on a terminal. Importing this module registers the layout."""

from collections.abc import Iterator

from rich.console import RenderableType

from cosmoconcord.analysis.matrix_result import TensionMatrix
from cosmoconcord.report.tables import cell_text, table_of
from cosmoconcord.report.terminal import layout, notes, section


@layout.register
def _matrix(result: TensionMatrix) -> Iterator[RenderableType]:
    table = table_of(result)
    rows = [[cell_text(cell) for cell in row] for row in table.rows]
    title = "Surprise of each step" if result.is_in_order else "Parameter shift of each pair"
    yield from section(title, rows, table.header)
    yield from section("Compared in", list(result.compared_in.items()))
    yield from section("No σ", list(result.skipped.items()))
    yield from notes(result)
