"""The results inside a whole analysis, and their short names. Tables use these too."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from cosmoconcord.analysis.matrix_result import TensionMatrix
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import Significance
from cosmoconcord.core.result import Result
from cosmoconcord.simulation.goodness import GoodnessOfFit
from cosmoconcord.simulation.surprise_result import CalibratedMeasure

Wanted = TypeVar("Wanted", bound=Result)


def parts(result: Result | Sequence[Result]) -> Iterator[Result]:
    """A result and every result that it holds, outermost first."""
    if isinstance(result, list | tuple):
        for each in result:
            yield from parts(each)
        return
    if not isinstance(result, Result):
        raise InputError(f"A {type(result).__name__} is not a result. Give one, as from `compare`.")
    yield result
    if isinstance(result, TensionMatrix):
        yield from parts([cell.surprise for cell in result.cells if cell.surprise])
    for holder in ("measures", "calibrated"):
        yield from parts(list(getattr(result, holder, {}).values()))


def parts_of_type(result: Result | Sequence[Result], *types: type[Wanted]) -> list[Wanted]:
    """Those of the wanted types, of which there must be one."""
    if found := [part for part in parts(result) if isinstance(part, types)]:
        return found
    wanted = " or ".join(cls.__name__ for cls in types)
    raise InputError(
        f"This figure draws a {wanted}, and the result holds none. Give one that does."
    )


def measure_label(result: Result) -> str:
    """A measure's title, with what tells it from others of its kind."""
    if isinstance(result, CalibratedMeasure):
        return f"{result.null.label}, simulated"
    return f"{result.title}, {result.label}" if isinstance(result, GoodnessOfFit) else result.title


def short_sigma(significance: Significance) -> str:
    """'2.9σ', '≥ 4.5σ' or 'no σ'."""
    if significance.sigma is None or significance.is_bound:
        return significance.sigma_text.replace("at least", "≥")
    return f"{significance.sigma.value:.1f}σ"
