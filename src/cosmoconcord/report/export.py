"""Tables as LaTeX, Markdown and CSV. A name stays text in each, whatever characters it holds."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from cosmoconcord.core.files import replacing
from cosmoconcord.core.result import Result
from cosmoconcord.core.validation import check_choice
from cosmoconcord.report.destinations import TABLE_FORMATS, checked_file
from cosmoconcord.report.provenance import input_files
from cosmoconcord.report.tables import Cell, Number, Table, cell_text, table_of

_MATH = {
    "±": r"\pm",
    "≥": r"\geq",
    "≤": r"\leq",
    "→": r"\rightarrow",
    "×": r"\times",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "−": "-",
    "²": "^2",
    **{character: character for character in "<>|"},
}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # would be read as options of \\
    **{character: f"${command}$" for character, command in _MATH.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
}
_GREEK = {*"αβγδεζηθικλμνξπρστυφχψω", *"ΓΔΘΛΞΠΣΥΦΨΩ"}
_STARTS_A_FORMULA = tuple("=+-@")


def table_text(result: Result, format: str = "markdown") -> str:
    """The table of a result as "latex", "markdown" or "csv".

    LaTeX is a bare `tabular` that needs no package. CSV has every digit, with errors in columns.
    """
    check_choice(format, list(_WRITERS), "format for tables")
    return _WRITERS[format](table_of(result))


def write_table(result: Result, path: str | Path) -> Path:
    """Write the table of a result in the format that the ending names: .tex, .md or .csv."""
    target = checked_file(path, TABLE_FORMATS, input_files(result))
    text = table_text(result, TABLE_FORMATS[target.suffix.lower()])
    with replacing(target) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")
    return target


def _latex(table: Table) -> str:
    header, *rows = (
        " & ".join(map(_latex_cell, row)) + r" \\" for row in (table.header, *table.rows)
    )
    columns = "".join("r" if is_numeric else "l" for is_numeric in table.is_numeric)
    rule = r"\hline"
    lines = [rf"\begin{{tabular}}{{{columns}}}", rule, header, rule, *rows, rule, r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = re.sub(r"e\+?(-?)0*(\d+)", r" × 10^{\1\2}", cell.text)
        return f"${''.join(_MATH.get(character, character) for character in text)}$"
    return "".join(map(_latex_character, _one_line(cell_text(cell))))


def _latex_character(character: str) -> str:
    if character not in _GREEK:
        return _LATEX.get(character, character)
    name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.title() if character.isupper() else name}$"


def _markdown(table: Table) -> str:
    header, *rows = (
        [re.sub(r"([\\`*_\[\]<>|&$~!])", r"\\\1", _one_line(cell_text(cell))) for cell in row]
        for row in (table.header, *table.rows)
    )
    rule = ["---:" if is_numeric else ":---" for is_numeric in table.is_numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _csv(table: Table) -> str:
    columns: list[list[object]] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        columns.append([name, *map(_csv_cell, cells)])
        errors = [cell.error if isinstance(cell, Number) else None for cell in cells]
        if any(errors):
            columns.append([f"{name} error", *errors])
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(zip(*columns, strict=True))
    return buffer.getvalue()


def _csv_cell(cell: Cell) -> object:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    if isinstance(cell, Number):
        return cell.value
    text = _one_line(cell or "")
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) else text


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


_WRITERS: dict[str, Callable[[Table], str]] = {"latex": _latex, "markdown": _markdown, "csv": _csv}
