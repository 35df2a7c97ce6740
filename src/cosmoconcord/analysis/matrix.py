"""Every pair of several runs, and the worst pair's significance among so many."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from cosmoconcord.analysis.compare import compare_pair
from cosmoconcord.analysis.matrix_result import Cell, TensionMatrix
from cosmoconcord.analysis.omissions import hidden_tension, model_differences
from cosmoconcord.analysis.verdict import READ_THE_CAUTIONS, grade, verdict_from
from cosmoconcord.core.diagnostics import Diagnostics, diagnose
from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.estimate import Significance
from cosmoconcord.core.marginal import Marginal, seed_from
from cosmoconcord.core.posterior import RELATIONS, Posterior
from cosmoconcord.core.result import Tension
from cosmoconcord.core.validation import check_choice
from cosmoconcord.core.words import numbered_if_repeated
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.recognition import in_common_names
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.numerics.sigma import sigma_from_log_p

MOST_RUNS = 100
_DIFFERENT_MODELS = "The runs fix different parameters or values, and are compared in the rest."


def matrix(
    runs: Sequence[Posterior] | Mapping[str, Posterior],
    *,
    params: Sequence[str] | None = None,
    relation: str | None = None,
    in_order: bool = False,
    rng: Seed = DEFAULT_SEED,
    progress: Callable[[int, int], None] | None = None,
) -> TensionMatrix:
    """Compare every run with every later one, as `compare` would, sharing the work between pairs.

    A pair that cannot be compared keeps its reason, and does not stop the others.

    Parameters
    ----------
    runs : posteriors or their paths, or {name: posterior}
    params : the parameters to compare; by default each pair uses its own
    relation : "update" if each run's data include those of all earlier ones; implies `in_order`
    in_order : give the Surprise of each earlier → later pair, in place of the parameter shift
    progress : called with the number of pairs done and their total
    """
    if relation is not None:
        check_choice(relation, RELATIONS, "relation")
    drawn = seed_from(rng)
    seed = rng if isinstance(rng, int) else drawn  # a whole number gives each pair `compare`'s σ
    posteriors = _named(runs)
    measure = "surprise" if in_order or relation == "update" else "parameter_shift"
    job = _Job(measure, params, relation, seed)
    pairs, cells = list(combinations(posteriors, 2)), []
    for done, (a, b) in enumerate(pairs):
        if progress:
            progress(done, len(pairs))
        cells.append(job.cell(a, b))
        if b is posteriors[-1]:
            job.forget(a)
    n_compared = sum(bool(cell.parameters) for cell in cells)
    if not n_compared:
        raise InputError(f"No pair could be compared. {cells[0].significance.reason}")
    measured = [cell for cell in cells if cell.sigma is not None]
    worst = max(measured, key=lambda cell: cell.sigma or 0, default=None)
    overall = worst_of([cell.significance for cell in measured], n_compared)
    inputs = tuple(job.health.get(run.label) or _health(run) for run in posteriors)
    return TensionMatrix(
        significance=overall,
        headline=_headline(cells, worst, overall, n_compared) + _flag(inputs),
        labels=tuple(run.label for run in posteriors),
        measure=measure,
        relation=relation or "independent",
        cells=tuple(cells),
        worst=(worst.first, worst.second) if worst else None,
        n_compared=n_compared,
        inputs=inputs,
        notes=_notes(cells, inputs),
    )


def worst_of(significances: Sequence[Significance], n_tests: int) -> Significance:
    """Bonferroni's bound on the smallest p-value, which holds however the tests are correlated."""
    if not significances:
        return Significance.declined("no pair has a σ; each one gives its reason.")
    worst = min(significances, key=lambda each: each.log_p or 0)
    assert worst.log_p is not None
    log_p = min(worst.log_p + math.log(n_tests), 0.0)
    before, after = sigma_from_log_p([worst.log_p, log_p])
    slope = n_tests * math.exp((after**2 - before**2) / 2) if log_p < 0 else None
    error = worst.sigma_error * slope if worst.sigma_error and slope else None
    return Significance(log_p, error, is_bound=any(each.is_bound for each in significances))


@dataclass(eq=False)
class _Job:
    """The settings of one matrix, and what its pairs share."""

    measure: str
    params: Sequence[str] | None
    relation: str | None
    seed: int
    marginals: dict[Any, Marginal] = field(default_factory=dict)
    health: dict[str, Diagnostics] = field(default_factory=dict)

    def cell(self, a: Posterior, b: Posterior) -> Cell:
        try:
            pair = prepare_pair(a, b, params=self.params, rng=self.seed)
            pair = replace(pair, a=self._shared(pair.a), b=self._shared(pair.b))
            comparison = compare_pair(pair, relation=self.relation, only=[self.measure])
        except InputError as refusal:
            return _cell(a, b, Significance.declined(str(refusal)))
        for run, health in zip((a, b), comparison.inputs, strict=True):
            self.health[run.label] = min(self.health.get(run.label, health), health, key=_soundness)
        result = comparison.measures.get(self.measure)
        if not isinstance(result, Tension):
            return _cell(a, b, Significance.declined(comparison.skipped[self.measure]))
        if objection := hidden_tension(pair, verdict_from(result)):
            return _cell(a, b, Significance.declined(objection))
        differences = model_differences(pair.a.source, pair.b.source)
        notes = [note for note in (*comparison.notes, *result.notes) if note not in differences]
        return _cell(
            a,
            b,
            result.significance,
            parameters=comparison.parameters,
            drivers=getattr(result, "drivers", ()),
            surprise=result if isinstance(result, Surprise) else None,
            notes=tuple(dict.fromkeys(notes + [_DIFFERENT_MODELS] * bool(differences))),
        )

    def forget(self, run: Posterior) -> None:
        self.marginals = {k: m for k, m in self.marginals.items() if m.source.label != run.label}

    def _shared(self, marginal: Marginal) -> Marginal:
        """The same marginal from an earlier pair, with its moments and fitted density."""
        turn = tuple(marginal.near.values()) if marginal.periods.any() else ()
        key = marginal.source.label, marginal.names, marginal.seed, turn
        return self.marginals.setdefault(key, marginal)


def _cell(a: Posterior, b: Posterior, significance: Significance, **details: Any) -> Cell:
    sigma = significance.sigma
    return Cell(
        first=a.label,
        second=b.label,
        significance=significance,
        sigma=None if sigma is None else sigma.value,
        p_value=significance.p_value,
        **details,
    )


def _named(runs: Sequence[Posterior] | Mapping[str, Posterior]) -> list[Posterior]:
    """Each run, read once, under a label that no other has."""
    sources = list(runs.values()) if isinstance(runs, Mapping) else runs
    if not isinstance(sources, Sequence) or isinstance(sources, str):
        sources = [sources]
    if not 2 <= len(sources) <= MOST_RUNS:
        raise InputError(f"A matrix needs 2 to {MOST_RUNS} runs, not {len(sources)}. Give a list.")
    posteriors = in_common_names([read_posterior(source) for source in sources])
    _check_no_repeats(posteriors)
    labels = [str(name) for name in runs] if isinstance(runs, Mapping) else _labels(posteriors)
    return [
        run if run.label == label else replace(run, label=label)
        for run, label in zip(posteriors, labels, strict=True)
    ]


def _check_no_repeats(posteriors: Sequence[Posterior]) -> None:
    """A run would agree with itself, and would count twice among the pairs."""
    keys = [frozenset(Path(f).resolve() for f in run.run.files) or id(run) for run in posteriors]
    for run, key in zip(posteriors, keys, strict=True):
        if keys.count(key) > 1:
            raise InputError(f"{run.label} is given twice. Give each run once.")


def _labels(posteriors: Sequence[Posterior]) -> list[str]:
    """Runs of one name are told apart by their folders, or else by their places."""
    labels = [run.label for run in posteriors]
    labels = [
        f"{Path(run.run.files[0]).resolve().parent.name}/{run.label}"
        if labels.count(run.label) > 1 and run.run.files
        else run.label
        for run in posteriors
    ]
    return numbered_if_repeated(labels)


def _health(run: Posterior) -> Diagnostics:
    return diagnose(Marginal.whole(run))


def _soundness(health: Diagnostics) -> tuple[int, float]:
    return -len(health.cautions), health.effective_size or 0


def _notes(cells: Sequence[Cell], inputs: Sequence[Diagnostics]) -> tuple[str, ...]:
    """The cautions on the inputs; then every other note once, after the pairs that it concerns."""
    cautions = [caution for health in inputs for caution in health.cautions]
    pairs: dict[str, list[str]] = {}
    for cell in cells:
        for note in (note for note in cell.notes if note not in cautions):
            pairs.setdefault(note, []).append(f"{cell.first} with {cell.second}")
    return (*cautions, *(f"{listing(names, 3)}: {note}" for note, names in pairs.items()))


def _headline(
    cells: Sequence[Cell], worst: Cell | None, overall: Significance, n_compared: int
) -> str:
    if worst is None or overall.sigma is None:
        return f"No verdict: {overall.reason}"
    missing = sum(cell.sigma is None for cell in cells)
    caveat = f" {missing} of the {len(cells)} pairs {'has' if missing == 1 else 'have'} no σ."
    role = ", mostly in" if len(worst.parameters) > 1 else " in"
    where = f"{role} {listing(worst.drivers)}" if worst.drivers else ""
    size = f"{worst.significance.sigma_text}{where}"
    state = grade(overall.sigma.value)
    state = "differ" if overall.is_bound and state == grade(0) else state
    if n_compared == 1:
        sentence = f"{worst.first} and {worst.second} {state}: {size}."
    else:
        sentence = (
            f"The worst pair is {worst.first} and {worst.second} ({size}). Allowing for "
            f"{n_compared} pairs, they {state}: {overall.sigma_text}."
        )
    return sentence + caveat * bool(missing)


def _flag(inputs: Sequence[Diagnostics]) -> str:
    return READ_THE_CAUTIONS * any(health.cautions for health in inputs)
