"""The measures that `compare` knows, and the relations for which each is defined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.posterior import Relation
from cosmoconcord.core.result import Result
from cosmoconcord.core.validation import check_choice
from cosmoconcord.core.words import words_of
from cosmoconcord.measures.best_fit_percentile import best_fit_percentile_of
from cosmoconcord.measures.effective_parameters import effective_parameters_of
from cosmoconcord.measures.evidence_ratio import evidence_ratio_of
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.parameter_shift import parameter_shift_of
from cosmoconcord.measures.q_dm import q_dm_of
from cosmoconcord.measures.q_dmap import q_dmap_of
from cosmoconcord.measures.q_udm import q_udm_of
from cosmoconcord.measures.surprise import surprise_of
from cosmoconcord.measures.suspiciousness import suspiciousness_of
from cosmoconcord.measures.verde_t import verde_t_of
from cosmoconcord.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Request:
    """Two runs, and how they are related."""

    pair: Pair
    relation: Relation
    cross_cov: Floats | None = None

    @property
    def is_separate(self) -> bool:
        return self.relation == "independent" and self.cross_cov is None


Measure = Callable[[Request], Result]


def _of_separate_runs(measure: Callable[[Pair], Result]) -> Measure:
    def run(request: Request) -> Result:
        if request.relation == "update":
            raise NotApplicable("Needs a separate run of each data set (compare A B --joint AB).")
        return measure(_uncorrelated(request))

    return run


def _uncorrelated(request: Request) -> Pair:
    if request.cross_cov is not None:
        raise NotApplicable("Needs runs whose errors are not correlated.")
    return request.pair


MEASURES: dict[str, Measure] = {
    "parameter_shift": _of_separate_runs(parameter_shift_of),
    "surprise": lambda r: surprise_of(r.pair, r.relation, r.cross_cov),
    "suspiciousness": _of_separate_runs(suspiciousness_of),
    "evidence_ratio": _of_separate_runs(evidence_ratio_of),
    "verde_t": _of_separate_runs(verde_t_of),
    "best_fit_percentile": lambda r: best_fit_percentile_of(_uncorrelated(r), r.relation),
    "q_dm": _of_separate_runs(q_dm_of),
    "q_udm": lambda r: q_udm_of(_uncorrelated(r), r.relation),
    "q_dmap": _of_separate_runs(q_dmap_of),
    "effective_parameters": lambda r: effective_parameters_of(r.pair),
}


def measures_to_run(only: Sequence[str] | None) -> list[str]:
    """The measures that were asked for, in the order in which they are shown."""
    asked = MEASURES if only is None else words_of(only)
    kinds = [word.strip().lower().replace("-", "_") for word in asked]
    for kind in kinds:
        check_choice(kind, list(MEASURES), "measure")
    return [kind for kind in MEASURES if kind in kinds or not kinds]
