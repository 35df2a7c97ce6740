"""Opening input files, compressed or not, and refusing those that hold no data."""

import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from cosmoconcord.core.errors import InputError
from cosmoconcord.io import limits

BLOCK_BYTES = 2**19
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD](?=[-+]?\d)|(?=[-+]\d{3}$))")


def plain_name(path: Path) -> str:
    """A file's name without the suffix of its compression."""
    return path.stem if path.suffix in _OPENERS else path.name


def beside(root: Path, *suffixes: str) -> Path | None:
    """The first file that exists among the root with each suffix, compressed or not."""
    paths = (Path(f"{root}{suffix}{packed}") for suffix in suffixes for packed in ("", *_OPENERS))
    return next((path for path in paths if path.is_file()), None)


def matching(folder: Path, pattern: str) -> list[Path]:
    """The files whose plain names match, in natural order; of x and x.gz, only x."""
    entries = folder.iterdir() if folder.is_dir() else []
    files = [p for p in entries if re.fullmatch(pattern, plain_name(p)) and p.is_file()]
    found = {plain_name(p): p for p in sorted(files, reverse=True)}
    return [found[n] for n in sorted(found, key=lambda n: re.sub(r"\d+", _padded, n))]


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(12)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed."""
    try:
        with path.open("rb") as raw:
            if raw.read(64).startswith(b"version https://git-lfs"):
                raise InputError(
                    f"{path} is a Git LFS pointer, not the data. Fetch it with `git lfs pull`."
                )
        with _OPENERS.get(path.suffix, open)(path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} cannot be decompressed ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None


@contextmanager
def reporting_damage(path: Path, kind: str) -> Iterator[None]:
    """Name the file when a library fails on it; their errors for damaged input are of any type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path} is damaged, empty or not {kind} ({type(error).__name__}: {cause}). "
            "Copy it again, or give its format."
        ) from error


def chunks(path: Path, most: int = limits.MOST_TABLE_BYTES) -> Iterator[bytes]:
    """A file in pieces, refused as soon as it passes `most` bytes or expands beyond reason."""
    with opened(path) as stream:
        size = 0
        while chunk := stream.read(BLOCK_BYTES):
            size += len(chunk)
            limits.check_expansion(size, path, most, os.lseek(stream.fileno(), 0, os.SEEK_CUR))
            yield chunk


def read_text(path: Path, most: int = limits.MOST_TEXT_BYTES) -> str:
    """A whole small file."""
    return _decoded(b"".join(chunks(path, most)))


def head(path: Path) -> list[str]:
    """The first lines of a file that should hold data."""
    start = b"".join(islice(chunks(path), 2))
    if b"\0" in start[:200]:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or give a binary file its usual suffix."
        )
    text = _decoded(start)
    if not text.strip():
        raise InputError(
            f"{path} is empty. Check that the run wrote its samples, or copy it again."
        )
    return text.splitlines()


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def number(word: str) -> float | None:
    """The value of a word, also as Fortran writes it (1D-3, 0.1-100); None if it has none."""
    try:
        return float(_FORTRAN_EXPONENT.sub("e", word.replace("−", "-")).replace("_", " "))
    except ValueError:
        return None


def numbers_in(words: list[str], source: object) -> list[float]:
    """The values of words that must all be numbers."""
    values = [number(word) for word in words]
    if None in values:
        raise InputError(
            f"{source}: {words[values.index(None)][:40]!r} is not a number. Correct it."
        )
    return [value for value in values if value is not None]


def key_values(path: Path | None) -> dict[str, str]:
    """The `key = value` lines of a file that may not exist."""
    lines = read_text(path).splitlines() if path else []
    pairs = (line.partition("=") for line in lines if not line.lstrip().startswith("#"))
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}
