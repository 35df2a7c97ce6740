"""The form of a text table that a person or a spreadsheet saved, judged from its first lines."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.blocks import Layout
from cosmoconcord.io.columns import role_of
from cosmoconcord.io.text import head, number

_SAMPLE_LINES = 300
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class _Header(NamedTuple):
    names: list[str]
    line: int

    @property
    def has_roles(self) -> bool:
        return any(map(role_of, self.names))


def layout_of(path: Path) -> tuple[list[str] | None, Layout]:
    """The names of the columns, if a line gives them, and the layout. Titles may stand above."""
    lines = head(path)[:_SAMPLE_LINES]
    body = [line.partition("#")[0] for line in lines]
    body = [line for line in body if line.strip(" \t,;")][-20:]
    if not body:
        raise InputError(f"{path} holds no row of numbers. Check that the run wrote its samples.")
    delimiter = next((d for d in ";\t|," if 2 * sum(d in line for line in body) > len(body)), "")
    rows = [_cells(line, delimiter) for line in body]
    rows = [row for row in rows if any(map(_is_number, row))] or rows
    width = Counter(map(len, rows)).most_common(1)[0][0]
    limits.check_shape(1, width, path)
    cells = list(zip(*(row for row in rows if len(row) == width), strict=True))
    filled = [index for index, column in enumerate(cells) if any(column)]
    text = [i for i, at in enumerate(filled) if not any(map(_is_number, cells[at]))]
    if len(text) == len(filled):
        raise InputError(f"{path} holds no row of numbers. Check that it is a table of samples.")
    header, header_lines = _header(lines, delimiter, width, filled)
    numeric = [cell for i, at in enumerate(filled) if i not in text for cell in cells[at]]
    decimal_comma = _has_decimal_comma(numeric, delimiter, path)
    layout = Layout(
        len(filled), header_lines, delimiter, decimal_comma, tuple(text), hand_saved=True
    )
    return header, layout


def _cells(line: str, delimiter: str) -> list[str]:
    if not delimiter:
        return line.split()
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
    )
    return [cell.strip() for cell in next(reader)]


def _is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, however it is written."""
    return number(cell) is not None or bool(re.fullmatch(r"[-+−(']*\d[-+\d.,'eE\s%)]*", cell))


def _header(
    lines: list[str], delimiter: str, width: int, filled: list[int]
) -> tuple[list[str] | None, int]:
    """The last line of names above the first row of numbers, and its line number."""
    plain: list[_Header] = []
    commented: list[_Header] = []
    for index, line in enumerate(lines):
        is_comment = line.lstrip().startswith("#")
        cells = _cells(line.lstrip("# "), delimiter)
        if not is_comment and len(cells) == width and any(map(_is_number, cells)):
            break
        names = [cells[at].rstrip(",") for at in filled if at < len(cells)]
        if names[:2] == ["", "weights"] and not any(names[2:]):  # pandas names its index below
            return ["", "weights", *_cells(lines[0], delimiter)[2:]], index + 1
        if len(names) < len(filled) or any(cells[width:]):
            names = line.lstrip("# ").split() if delimiter == "\t" else []
        if len(names) == len(filled) and all(names[1:]) and not any(map(_is_number, names)):
            (commented if is_comment else plain).append(_Header(names, index + 1))
    if len(plain) > 1 and plain[-2].has_roles and not plain[-1].has_roles:
        return plain[-2].names, plain[-1].line  # the second line gives units or labels
    candidates = plain or [header for header in commented if header.has_roles] or commented
    return candidates[-1] if candidates else (None, 0)


def _has_decimal_comma(cells: list[str], delimiter: str, path: Path) -> bool:
    commas = [cell for cell in cells if "," in cell]
    unclear = all(map(_GROUPED.fullmatch, commas)) or any("." in cell for cell in cells)
    if commas and (unclear or delimiter == ","):
        raise InputError(
            f"{path}: the comma in {commas[0]} may mark decimals or thousands. "
            "Save the numbers with decimal points and no grouping."
        )
    return bool(commas)
