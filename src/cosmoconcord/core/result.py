"""What every result shares: strict JSON, and a plain display for terminals and notebooks.

A result is a frozen, keyword-only dataclass whose field names are its JSON keys. Fields hold
finite numbers, text, tuples, dicts, arrays, plain dataclasses and other results.
"""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

import numpy as np

from cosmoconcord.core.estimate import Estimate, Significance

SCHEMA = 1


class Result:
    """The base of all results. Subclasses set `kind` and `title`, and list their `rows`."""

    kind: ClassVar[str]  # the JSON name of the result; for a measure, its key in `compare`
    title: ClassVar[str]
    how_to_read: ClassVar[str] = ""
    derived_keys: ClassVar[tuple[str, ...]] = ()  # properties that JSON holds beside the fields

    @property
    def references(self) -> tuple[str, ...]:
        """The papers to cite. Most subclasses set a constant."""
        return ()

    def rows(self) -> list[tuple[str, str]]:
        """The (quantity, value) pairs that a reader wants, most important first."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON."""
        keys = [*self.derived_keys, *_field_names(self)]
        return {"schema": SCHEMA, "kind": self.kind} | {k: plain(getattr(self, k)) for k in keys}

    def __str__(self) -> str:
        rows = self._rows_and_notes()
        width = max((len(name) for name, _ in rows), default=0)
        return "\n".join([self.title, *(f"  {name:<{width}}  {value}" for name, value in rows)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        body = "".join(
            f"<tr>{cell(html.escape(name))}{cell(html.escape(value))}</tr>"
            for name, value in self._rows_and_notes()
        )
        return f"<table><caption>{html.escape(self.title)}</caption>{body}</table>"

    def _rows_and_notes(self) -> list[tuple[str, str]]:
        return [*self.rows(), *(("note", note) for note in getattr(self, "notes", ()))]


@dataclass(frozen=True, kw_only=True, eq=False)
class Tension(Result):
    """A result that puts a σ on a disagreement, or says why it cannot."""

    derived_keys: ClassVar[tuple[str, ...]] = ("p_value", "sigma", "is_bound")

    significance: Significance
    notes: tuple[str, ...] = ()  # cautions about the inputs or the method

    @property
    def p_value(self) -> float | None:
        return self.significance.p_value

    @property
    def sigma(self) -> Estimate | None:
        return self.significance.sigma

    @property
    def is_bound(self) -> bool:
        return self.significance.is_bound


def plain(value: Any) -> Any:
    """`value` as JSON types, with null for a number that is not finite."""
    if isinstance(value, Result):
        return value.to_dict()
    if is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in _field_names(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _field_names(instance: Any) -> list[str]:
    return [field.name for field in fields(instance)]
