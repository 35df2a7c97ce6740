"""The one reader of text tables.

A first pass counts lines, so that limits are checked and memory is taken only once. In the second,
two threads convert blocks while the next ones are split.
"""

import mmap
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import Cut
from cosmoconcord.io import limits
from cosmoconcord.io.blocks import Block, Layout, Splitter, measure
from cosmoconcord.io.text import head
from cosmoconcord.numerics.arrays import Floats, Ints

CUT_SHORT = "the last row is cut short, as when a run is still being written"
_THREADS = 2


@dataclass
class Table:
    """The rows of one or more files with the same columns."""

    paths: Sequence[Path]
    columns: list[Floats]
    file_ids: Ints
    lines: Ints
    comments: list[list[tuple[int, str]]]  # for each file: line number and text
    cuts: list[Cut] = field(default_factory=list)

    @property
    def origin(self) -> "Origin":
        return Origin(self.paths, self.file_ids, self.lines)


@dataclass(frozen=True)
class Origin:
    """The file and line of each row."""

    paths: Sequence[Path]
    file_ids: Ints
    lines: Ints

    def of(self, row: int) -> str:
        return f"{self.paths[self.file_ids[row]]}, line {self.lines[row]}"


def read_table(paths: Sequence[Path], layout: Layout | None = None) -> Table:
    """Read files of numbers, with `#` comments, one after the other."""
    layout = layout or Layout()
    sizes = [measure(path) for path in paths]
    capacity = sum(n_lines for _, n_lines in sizes)
    table = Table(paths, [], np.empty(0, np.int32), np.empty(0, np.int32), [[] for _ in paths])
    n_rows, ends, pending = 0, [], deque[Future[None]]()
    with ThreadPoolExecutor(_THREADS) as pool:
        for path, (n_bytes, _), comments in zip(paths, sizes, table.comments, strict=True):
            splitter = Splitter(path, layout, layout.n_columns or len(table.columns), comments)
            for block in splitter.blocks(n_bytes):
                if not table.columns:
                    limits.check_shape(capacity, splitter.n_columns, path)
                    table.columns = [_own_pages(capacity) for _ in range(splitter.n_columns)]
                    table.lines = np.empty(capacity, np.int32)
                pending.append(pool.submit(_store, block, table, n_rows))
                n_rows += len(block.lines)
                if len(pending) > _THREADS:
                    pending.popleft().result()
            if splitter.short_row:
                table.cuts.append(Cut(CUT_SHORT, 1, path.name))
            ends.append(n_rows)
    for job in pending:
        job.result()
    if not n_rows:
        raise InputError(
            f"{paths[0]} holds no complete row of numbers. Check that the run wrote its samples."
        )
    table.columns = [column[:n_rows] for column in table.columns]
    table.lines = table.lines[:n_rows]
    table.file_ids = np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(ends, prepend=0))
    return table


def _store(block: Block, table: Table, start: int) -> None:
    rows = slice(start, start + len(block.lines))
    table.lines[rows] = block.lines
    for column, part in zip(table.columns, block.values().T, strict=True):
        column[rows] = part


def shared_header(paths: Sequence[Path]) -> list[str]:
    """The names on the first line, which must be the same in each file that has begun."""
    begun = [path for path in paths if path.stat().st_size] or paths
    firsts = (next(line for line in head(path) if line.strip()) for path in begun)
    first, *others = (line.lstrip("# ").split() for line in firsts)
    for path, other in zip(begun[1:], others, strict=True):
        if other != first:
            raise InputError(
                f"{path} has other columns than {begun[0].name}. Move away files of other runs."
            )
    return first


def _own_pages(length: int) -> Floats:
    """An array whose memory goes back to the system once it is dropped, which malloc's may not."""
    try:
        return np.frombuffer(mmap.mmap(-1, 8 * length, access=mmap.ACCESS_COPY))
    except OSError as error:
        raise MemoryError from error
