"""The result of `compare`."""

from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.diagnostics import Diagnostics
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.result import Result, Tension


@dataclass(frozen=True)
class Verdict:
    """The one number to quote."""

    measure: str
    sigma: Estimate
    p_value: float
    is_bound: bool


@dataclass(frozen=True)
class Constraint:
    """One run's constraint on one parameter."""

    mean: float
    std: float

    def __str__(self) -> str:
        return str(Estimate(self.mean, self.std))


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison(Result):
    """Every measure that two runs support, and the verdict."""

    kind: ClassVar[str] = "comparison"
    title: ClassVar[str] = "Comparison"

    headline: str
    verdict: Verdict | None
    labels: tuple[str, str]
    relation: str
    parameters: tuple[str, ...]
    constraints: dict[str, dict[str, Constraint]]  # run: parameter: constraint
    left_out: dict[str, str]  # parameter: why
    measures: dict[str, Result]
    skipped: dict[str, str]  # measure: what it would need
    inputs: tuple[Diagnostics, ...]
    notes: tuple[str, ...]

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("verdict", self.headline),
            ("parameters", ", ".join(self.parameters)),
            *(
                (m.title, str(m.significance) if isinstance(m, Tension) else " ".join(m.rows()[0]))
                for m in self.measures.values()
            ),
            ("skipped", ", ".join(self.skipped) or "nothing"),
        ]
