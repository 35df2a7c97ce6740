"""Finished blocks of mocks on disk, as a NumPy archive without pickles."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.files import replacing
from cosmoconcord.numerics.arrays import Floats, Ints

VERSION = 1
_REMEDY = "Delete it to start again (calibrate --restart), or name another checkpoint."


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`fingerprint` identifies the inputs. A block that is not done has −1 calls."""

    path: Path
    fingerprint: str

    def save(self, rows: Floats, calls: Ints) -> None:
        with replacing(self.path) as temporary, temporary.open("wb") as file:
            np.savez(file, version=VERSION, fingerprint=self.fingerprint, rows=rows, calls=calls)

    def restore(self, rows: Floats, calls: Ints) -> None:
        """Fill the arrays from the file, if there is one."""
        if not self.path.exists():
            return
        try:
            with self.path.open("rb") as file:
                saved = np.lib.npyio.NpzFile(file, allow_pickle=False)
                version = int(saved["version"])
                is_ours = version == VERSION and str(saved["fingerprint"]) == self.fingerprint
                if is_ours:
                    rows[:], calls[:] = saved["rows"], saved["calls"]
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.path} is not a readable checkpoint. {_REMEDY}") from error
        if version != VERSION:
            raise InputError(
                f"{self.path} is a checkpoint of version {version}, and this release reads "
                f"version {VERSION}. {_REMEDY}"
            )
        if not is_ours:
            raise InputError(
                f"{self.path} was written for other inputs: the data, model, prior, options or "
                f"seed have changed. {_REMEDY}"
            )
