"""Plain tables with named columns: text, CSV, TSV, Parquet, npz and npy."""

import csv
import math
import re
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.blocks import Layout
from cosmoconcord.io.columns import assign_roles, draft_of_arrays, fields_of, role_of
from cosmoconcord.io.draft import Draft, Options, draft_of, label_of, named
from cosmoconcord.io.formats import getdist
from cosmoconcord.io.locate import required_chain_files
from cosmoconcord.io.table import read_table
from cosmoconcord.io.text import head, number, opened, plain_name, reporting_damage

_SAMPLE_LINES = 300
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def read(path: Path, options: Options) -> Draft:
    paths = [path] if path.is_file() else required_chain_files(path)
    name = Path(plain_name(path))
    root = path.with_name(name.stem) if path.is_file() else path
    loaders = {".parquet": _parquet, ".pq": _parquet, ".npz": _npz, ".npy": _npy}
    if loader := loaders.get(name.suffix.lower()):
        with opened(path) as stream, reporting_damage(path, name.suffix[1:]):
            arrays = loader(stream, path)
        draft = draft_of_arrays(arrays, options, str(path), "table")
        draft.add_files(path)
    else:
        draft = _text(paths, root, options)
    draft.label = label_of(root)
    return draft


def _parquet(stream: Any, path: Path) -> dict[str, Any]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    limits.check_expansion(8 * file.metadata.num_rows * file.metadata.num_columns, path)
    names = file.schema_arrow.names
    columns = (file.read([name], use_threads=False).column(0).to_numpy() for name in names)
    return named(names, list(columns), path)


def _npz(stream: Any, path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(stream) as archive:
        limits.check_expansion(sum(member.file_size for member in archive.infolist()), path)
        arrays = {Path(n).stem: _array(archive.open(n), path) for n in archive.namelist()}
    records = [values for values in arrays.values() if values.dtype.names]
    return fields_of(records[0]) if len(arrays) == len(records) == 1 else arrays


def _npy(stream: Any, path: Path) -> dict[str, Any]:
    return fields_of(_array(stream, path))


def _array(stream: Any, path: Path) -> Any:
    npy = np.lib.format
    read_header = (
        npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(f"{path} holds a pickle, which could run code. Save arrays of numbers.")
    limits.check_expansion(math.prod(shape) * dtype.itemsize, path)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _text(paths: list[Path], root: Path, options: Options) -> Draft:
    (header, layout), *others = map(_layout, paths)
    if any(other != (header, layout) for other in others):
        raise InputError(f"{root}: the numbered tables differ in their columns. Name one of them.")
    if header is None:
        header = list(options.names or ())
        if header and len(header) + 2 == layout.n_columns and not layout.delimiter.strip():
            return getdist.read(root, options)
        if not header:
            raise InputError(
                f"{paths[0]} does not name its {layout.n_columns} columns. Add a first line of "
                "names, copy the run's .paramnames or log.param beside it, or give `names`."
            )
        options = replace(options, names=None)
    table = read_table(paths, layout)
    unique = [name or f"unnamed {index}" for index, name in enumerate(header)]
    columns = named(unique, table.columns, paths[0])
    draft = draft_of(table, columns, root, "table")
    for name in (unique[index] for index in layout.text_columns):
        if role_of(name):
            raise InputError(f"{paths[0]}: the column {name} holds text. Give numbers in it.")
        draft.note(f"Left out, because it holds text: {name}.")
        del columns[name]
    draft.label = str(paths[0])
    assign_roles(draft, options)
    return draft


def _layout(path: Path) -> tuple[list[str] | None, Layout]:
    """The names and form of a table, judged from its first lines. Titles may stand above it."""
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
    return header, Layout(len(filled), header_lines, delimiter, decimal_comma, tuple(text), True)


def _cells(line: str, delimiter: str) -> list[str]:
    if not delimiter:
        return line.split()
    cells = next(
        csv.reader(
            [line[: csv.field_size_limit()].replace("\0", " ")],
            delimiter=delimiter,
            skipinitialspace=True,
        )
    )
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, however it is written."""
    return number(cell) is not None or bool(re.fullmatch(r"[-+−(']*\d[-+\d.,'eE\s%)]*", cell))


def _header(
    lines: list[str], delimiter: str, width: int, filled: list[int]
) -> tuple[list[str] | None, int]:
    """The last line of names above the first row of numbers, and its line number."""
    found: dict[bool, list[Any]] = {False: [], True: []}
    for index, line in enumerate(lines):
        is_comment = line.lstrip().startswith("#")
        cells = _cells(line.lstrip("# "), delimiter)
        if not is_comment and len(cells) == width and any(map(_is_number, cells)):
            break
        names = [cells[at] for at in filled if at < len(cells)]
        if len(names) < len(filled) or any(cells[width:]):
            names = line.lstrip("# ").split() if delimiter == "\t" else []
        if len(names) == len(filled) and all(names[1:]) and not any(map(_is_number, names)):
            found[is_comment].append((names, index + 1))
    plain, commented = found[False], found[True]
    if len(plain) > 1 and any(map(role_of, plain[-2][0])) and not any(map(role_of, plain[-1][0])):
        return plain[-2][0], plain[-1][1]  # the line below the names gives units or labels
    with_roles = [header for header in commented if any(map(role_of, header[0]))]
    names, line_number = (plain or with_roles or commented or [(None, 0)])[-1]
    return names, line_number


def _has_decimal_comma(cells: list[str], delimiter: str, path: Path) -> bool:
    commas = [cell for cell in cells if "," in cell]
    unclear = all(map(_GROUPED.fullmatch, commas)) or any("." in cell for cell in cells)
    if commas and (unclear or delimiter == ","):
        raise InputError(
            f"{path}: the comma in {commas[0]} may mark decimals or thousands. "
            "Save the numbers with decimal points and no grouping."
        )
    return bool(commas)
