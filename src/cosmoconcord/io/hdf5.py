"""Reading HDF5 files, netCDF 4 included, within the limits on size."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.text import opened, reporting_damage


@contextmanager
def hdf5_file(path: Path) -> Iterator[Any]:
    """An open file. Reading through a stream takes no lock from a sampler that is writing."""
    import h5py

    with opened(path) as stream, reporting_damage(path, "HDF5"), h5py.File(stream, "r") as file:
        yield file


def members(group: Any) -> dict[str, Any]:
    """What a group itself holds; links to elsewhere are not followed."""
    import h5py

    return {n: group[n] for n in group if isinstance(group.get(n, getlink=True), h5py.HardLink)}


def array(dataset: Any, path: Path, n_rows: int | None = None) -> Any:
    """A data set's values, or its first rows."""
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{path} keeps {dataset.name} in other files. Save it as one file.")
    shape = dataset.shape if n_rows is None else (n_rows, *dataset.shape[1:])
    limits.check_expansion(math.prod(shape) * dataset.dtype.itemsize, path)
    return dataset[()] if n_rows is None else dataset[:n_rows]
