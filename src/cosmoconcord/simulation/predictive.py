"""The evidence as a sampling distribution: where each model spends its probability."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.result import Result
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.limits import checked_mocks
from cosmoconcord.simulation.posterior import log_evidence, shortfalls
from cosmoconcord.simulation.problem import Problem, named
from cosmoconcord.simulation.sampler import sample
from cosmoconcord.simulation.workers import Engine, working

Model = tuple[Dataset, Priors] | tuple[Dataset, Priors, Constraint | None]
Statistic = Callable[[Floats], ArrayLike]

_BINS = 60
_OUTSIDE = 0.002  # the share of mocks beyond each end of the histogram
_EVIDENCE_POINTS = 16_384
_PILOTS = 512
_VALUES_A_PASS = 1 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelPrediction:
    """A histogram of the statistic over mocks from one model's prior."""

    edges: Floats  # (bins + 1,)
    density: Floats  # (bins,)
    density_at_observed: float  # zero outside the histogram
    share_above: float  # of the mocks, at or beyond the observed statistic
    log_evidence: Estimate  # of all the data, not of the statistic


@dataclass(frozen=True, kw_only=True, eq=False)
class EvidenceDistribution(Result):
    """Each model's evidence as a function of one statistic of the data."""

    kind = "evidence_distribution"
    title = "The evidence as a sampling distribution"
    how_to_read = (
        "Each curve has unit area, so a model that can explain many outcomes is low everywhere. "
        "The data favour the model whose curve is highest at the observed value."
    )

    label: str  # of the statistic
    observed: float
    models: dict[str, ModelPrediction]
    n_mocks: int
    model_calls: int
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        each = [
            (
                name,
                f"ln Z = {m.log_evidence}; density {m.density_at_observed:.3g} at the observed "
                f"value, {m.share_above:.1%} of mocks above",
            )
            for name, m in self.models.items()
        ]
        return [
            (self.label, f"{self.observed:.5g}"),
            *each,
            ("model calls", f"{self.model_calls:,}"),
        ]


def evidence_distribution(
    models: Mapping[str, Model],
    *,
    statistic: Statistic | None = None,
    n_mocks: int = 50_000,
    executor: Engine = None,
    rng: Seed = DEFAULT_SEED,
) -> EvidenceDistribution:
    """Draw data from each model's prior, and compare one statistic of them with the real data's.

    `models` maps a name to (dataset, prior) or (dataset, prior, constraint), all for the same data.
    `statistic` maps data (n, k) to (n,). By default it is the datum itself if there is one, and
    otherwise the principal component of the models' mocks, in units of its noise.
    """
    n_mocks, generator = checked_mocks(n_mocks), np.random.default_rng(rng)
    with working(executor) as (_, tally):
        problems = _problems(models)
        data = next(iter(problems.values())).terms[0].dataset.data
        label = (
            "statistic"
            if statistic
            else "datum"
            if len(data) == 1
            else "principal component of the data"
        )
        project = statistic or _principal_component(list(problems.values()), generator)
        observed = float(_applied(project, data[None])[0])
        samples = [sample(problem, _EVIDENCE_POINTS, generator) for problem in problems.values()]
        step = _VALUES_A_PASS // len(data)
        sizes = [min(step, n_mocks - start) for start in range(0, n_mocks, step)]
        predictions = {}
        for name, drawn in zip(problems, samples, strict=True):
            values = [_applied(project, _mocks(drawn.problem, n, generator)) for n in sizes]
            predictions[name] = _prediction(np.concatenate(values), observed, log_evidence(drawn))
    return EvidenceDistribution(
        label=label,
        observed=observed,
        models=predictions,
        n_mocks=n_mocks,
        model_calls=tally.calls,
        notes=shortfalls(*samples),
    )


def _problems(models: Mapping[str, Model]) -> dict[str, Problem]:
    is_mapping = isinstance(models, Mapping) and len(models) > 0
    if not is_mapping or not all(
        isinstance(m, tuple) and len(m) in (2, 3) for m in models.values()
    ):
        raise InputError("models must map each model's name to a tuple (dataset, prior).")
    problems = {name: Problem.of(named(model[0]), *model[1:]) for name, model in models.items()}
    first, *others = models
    for name in others:
        if not np.array_equal(models[name][0].data, models[first][0].data):
            raise InputError(f"{name} and {first} have different data. Give every model the same.")
    return problems


def _mocks(problem: Problem, n: int, rng: np.random.Generator) -> Floats:
    theta = problem.space.theta(problem.space.draw(n, rng))
    return problem.raw(problem.simulate(theta, len(theta), rng), 0)


def _principal_component(problems: list[Problem], rng: np.random.Generator) -> Statistic:
    term = problems[0].terms[0]
    if term.size == 1:
        return lambda data: data[:, 0]
    white = term.whiten(np.vstack([_mocks(problem, _PILOTS, rng) for problem in problems]))
    axis = np.linalg.svd(white - white.mean(axis=0), full_matrices=False)[2][0]
    axis *= np.sign(axis[np.abs(axis).argmax()])
    return lambda data: term.whiten(data) @ axis


def _applied(statistic: Statistic, data: Floats) -> Floats:
    values = np.asarray(statistic(data), dtype=float)
    if values.shape != (len(data),) or not np.isfinite(values).all():
        raise InputError(
            f"statistic returned shape {values.shape} for data {data.shape}, or values that are "
            "not finite. It must give one number for each row."
        )
    return values


def _prediction(values: Floats, observed: float, log_z: Estimate) -> ModelPrediction:
    low, high = np.quantile(values, [_OUTSIDE, 1 - _OUTSIDE])
    margin = (high - low) / 10
    counts, edges = np.histogram(values, _BINS, (low - margin, high + margin))
    density = counts / len(values) / np.diff(edges)
    height = np.interp(observed, (edges[1:] + edges[:-1]) / 2, density, left=0, right=0)
    return ModelPrediction(
        edges=edges,
        density=density,
        density_at_observed=float(height),
        share_above=float((values >= observed).mean()),
        log_evidence=log_z,
    )
