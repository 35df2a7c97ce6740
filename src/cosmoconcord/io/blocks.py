"""Splitting a text table into blocks of rows.

NumPy finds the edges of all words in a block, and Arrow converts them where they lie.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits
from cosmoconcord.io.text import chunks, number, numbers_in
from cosmoconcord.numerics.arrays import Floats, Ints

_NEWLINE, _SPACE = ord("\n"), ord(" ")
_COMMENT = re.compile(rb"#(?!N/A|[A-Z/0]+[!?])[^\n]*")  # not a spreadsheet's #DIV/0!


@dataclass(frozen=True)
class Layout:
    """How a table differs from numbers between blanks."""

    n_columns: int | None = None  # by default, as many as in the first row
    header_lines: int = 0
    delimiter: str = ""
    decimal_comma: bool = False
    text_columns: tuple[int, ...] = ()  # read as zeros
    hand_saved: bool = False  # its last line need not end with a line break


@dataclass(frozen=True)
class Block:
    """Whole rows, split into words but not yet converted."""

    path: Path
    text: bytes
    edges: Ints  # the start and end of each word
    lines: Ints
    text_columns: tuple[int, ...]

    def values(self) -> Floats:
        """(rows, columns). Words and gaps alternate in one Arrow array; the gaps count as null."""
        import pyarrow as pa

        edges = self.edges
        is_number = np.zeros(len(edges), dtype=bool).reshape(len(self.lines), -1, 2)
        is_number[..., 0] = True
        is_number[:, list(self.text_columns)] = False
        parts = [np.packbits(is_number, bitorder="little"), np.append(edges, edges[-1]), self.text]
        words = pa.Array.from_buffers(pa.string(), len(edges), [pa.py_buffer(p) for p in parts])
        try:
            numbers = words.cast(pa.float64(), memory_pool=pa.system_memory_pool())
        except (pa.ArrowInvalid, UnicodeDecodeError):
            return self._values_word_by_word()
        return np.frombuffer(numbers.buffers()[1], count=len(edges)).reshape(is_number.shape)[
            ..., 0
        ]

    def _values_word_by_word(self) -> Floats:
        """Takes Fortran's exponents, and names the line of a word that is no number."""
        rows = []
        for line, spans in zip(self.lines, self.edges.reshape(len(self.lines), -1, 2), strict=True):
            words = [self.text[start:end].decode(errors="replace") for start, end in spans.tolist()]
            for column in self.text_columns:
                words[column] = "0"
            rows.append(numbers_in(words, f"{self.path}, line {line}"))
        return np.array(rows)


def measure(path: Path) -> tuple[int, int]:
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
class Splitter:
    """One file, block by block."""

    path: Path
    layout: Layout
    n_columns: int
    comments: list[tuple[int, str]]
    line: int = 1  # the number of the next block's first line
    short_row: InputError | None = None  # a fault only if another row follows
    last_widths: Ints = field(default_factory=lambda: np.zeros(1, int))  # of recent last words
    line_lengths: Ints = field(default_factory=lambda: np.zeros(1, int))

    def blocks(self, n_bytes: int) -> Iterator[Block]:
        """The rows in the bytes that were there when counted."""
        rest = b""
        for index, chunk in enumerate(chunks(self.path)):
            chunk, n_bytes = chunk[: max(n_bytes, 0)], n_bytes - len(chunk)
            chunk = _with_newlines(chunk if index else chunk.removeprefix(codecs.BOM_UTF8))
            end = chunk.rfind(b"\n") + 1
            if end:
                yield from self._split(b"".join([b" ", rest, memoryview(chunk)[:end]]))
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
            yield from self._split(b" " + rest + b"\n")

    def _may_be_cut(self, rest: bytes) -> bool:
        """Whether a last line without a line break may have lost digits."""
        words = self._blank_separated(rest).split()
        if not words or b"#" in rest or rest[-1:].isspace():
            return False
        if len(self.line_lengths) > 2 and (self.line_lengths == len(rest) + 1).all():
            return False
        if not self.last_widths.any():
            return not self.layout.hand_saved
        usual = self.last_widths.min() if self.layout.hand_saved else self.last_widths.max()
        word = words[-1].decode(errors="replace")
        is_text = len(words) - 1 in self.layout.text_columns
        return not is_text and (number(word) is None or len(word.lstrip("-")) < usual)

    def _split(self, block: bytes) -> Iterator[Block]:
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
            yield Block(self.path, block, edges, lines, self.layout.text_columns)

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
