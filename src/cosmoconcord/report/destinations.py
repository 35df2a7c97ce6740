"""Checking where outputs will go, before any work is done or any file is touched."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cosmoconcord.core.errors import InputError

REPORT_SUFFIXES = (".html", ".htm")
TABLE_FORMATS = {".tex": "latex", ".md": "markdown", ".csv": "csv"}


def checked_file(
    path: str | Path, suffixes: Iterable[str], inputs: Sequence[str | Path] = ()
) -> Path:
    """A file that can be written, has one of these endings, and is none of the inputs."""
    target, endings = Path(path).expanduser(), list(suffixes)
    if target.suffix.lower() not in endings:
        raise InputError(
            f"{target}: the ending does not name a format for this output. "
            f"End the name with {' or '.join(endings)}."
        )
    checked_folder(target.parent)
    if os.path.isdir(target):  # noqa: PTH112 (Path's own tests raise for a name that is too long)
        raise InputError(f"{target} is a folder. Give the name of a file.")
    if any(_is_same(target, source) for source in inputs):
        raise InputError(f"{target} is an input, and would be overwritten. Choose another name.")
    return target


def checked_folder(path: str | Path) -> Path:
    """A folder that exists or can be made, and can be written in."""
    folder = Path(path).expanduser()
    nearest = next(filter(os.path.exists, [folder.absolute(), *folder.absolute().parents]))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and a folder is needed. Choose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: there is no permission to write here. Choose another path.")
    return folder


def _is_same(target: Path, source: str | Path) -> bool:
    try:
        return target.samefile(Path(source).expanduser())
    except OSError:
        return False
