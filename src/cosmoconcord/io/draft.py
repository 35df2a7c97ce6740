"""What a format's reader hands over: a run as its files spell it, before any row is cut."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.run import Cut, Run
from cosmoconcord.core.validation import check_distinct
from cosmoconcord.io.names import Dialect
from cosmoconcord.io.table import Origin, Table
from cosmoconcord.io.text import number, plain_name
from cosmoconcord.numerics.arrays import Bools, Floats, Ints

BurnIn = str | float  # "auto", or a fraction

LOG_ZERO = -1e29  # samplers write −1e30, −1e300 or −inf
_UNINFORMATIVE = {
    "",
    "test",
    "chain",
    "chains",
    "samples",
    "output",
    "out",
    "run",
    "mcmc",
    "result",
}


@dataclass(frozen=True)
class Options:
    """What the user supplies."""

    burn_in: BurnIn = "auto"
    names: tuple[str, ...] | None = None
    weight_column: str | None = None

    def names_for(self, own: Sequence[str]) -> list[str]:
        """A file's own names, unless the user gave some and these are only placeholders."""
        has_own = not all(re.fullmatch(r"(p|x|param|theta)_?\d+|\d+", name) for name in own)
        return list(own if has_own else self.names or own)


def checked_options(
    burn_in: Any, names: Iterable[str] | None, weight_column: str | None
) -> Options:
    """Options as users type them: the fraction may be text, and the names one string."""
    fraction = number(str(burn_in))
    if burn_in != "auto" and (fraction is None or not 0 <= fraction < 1):
        raise InputError(f'The burn-in is {burn_in}. Give "auto", or a fraction from 0 to below 1.')
    words = names.replace(",", " ").split() if isinstance(names, str) else names
    listed = None if words is None else tuple(str(word) for word in words)
    return Options("auto" if fraction is None else fraction, listed, weight_column)


@dataclass(kw_only=True)
class Draft:
    """Names are the file's own, in `run` too. Readers fill in only what the files have."""

    label: str
    columns: dict[str, Floats]
    run: Run
    weights: Floats | None = None
    log_likelihood: Floats | None = None
    log_prior: Floats | None = None
    log_posterior: Floats | None = None  # up to a constant; serves to find burn-in
    chi2: dict[str, Floats] = field(default_factory=dict)
    chain_ids: Ints | None = None
    chain_names: Sequence[str] = ()  # by chain id
    derived: set[str] = field(default_factory=set)
    periodic: set[str] = field(default_factory=set)
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)  # besides the priors'
    priors: dict[str, ParameterPrior] = field(default_factory=dict)
    extra_priors: tuple[str, ...] = ()
    dialect: Dialect | None = None  # by default, judged from the names
    burn_in_is_gone: bool = False
    origin: Origin | None = None
    dropped: Bools | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def sampled(self) -> dict[str, Floats]:
        """The columns that are not derived."""
        return {name: column for name, column in self.columns.items() if name not in self.derived}

    def record(self, **facts: Any) -> None:
        """Set fields of the run."""
        self.run = replace(self.run, **facts)

    def note(self, text: str) -> None:
        self.record(notes=(*self.run.notes, text))

    def caution(self, text: str) -> None:
        self.record(cautions=(*self.run.cautions, text))

    def add_files(self, *paths: Path | None) -> None:
        files = [*self.run.files, *(str(path) for path in paths if path)]
        self.record(files=tuple(dict.fromkeys(files)))

    def drop(self, rows: Any, reason: str, source: str = "") -> None:
        """Leave out these rows, and record how many were still in."""
        if self.dropped is None:
            self.dropped = np.zeros(len(self), dtype=bool)
        if count := int(np.count_nonzero(~self.dropped[rows])):
            self.dropped[rows] = True
            self.record(cuts=(*self.run.cuts, Cut(reason, count, source)))

    def take_walkers(self, count: int) -> None:
        """The rows go step by step through this many walkers."""
        self.chain_ids = np.arange(len(self)) % count
        self.chain_names = [f"walker {index}" for index in range(min(count, len(self)))]

    def store_evidence(self, value: float, error: float | None) -> None:
        if math.isfinite(value):
            known = error is not None and 0 <= error < math.inf
            self.record(log_evidence=Estimate(value, error if known else None))

    def cool(self, log_posterior: Floats, temperature: float) -> None:
        """Reweight a chain that sampled, and stored, its posterior to the power 1/temperature."""
        if temperature != 1 and temperature > 0 and self.weights is not None:
            self.weights = self.weights * from_log_weights((temperature - 1) * log_posterior)
            self.note(f"The chain was run at temperature {temperature:g}, and is reweighted to 1.")

    def place(self, row: int) -> str:
        """Where a row stands, for a message."""
        return self.origin.of(row) if self.origin else f"{self.label}, row {row + 1}"


def draft_of(table: Table, columns: dict[str, Floats], root: Path, format: str) -> Draft:
    """A draft in which each file of the table is one chain."""
    if not columns:
        raise InputError(f"{table.paths[0]} has no column of parameters. Check the file.")
    files = tuple(str(path) for path in table.paths)
    draft = Draft(
        label=label_of(root),
        columns=columns,
        run=Run(format=format, files=files, cuts=tuple(table.cuts)),
        chain_ids=table.file_ids if len(files) > 1 else None,
        chain_names=[path.name for path in table.paths],
        origin=table.origin,
    )
    if table.cuts:
        names = listing(cut.source for cut in table.cuts)
        draft.note(f"The last row of {names} is cut short; the run may still be being written.")
    for index in np.flatnonzero(np.bincount(table.file_ids, minlength=len(files)) == 0):
        draft.note(f"{table.paths[int(index)].name} holds no rows.")
    return draft


def label_of(root: Path) -> str:
    """A short name: the root's, or its folder's if that says nothing."""
    names = [part.strip("_-. ") for part in reversed(root.absolute().parts[1:])]
    return next((name for name in names if name.lower() not in _UNINFORMATIVE), "chain")


def label_of_file(path: Path) -> str:
    """The label of a run that is one file, without its endings."""
    return label_of(path.with_name(Path(plain_name(path)).stem))


def named(names: Iterable[str], columns: Sequence[Floats], source: object) -> dict[str, Floats]:
    """Columns by name."""
    names = list(names)
    if len(names) != len(columns):
        raise InputError(
            f"{source}: {len(names)} names for {len(columns)} columns of parameters. "
            "Give one name for each, and check that the files belong to one run."
        )
    check_distinct(names, source)
    return dict(zip(names, columns, strict=True))


def default_names(count: int) -> list[str]:
    """Names for columns that have none."""
    return [f"p{index}" for index in range(count)]


def from_log_weights(log_weights: Floats) -> Floats:
    """Weights whose largest is 1. What is not a number stays so, to be reported."""
    finite = log_weights[np.isfinite(log_weights)]
    return np.asarray(np.exp(log_weights - (finite.max() if len(finite) else 0.0)))
