"""The table that sums up each kind of result, before it is given a format."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Self, TypeAlias

from cosmoconcord.analysis.matrix_result import TensionMatrix
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.measures.model_comparison import ModelComparison
from cosmoconcord.plots.parts import measure_label, parts

# The field that holds a measure's own statistic, and its symbol.
_STATISTICS = {
    "surprise_bits": "S (bits)",
    "relative_entropy_bits": "D (bits)",
    "log_r": "ln R",
    "log_s": "ln S",
    "log_t": "ln T",
    "q": "Q",
    "chi2": "χ²",
    "raw": "raw percentile",
    "value": "observed",
}


@dataclass(frozen=True)
class Number:
    """A cell that is rounded for people, and keeps its digits for programs."""

    value: float
    error: float | None
    text: str

    @classmethod
    def of(cls, number: Estimate | float | None) -> Self | None:
        if number is None:
            return None
        estimate = number if isinstance(number, Estimate) else Estimate(number)
        text = str(estimate) if estimate.error else f"{estimate.value:.4g}"
        return cls(estimate.value, estimate.error, text)


Cell: TypeAlias = str | Number | None


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def of(cls, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Self:
        """The table without its empty columns."""
        kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
        return cls(tuple(header[i] for i in kept), tuple(tuple(r[i] for i in kept) for r in rows))

    @property
    def is_numeric(self) -> tuple[bool, ...]:
        columns = zip(*self.rows, strict=True)
        return tuple(any(isinstance(cell, Number) for cell in column) for column in columns)


def cell_text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Number) else "–" if cell is None else cell


@singledispatch
def table_of(result: Result) -> Table:
    """One row for each measure of tension; for any other result, its own rows."""
    verdict = getattr(getattr(result, "verdict", None), "measure", None)
    rows = [
        [measure_label(part), *_statistic(part), *_tail(part.significance, part.kind == verdict)]
        for part in parts(result)
        if isinstance(part, Tension)
    ]
    if not rows:
        return Table.of(["Quantity", "Value"], result.rows())
    return Table.of(["Measure", "Statistic", "Value", *_TAIL], rows)


@table_of.register
def _of_matrix(result: TensionMatrix) -> Table:
    rows: list[list[Cell]] = []
    for cell in result.cells:
        keys = ("relative_entropy_bits", "expected_bits", "surprise_bits")
        bits = [Number.of(getattr(cell.surprise, key, None)) for key in keys]
        sigma, p, remark = _tail(cell.significance)
        lower = cell.surprise.p_value_lower if cell.surprise else None
        p_lower = None if lower is None else Number(lower, None, f"{lower:.3g}")
        drivers = ", ".join(cell.drivers) if cell.sigma is not None else ""
        rows.append([cell.first, cell.second, *bits, sigma, p, p_lower, drivers, remark])
    runs = ["From", "To"] if result.is_in_order else ["First", "Second"]
    gains = ["D (bits)", "⟨D⟩ (bits)", "S (bits)"]
    return Table.of([*runs, *gains, *_TAIL[:2], "Lower-tail p", "Mostly in", _TAIL[2]], rows)


@table_of.register
def _of_models(result: ModelComparison) -> Table:
    rows: list[list[Cell]] = []
    for model, factor in zip(result.models, [None, *result.bayes_factors], strict=False):
        evidence, probability = model.evidence, model.posterior_probability
        numbers = [evidence.log_evidence, evidence.mean_log_likelihood, evidence.kl_divergence]
        rows.append(
            [
                model.label,
                *map(Number.of, [*numbers, factor.log_bayes_factor if factor else None]),
                Number(probability.value, probability.error, f"{probability.value:.3g}"),
                "reference"
                if factor is None
                else _grade(factor.grade, factor.favours == model.label),
            ]
        )
    return Table.of(
        ["Model", "ln Z", "⟨ln L⟩", "Occam penalty", "ln B", "Probability", "Grade"], rows
    )


_TAIL = ("Tension (σ)", "p", "Remark")


def _tail(significance: Significance, is_verdict: bool = False) -> list[Cell]:
    sigma, p = significance.sigma, significance.p_value
    if sigma is None or p is None:
        return [None, None, "no σ"]
    is_bound = significance.is_bound
    text = significance.sigma_text.replace("at least", "≥").removesuffix("σ")
    return [
        Number(sigma.value, None if is_bound else sigma.error, text),
        Number(p, None, "≤ " * is_bound + significance.p_text),
        ", ".join(["verdict"] * is_verdict + ["σ is a lower bound"] * is_bound),
    ]


def _statistic(result: Result) -> list[Cell]:
    for field, symbol in _STATISTICS.items():
        if hasattr(result, field):
            return [symbol, Number.of(getattr(result, field))]
    return ["", ""]


def _grade(grade: str, is_favoured: bool) -> str:
    return f"{grade}, {'for' if is_favoured else 'against'}"
