"""The one reader of text tables.

A first pass counts lines, so that limits are checked and memory is taken only once. In the second,
one thread converts blocks, and the other splits the next ones and then helps.
"""

import mmap
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import Cut
from cosmoconcord.io import limits
from cosmoconcord.io.blocks import Block, Layout, Splitter, measure
from cosmoconcord.io.text import head
from cosmoconcord.numerics.arrays import Floats, Ints

CUT_SHORT = "the last row is cut short, as when a run is still being written"
_MOST_QUEUED = 3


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
    n_rows, ends = 0, []
    with _second_thread() as share:
        for path, (n_bytes, _), comments in zip(paths, sizes, table.comments, strict=True):
            splitter = Splitter(path, layout, layout.n_columns or len(table.columns), comments)
            for block in splitter.blocks(n_bytes):
                if not table.columns:
                    limits.check_shape(capacity, splitter.n_columns, path)
                    table.columns = [_own_pages(capacity) for _ in range(splitter.n_columns)]
                    table.lines = np.empty(capacity, np.int32)
                share(partial(_store, block, table, n_rows))
                n_rows += len(block.lines)
            if splitter.short_row:
                table.cuts.append(Cut(CUT_SHORT, 1, path.name))
            ends.append(n_rows)
    if not n_rows:
        raise InputError(
            f"{paths[0]} holds no complete row of numbers. Check that the run wrote its samples."
        )
    table.columns = [column[:n_rows] for column in table.columns]
    table.lines = table.lines[:n_rows]
    table.file_ids = np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(ends, prepend=0))
    return table


@contextmanager
def _second_thread() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Yield a function that queues a job, or does it at once while the queue is full.

    Of several errors, that of the earliest job is raised.
    """
    queued = deque[Future[None]]()

    def share(job: Callable[[], None]) -> None:
        while queued and queued[0].done():
            queued[0].result()  # a job that failed stays first
            queued.popleft()
        if len(queued) < _MOST_QUEUED:
            queued.append(pool.submit(job))
        else:
            job()

    with ThreadPoolExecutor(1) as pool:
        try:
            yield share
        finally:
            for future in queued:
                future.result()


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
