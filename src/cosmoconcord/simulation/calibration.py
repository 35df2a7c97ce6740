"""Every simulation that a model file supports, as one result."""

import runpy
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.simulation.best_fits import compare_best_fits
from cosmoconcord.simulation.dataset import Dataset
from cosmoconcord.simulation.goodness import check_refit, goodness_of_fit
from cosmoconcord.simulation.problem import named
from cosmoconcord.simulation.surprise import simulate_surprise

PARTS = ("surprise", "best-fits", "goodness")
_USAGE = (
    "It must define `prior` and `first = Dataset(...)`, and may define `second`, `constraint`, "
    "`cross_cov` and `relation`."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Calibration(Result):
    """The first of `measures` is the verdict: the Surprise, where there are two data sets."""

    kind = "calibration"
    title = "Calibration by simulation"

    headline: str
    measures: dict[str, Result]
    skipped: dict[str, str]

    @classmethod
    def of(cls, measures: dict[str, Tension], skipped: dict[str, str]) -> Self:
        if not measures:
            raise InputError(" ".join(skipped.values()))
        verdict = next(iter(measures.values()))
        headline = getattr(verdict, "headline", f"{verdict.title}: {verdict.significance}.")
        return cls(headline=headline, measures=dict(measures), skipped=skipped)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(f"Skipped {name}: {reason}" for name, reason in self.skipped.items())

    def rows(self) -> list[tuple[str, str]]:
        return [(name.replace("_", " "), part.rows()[0][1]) for name, part in self.measures.items()]


def load_model_file(path: Path) -> dict[str, Any]:
    """Run the user's Python file, with its folder on the path, and get its names."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Name a Python file. {_USAGE}")
    sys.path.insert(0, str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path.resolve()))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {f.lineno}" for f in frames if f.filename == str(path.resolve())]
        raise InputError(
            f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}. Correct the file."
        ) from error
    if missing := [name for name in ("prior", "first") if name not in names]:
        raise InputError(f"{path} does not define {listing(missing)}. {_USAGE}")
    return names


def plan(
    model: dict[str, Any],
    parts: Sequence[str],
    *,
    relation: Any,
    refit: Any,
    bank_size: int,
) -> dict[str, Callable[..., Tension]]:
    """{name: a call that still takes n_mocks, executor, progress, checkpoint and rng}."""
    if unknown := [part for part in parts if part not in PARTS]:
        raise InputError(
            f"There is no simulation {listing(unknown)}. Choose from {listing(PARTS)}."
        )
    check_refit(refit)
    first, second = model["first"], model.get("second")
    given = [first] if second is None else [first, second]
    datasets: Sequence[Dataset] = named(given[1:] if isinstance(first, Posterior) else given)
    options: dict[str, Any] = {"prior": model["prior"], "constraint": model.get("constraint")}
    together: dict[str, Any] = options | {"cross_cov": model.get("cross_cov")}
    calls: dict[str, Callable[..., Tension]] = {}
    if "surprise" in parts and second is not None:
        relation = relation or model.get("relation", "update")
        calls["simulate_surprise"] = partial(
            simulate_surprise, first, second, relation=relation, bank_size=bank_size, **together
        )
    if "best-fits" in parts and len(datasets) == 2:
        calls["best_fit_comparison"] = partial(compare_best_fits, *datasets, **together)
    if "goodness" in parts:
        suffixes = ["_first", "_second"][-len(datasets) :] if second is not None else [""]
        for suffix, dataset in zip(suffixes, datasets, strict=True):
            calls[f"goodness_of_fit{suffix}"] = partial(
                goodness_of_fit, dataset, refit=refit, **options
            )
    if not calls:
        raise InputError(f"{listing(parts)} needs two data sets. Define `first` and `second`.")
    return calls
