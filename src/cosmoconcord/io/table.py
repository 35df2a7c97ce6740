"""The one reader of text tables.

A first pass counts lines, so that limits are checked and memory is taken only once. The second
finds the edges of all words in a block with NumPy, and Arrow converts them where they lie.
"""

import codecs
import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.run import Cut
from cosmoconcord.io import limits
from cosmoconcord.io.text import chunks, head, number, numbers_in
from cosmoconcord.numerics.arrays import Floats, Ints

CUT_SHORT = "the last row is cut short, as when a run is still being written"
_NEWLINE, _SPACE = ord("\n"), ord(" ")
_COMMENT = re.compile(rb"#[^\n]*")


@dataclass(frozen=True)
class Layout:
    """How a table differs from numbers between blanks."""

    n_columns: int | None = None  # by default, as many as in the first row
    header_lines: int = 0
    delimiter: str = ""
    decimal_comma: bool = False
    text_columns: tuple[int, ...] = ()  # read as zeros
    hand_saved: bool = False  # its last line need not end with a line break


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
    sizes = [_measure(path) for path in paths]
    capacity = sum(n_lines for _, n_lines in sizes)
    table = Table(paths, [], np.empty(0, np.int32), np.empty(0, np.int32), [[] for _ in paths])
    n_rows, ends = 0, []
    for path, (n_bytes, _), comments in zip(paths, sizes, table.comments, strict=True):
        parser = _Parser(path, layout, layout.n_columns or len(table.columns), comments)
        for values, lines in parser.rows(n_bytes):
            if not table.columns:
                limits.check_shape(capacity, values.shape[1], path)
                table.columns = [_own_pages(capacity) for _ in range(values.shape[1])]
                table.lines = np.empty(capacity, np.int32)
            rows = slice(n_rows, n_rows + len(lines))
            for column, part in zip(table.columns, values.T, strict=True):
                column[rows] = part
            table.lines[rows], n_rows = lines, rows.stop
        if parser.short_row:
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


def _measure(path: Path) -> tuple[int, int]:
    """The number of bytes, and the most rows that they can hold."""
    n_bytes, n_lines = 0, 1
    for chunk in chunks(path):
        n_bytes += len(chunk)
        n_lines += int(np.count_nonzero(np.frombuffer(_with_newlines(chunk), np.uint8) == _NEWLINE))
    return n_bytes, n_lines


def _with_newlines(chunk: bytes) -> bytes:
    """Line ends as \\n. A last \\r stays, as a blank, because its \\n may come next."""
    return re.sub(rb"\r(?=[^\n])", b"\n", chunk) if b"\r" in chunk else chunk


@dataclass
class _Parser:
    """One file, block by block."""

    path: Path
    layout: Layout
    n_columns: int
    comments: list[tuple[int, str]]
    line: int = 1  # the number of the next block's first line
    short_row: InputError | None = None  # a fault only if another row follows
    last_widths: Ints = field(default_factory=lambda: np.zeros(1, int))  # of recent last words
    line_lengths: Ints = field(default_factory=lambda: np.zeros(1, int))

    def rows(self, n_bytes: int) -> Iterator[tuple[Floats, Ints]]:
        """Blocks of rows with their line numbers, from the bytes that were there when counted."""
        rest = b""
        for index, chunk in enumerate(chunks(self.path)):
            chunk, n_bytes = chunk[: max(n_bytes, 0)], n_bytes - len(chunk)
            chunk = _with_newlines(chunk if index else chunk.removeprefix(codecs.BOM_UTF8))
            end = chunk.rfind(b"\n") + 1
            if end:
                yield from self._parse(b"".join([b" ", rest, memoryview(chunk)[:end]]))
            rest = chunk[end:] if end else rest + chunk
            if len(rest) > limits.MOST_LINE_BYTES:
                raise InputError(
                    f"{self.path}, line {self.line} is longer than the limit of 1 MB. "
                    "Write one row for each sample."
                )
        if self._may_be_cut(rest):
            self._refuse_after_short_row()
            self.short_row = self._wrong_count(self.line, 0)
        else:
            yield from self._parse(b" " + rest + b"\n")

    def _may_be_cut(self, rest: bytes) -> bool:
        """Whether a last line without a line break may have lost digits."""
        words = self._blank_separated(rest).split()
        if not words or b"#" in rest or rest[-1:].isspace():
            return False
        if len(self.line_lengths) > 2 and (self.line_lengths == len(rest) + 1).all():
            return False
        usual = self.last_widths.min() if self.layout.hand_saved else self.last_widths.max()
        word = words[-1].decode(errors="replace")
        is_text = len(words) - 1 in self.layout.text_columns
        return not is_text and (number(word) is None or len(word.lstrip("-")) < usual)

    def _parse(self, block: bytes) -> Iterator[tuple[Floats, Ints]]:
        """A block starts with a blank and ends with a line break."""
        block = self._blank_separated(self._without_comments(block))
        text = np.frombuffer(block, np.uint8)
        in_word = text > _SPACE
        edges = np.flatnonzero(in_word[1:] != in_word[:-1]).astype(np.int32) + 1  # start, end, ...
        breaks = np.flatnonzero(text == _NEWLINE).astype(np.int32)
        counts = np.diff(np.searchsorted(edges, breaks, side="right"), prepend=0) // 2
        filled = np.flatnonzero(counts)
        lines, counts = filled + self.line, counts[filled]
        self.line += len(breaks)
        lines = lines[: self._count_whole_rows(lines, counts)]
        if len(lines):
            edges = edges[: 2 * self.n_columns * len(lines)]
            starts, ends = edges.reshape(len(lines), -1)[-100:, -2:].T
            self.last_widths = ends - starts - (text[starts] == ord("-"))
            self.line_lengths = np.diff(breaks[-100:])
            yield self._convert(block, edges, lines), lines

    def _without_comments(self, block: bytes) -> bytes:
        if (header := self.layout.header_lines + 1 - self.line) > 0:
            *skipped, block = block.split(b"\n", header)
            block = b" " + b"\n" * len(skipped) + block
        if b"#" not in block:
            return block
        line, position = self.line, 0
        for comment in _COMMENT.finditer(block):
            line, position = line + block.count(b"\n", position, comment.start()), comment.start()
            if len(self.comments) < limits.MOST_COMMENTS:
                self.comments.append((line, comment[0].decode(errors="replace").rstrip()))
        return _COMMENT.sub(b"", block)

    def _blank_separated(self, block: bytes) -> bytes:
        layout = self.layout
        if not layout.delimiter:
            return block
        if layout.text_columns:
            block = b" " + block.replace(b" ", b"")
        block = block.replace(layout.delimiter.encode(), b" ").replace(b'"', b" ")
        return block.replace(b",", b".") if layout.decimal_comma else block

    def _count_whole_rows(self, lines: Ints, counts: Ints) -> int:
        if not len(lines):
            return 0
        self._refuse_after_short_row()
        self.n_columns = self.n_columns or int(counts[0])
        limits.check_shape(1, self.n_columns, self.path)
        wrong = np.flatnonzero(counts != self.n_columns)
        if not len(wrong):
            return len(lines)
        error = self._wrong_count(int(lines[wrong[0]]), int(counts[wrong[0]]))
        if wrong[0] < len(lines) - 1 or counts[-1] > self.n_columns:
            raise error
        self.short_row = error
        return len(lines) - 1

    def _refuse_after_short_row(self) -> None:
        if self.short_row:
            raise self.short_row

    def _wrong_count(self, line: int, count: int) -> InputError:
        return InputError(
            f"{self.path}, line {line}: {count} values, where {self.n_columns} are expected. "
            "Repair or remove that line, or check that the names and files belong to one run."
        )

    def _convert(self, block: bytes, edges: Ints, lines: Ints) -> Floats:
        import pyarrow as pa

        # Words and the gaps between them alternate in one string array; the gaps count as null.
        is_number = np.zeros((len(lines), self.n_columns, 2), dtype=bool)
        is_number[..., 0] = True
        is_number[:, list(self.layout.text_columns)] = False
        buffers = [np.packbits(is_number, bitorder="little"), np.append(edges, edges[-1]), block]
        words = pa.Array.from_buffers(pa.string(), len(edges), [pa.py_buffer(b) for b in buffers])
        try:
            values = np.frombuffer(words.cast(pa.float64()).buffers()[1], count=len(edges))[::2]
        except (pa.ArrowInvalid, UnicodeDecodeError):
            return self._convert_slowly(block, lines)
        return values.reshape(len(lines), -1)

    def _convert_slowly(self, block: bytes, lines: Ints) -> Floats:
        """Takes Fortran's exponents, and names the line of a word that is no number."""
        words = [word.decode(errors="replace") for word in re.findall(rb"[^\x00- ]+", block)]
        rows = []
        for index, line in enumerate(lines):
            row = words[index * self.n_columns : (index + 1) * self.n_columns]
            for column in self.layout.text_columns:
                row[column] = "0"
            rows.append(numbers_in(row, f"{self.path}, line {line}"))
        return np.array(rows)
