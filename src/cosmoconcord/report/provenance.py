"""What is needed to repeat a result: versions, command, seed and the hashes of its inputs."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from cosmoconcord import __version__
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result


@dataclass(frozen=True)
class Provenance:
    """The home folder is written as ~, because reports are sent to other people."""

    facts: dict[str, str]
    hashes: dict[str, str]  # file: its SHA-256


def provenance(files: Sequence[str | Path], command: str | None, seed: int | None) -> Provenance:
    libraries = f"NumPy {np.__version__}, SciPy {scipy.__version__}"
    facts = {
        "version": f"cosmoconcord {__version__} (Python {platform.python_version()}, {libraries})",
        "command": command and without_home(command),
        "seed": None if seed is None else str(seed),
    }
    hashes = {without_home(str(file)): _sha256(Path(file)) for file in files}
    return Provenance({name: fact for name, fact in facts.items() if fact}, hashes)


def input_files(
    result: Result, posteriors: Sequence[Posterior] = (), others: Sequence[str | Path] = ()
) -> list[str]:
    """Every file that went into a result, once."""
    readings = [*getattr(result, "inputs", ()), *(run.run for run in posteriors)]
    files = [*(file for reading in readings for file in reading.files), *map(str, others)]
    return list(dict.fromkeys(files))


def without_home(text: str) -> str:
    home = Path.home()
    return text if home == home.parent else text.replace(f"{home}/", "~/")


def _sha256(file: Path) -> str:
    if not file.is_file():
        return "not found when this report was written"
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
