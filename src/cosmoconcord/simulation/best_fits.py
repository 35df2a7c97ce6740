"""Two experiments' best fits, against simulated differences between them (Larson et al. 2015)."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.result import Tension
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Bools, Floats, Seed
from cosmoconcord.simulation.blocks import Blocks, Progress, seeded
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.limits import checked_mocks
from cosmoconcord.simulation.modes import find_modes
from cosmoconcord.simulation.null import NullDistribution, upper_tail
from cosmoconcord.simulation.problem import Problem, named
from cosmoconcord.simulation.refit import Refitter
from cosmoconcord.simulation.workers import Engine, working

_RIDGE = 0.01  # precision, in prior widths: a parameter that the data leave free has variance 100
_FREE_VARIANCE = 2.0
_TIE = 1e-3  # in ln L


@dataclass(frozen=True, kw_only=True, eq=False)
class ParameterDifference:
    """One parameter's best fits. The significance is two-sided, for this parameter alone."""

    first: float
    second: float
    scatter: float  # of second − first in the mocks
    significance: Significance
    null: NullDistribution  # of second − first


@dataclass(frozen=True, kw_only=True, eq=False)
class BestFitComparison(Tension):
    """The significance is that of all the differences together."""

    kind = "best_fit_comparison"
    title = "Difference between best fits"
    how_to_read = (
        "Both experiments are simulated at their joint best fit and fitted apart. The p-value is "
        "the share of mocks whose two best fits differ by at least as much as the real ones."
    )
    references = ("Larson et al. 2015, arXiv:1409.7718",)

    labels: tuple[str, str]
    parameters: dict[str, ParameterDifference]
    null: NullDistribution  # of the squared distance, in the covariance of the mock differences
    n_mocks: int
    model_calls: int

    def rows(self) -> list[tuple[str, str]]:
        each = [
            (name, f"{p.first:.5g} → {p.second:.5g}, scatter {p.scatter:.2g}: {p.significance}")
            for name, p in self.parameters.items()
        ]
        return [
            ("significance", str(self.significance)),
            *each,
            ("mocks", f"{self.n_mocks:,}"),
            ("model calls", f"{self.model_calls:,}"),
        ]


def compare_best_fits(
    first: Dataset,
    second: Dataset,
    *,
    prior: Priors,
    n_mocks: int = 10_000,
    constraint: Constraint | None = None,
    cross_cov: ArrayLike | None = None,
    executor: Engine = None,
    progress: Progress | None = None,
    checkpoint: str | Path | None = None,
    rng: Seed = DEFAULT_SEED,
) -> BestFitComparison:
    """The difference between two maximum-likelihood fits, for each parameter and jointly.

    `cross_cov` is the covariance between the two sets' noise, such as shared cosmic variance.
    Parameters that either set leaves undetermined are left out. Options: `simulate_surprise`.
    """
    n_mocks = checked_mocks(n_mocks)
    seed, generator = seeded(rng)
    datasets = named([first, second])
    with working(executor) as (workers, tally):
        joint = Refitter.of(Problem.of(datasets, prior, constraint, cross_cov), generator)
        problem, truth = joint.problem, joint.problem.space.theta(joint.start[None])
        own = [Refitter.of(Problem.of([each], prior, constraint), generator) for each in datasets]
        fitters = [_for_mocks(fitter, joint, i, generator) for i, fitter in enumerate(own)]
        observed = np.vstack([_observed_fit(*pair) for pair in zip(own, fitters, strict=True)])
        kept = _is_determined(fitters[0]) & _is_determined(fitters[1])
        if not kept.any():
            raise NotApplicable(
                f"No parameter has a best fit in both {listing(each.name for each in datasets)} "
                "alone. Fix degenerate parameters, or use the Surprise."
            )
        job = partial(_mock_differences, problem, truth, fitters)
        rows, calls = Blocks(job, n_mocks, problem.block_size, seed).run(
            workers, progress=progress, checkpoint=checkpoint, inputs=[problem.observed, observed]
        )

    names, difference = np.array(list(prior)), observed[1] - observed[0]
    distances = _squared_distances(
        np.vstack([difference, rows])[:, kept] / problem.space.scale[: len(kept)][kept]
    )
    left_out = (
        f"Left out, because one data set alone has no best fit for it: {listing(names[~kept])}."
    )
    return BestFitComparison(
        significance=upper_tail(distances[1:], Estimate(distances[0])),
        notes=() if kept.all() else (left_out,),
        labels=(datasets[0].name, datasets[1].name),
        parameters={
            str(names[i]): _one_parameter(names[i], observed[:, i], rows[:, i])
            for i in np.flatnonzero(kept)
        },
        null=NullDistribution.of("χ² of the difference", distances[0], distances[1:]),
        n_mocks=n_mocks,
        model_calls=tally.calls + calls,
    )


def _for_mocks(fitter: Refitter, joint: Refitter, index: int, rng: np.random.Generator) -> Refitter:
    """One data set's fitter, starting from the joint best fit."""
    problem, n_shared = joint.problem, joint.problem.n_shared
    private = [column for column in problem.terms[index].columns if column >= n_shared]
    truth = problem.space.theta(joint.start[None])
    started = replace(fitter, start=joint.start[[*range(n_shared), *private]])
    return started.tuned(
        lambda n: _own_data(fitter, problem, problem.simulate(truth, n, rng), index)
    )


def _observed_fit(own: Refitter, for_mocks: Refitter) -> Floats:
    """Of two equally good fits, the one near the joint fit, as in the mocks."""
    starts = np.array([for_mocks.start, own.start])
    fits = find_modes(own.problem, starts, own.problem.observed, tolerance=1e-10)
    return np.asarray(_shared_theta(own, fits.x)[int(fits.cost[1] < fits.cost[0] - _TIE)])


def _own_data(fitter: Refitter, joint: Problem, data: Floats, index: int) -> Floats:
    return fitter.problem.terms[0].whiten(joint.raw(data, index))


def _shared_theta(fitter: Refitter, x: Floats) -> Floats:
    return fitter.problem.space.theta(x)[:, : fitter.problem.n_shared]


def _is_determined(fitter: Refitter) -> Bools:
    """The shared parameters whose error is not far beyond the prior's width."""
    problem = fitter.problem
    hessian = find_modes(problem, fitter.start[None], problem.observed).hessian[0]
    variances = [
        np.diag(np.linalg.inv(hessian + r * np.eye(len(hessian)))) for r in (_RIDGE, _RIDGE / 100)
    ]
    is_free = (variances[1] > _FREE_VARIANCE * variances[0]) | (variances[0] > _FREE_VARIANCE)
    return np.asarray(~is_free[: problem.n_shared])


def _mock_differences(
    joint: Problem,
    truth: Floats,
    fitters: list[Refitter],
    block: int,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    data = joint.simulate(truth, size, rng)
    first, second = (
        _shared_theta(fitter, fitter(_own_data(fitter, joint, data, i), rng).x)
        for i, fitter in enumerate(fitters)
    )
    return second - first


def _squared_distances(differences: Floats) -> Floats:
    """The real row joins the mocks in the covariance, which keeps the test exact for few mocks."""
    centred = differences - differences.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray(np.square(centred @ axes) @ (1 / (np.abs(variances) + 1e-24)))


def _one_parameter(name: str, observed: Floats, mocks: Floats) -> ParameterDifference:
    difference, centre = observed[1] - observed[0], np.median(mocks)
    return ParameterDifference(
        first=float(observed[0]),
        second=float(observed[1]),
        scatter=float(mocks.std()),
        significance=upper_tail(np.abs(mocks - centre), Estimate(abs(difference - centre))),
        null=NullDistribution.of(f"Δ {name}", difference, mocks),
    )
