"""Plain tables with named columns: text, CSV, TSV, Parquet, npz and npy."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.columns import assign_roles, draft_of_arrays, fields_of, role_of
from cosmoconcord.io.draft import Draft, Options, draft_of, label_of, named
from cosmoconcord.io.formats import getdist
from cosmoconcord.io.layout import layout_of
from cosmoconcord.io.locate import required_chain_files
from cosmoconcord.io.table import read_table
from cosmoconcord.io.text import opened, plain_name, reporting_damage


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
    (header, layout), *others = map(layout_of, paths)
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
