"""The result of `matrix`."""

from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.diagnostics import Diagnostics
from cosmoconcord.core.estimate import Significance
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.parameter_shift import ParameterShift
from cosmoconcord.measures.surprise_result import Surprise


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell:
    """One pair, with the σ that `compare` gives it, or the reason why it has none."""

    first: str
    second: str
    significance: Significance
    sigma: float | None
    p_value: float | None
    parameters: tuple[str, ...] = ()  # empty when the two could not be compared at all
    drivers: tuple[str, ...] = ()
    surprise: Surprise | None = None  # for runs in order
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class TensionMatrix(Tension):
    """Every pair of several runs. The significance is the worst pair's, among so many."""

    kind: ClassVar[str] = "matrix"
    title: ClassVar[str] = "Tension matrix"
    how_to_read: ClassVar[str] = (
        "Among many pairs, some stand out by chance. The overall significance is the smallest "
        "p-value times the number of pairs compared (Bonferroni's bound), which holds although "
        "pairs share runs."
    )

    headline: str
    labels: tuple[str, ...]
    measure: str  # "parameter_shift", or "surprise" for runs in order
    relation: str
    cells: tuple[Cell, ...]  # each run against every later one
    worst: tuple[str, str] | None
    n_compared: int
    inputs: tuple[Diagnostics, ...]

    @property
    def is_in_order(self) -> bool:
        return self.measure == "surprise"

    @property
    def references(self) -> tuple[str, ...]:
        """For runs in order, each cell's Surprise brings its own."""
        return () if self.is_in_order else ParameterShift.references

    @property
    def skipped(self) -> dict[str, str]:
        """Each pair without a σ, and why."""
        reasons = {self.name_of(cell): cell.significance.reason for cell in self.cells}
        return {pair: reason for pair, reason in reasons.items() if reason}

    @property
    def compared_in(self) -> dict[str, str]:
        """The parameters of each pair, or once for all if they are the same."""
        each = {self.name_of(c): ", ".join(c.parameters) for c in self.cells if c.parameters}
        distinct = set(each.values())
        return {"every pair": distinct.pop()} if len(distinct) == 1 else each

    def name_of(self, cell: Cell) -> str:
        return f"{cell.first} {'→' if self.is_in_order else 'and'} {cell.second}"

    def rows(self) -> list[tuple[str, str]]:
        each = [(self.name_of(cell), str(cell.significance)) for cell in self.cells]
        return [("verdict", self.headline), *each]
