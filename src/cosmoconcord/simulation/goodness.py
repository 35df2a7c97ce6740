"""Whether the model fits: χ²_min against mocks drawn at the best fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.result import Tension
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.sigma import chi2_log_sf
from cosmoconcord.simulation.blocks import Blocks, Progress, seeded
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.limits import checked_mocks
from cosmoconcord.simulation.linearize import linearized
from cosmoconcord.simulation.null import NullDistribution, mock_mean, upper_tail
from cosmoconcord.simulation.problem import Problem, named
from cosmoconcord.simulation.refit import Refitter
from cosmoconcord.simulation.workers import Engine, working

Refit: TypeAlias = Literal["full", "linear", "none"]

REFITS = {"full": "refitted", "linear": "refitted near the best fit", "none": "not refitted"}
_ONE_IN_A_THOUSAND = 1.95  # Kolmogorov's statistic, times √n
_NEGLIGIBLE_DISTANCE = 0.01  # between cumulative distributions
_LEAST_FREEDOM = 1e-2
_TIE = 1e-3  # in χ²: the precision of a fit
_BLOCK_FACTOR = 4  # a fit is cheap beside a posterior


@dataclass(frozen=True, kw_only=True, eq=False)
class GoodnessOfFit(Tension):
    """`p_value` is the simulated one. With the user's own likelihood, χ² stands for −2 ln L."""

    kind = "goodness_of_fit"
    title = "Goodness of fit"
    how_to_read = (
        "The p-value is the share of mocks, drawn at the best fit, that the model fits no better "
        "than the real data. The nominal one assumes that each parameter removes one degree of "
        "freedom, which fails at prior edges and for strongly non-linear models."
    )

    label: str
    refit: str
    chi2: float
    best_fit: dict[str, float]
    n_data: int
    dof: int | None  # data minus parameters; None with the user's own likelihood
    nominal_p_value: float | None
    effective_dof: Estimate | None  # the mean χ² of the mocks
    nominal_is_reliable: bool | None  # None: these mocks cannot tell
    null: NullDistribution
    n_mocks: int
    model_calls: int

    @property
    def headline(self) -> str:
        return f"{self.label}: {self.null.label} = {self.chi2:.2f}, {self.significance}."

    def rows(self) -> list[tuple[str, str]]:
        verdict = {True: "the mocks bear it out", False: "do not trust it", None: "not checked"}
        rows = [
            ("significance", str(self.significance)),
            (self.null.label, f"{self.chi2:.2f} for {self.n_data} data of {self.label}"),
            ("best fit", ", ".join(f"{name} = {x:.5g}" for name, x in self.best_fit.items())),
        ]
        if self.nominal_p_value is not None:
            nominal = f"{self.nominal_p_value:.3g} on {self.dof} degrees of freedom"
            rows.append(("nominal p", f"{nominal}: {verdict[self.nominal_is_reliable]}"))
        if self.effective_dof is not None:
            rows.append(("effective degrees of freedom", str(self.effective_dof)))
        mocks = f"{self.n_mocks:,}, {REFITS[self.refit]}"
        return [*rows, ("mocks", mocks), ("model calls", f"{self.model_calls:,}")]


def goodness_of_fit(
    dataset: Dataset | Sequence[Dataset],
    *,
    prior: Priors,
    refit: Refit = "full",
    n_mocks: int = 10_000,
    constraint: Constraint | None = None,
    cross_cov: ArrayLike | None = None,
    executor: Engine = None,
    progress: Progress | None = None,
    checkpoint: str | Path | None = None,
    rng: Seed = DEFAULT_SEED,
) -> GoodnessOfFit:
    """χ²_min of one data set or several together, with its nominal and simulated p-values.

    Fits stay within the prior's bounds and constraint, and ignore its shape. `refit` is "full" for
    a global fit of each mock, "linear" for a fit of the model linearized at the best fit, and
    "none" to keep the best fit, which tests only the noise. Other options: `simulate_surprise`.
    """
    check_refit(refit)
    n_mocks = checked_mocks(n_mocks)
    seed, generator = seeded(rng)
    with working(executor) as (workers, tally):
        problem = Problem.of(named(dataset), prior, constraint, cross_cov)
        refitter = Refitter.of(problem, generator)
        flat, theta = refitter.problem, refitter.problem.space.theta(refitter.start[None])
        chi2 = float(
            _chi2(flat, -flat.log_likelihood(refitter.start[None, None], flat.observed))[0, 0]
        )
        if refit == "full":
            refitter = refitter.tuned(partial(flat.simulate, theta, rng=generator))
        else:
            refitter = replace(refitter, problem=linearized(flat, refitter.start), n_scouts=0)
        job = partial(_mock_chi2, refitter, refit != "none")
        rows, calls = Blocks(job, n_mocks, _BLOCK_FACTOR * flat.block_size, seed).run(
            workers, progress=progress, checkpoint=checkpoint, inputs=[flat.observed, chi2]
        )

    null, n_data = rows[:, 0], flat.observed.shape[1]
    is_chi2 = all(term.is_gaussian for term in flat.terms)
    fitted = sorted({column for term in flat.terms for column in term.columns})
    dof = n_data - len(fitted) if is_chi2 else None
    significance, notes = upper_tail(null, Estimate(chi2 - _TIE)), []
    if np.ptp(null) < _LEAST_FREEDOM and chi2 < null.max() + _LEAST_FREEDOM:
        significance = Significance.declined(
            "The model fits any such data exactly. Use more data than parameters."
        )
    has_nominal = dof is not None and dof > 0
    is_reliable = _follows_chi2(null, n_data if refit == "none" else dof) if has_nominal else None
    if refit == "none":
        is_reliable = False if is_reliable is False else None
        notes.append("Mocks that are not refitted test only the noise, and their p is too large.")
    return GoodnessOfFit(
        significance=significance,
        notes=tuple(notes),
        label=problem.label,
        refit=refit,
        chi2=chi2,
        best_fit={flat.space.names[i]: float(theta[0, i]) for i in fitted},
        n_data=n_data,
        dof=dof,
        nominal_p_value=math.exp(chi2_log_sf(chi2, dof or 0)) if has_nominal else None,
        effective_dof=mock_mean(null) if is_chi2 else None,
        nominal_is_reliable=is_reliable,
        null=NullDistribution.of("χ²" if is_chi2 else "−2 ln L", chi2, null),
        n_mocks=n_mocks,
        model_calls=tally.calls + (calls if refit == "full" else 0),
    )


def check_refit(refit: str) -> None:
    if refit not in REFITS:
        raise InputError(f"refit is {refit!r}. Give 'full', 'linear' or 'none'.")


def _mock_chi2(
    refitter: Refitter, refits: bool, block: int, size: int, rng: np.random.Generator
) -> Floats:
    problem, start = refitter.problem, refitter.start[None]
    data = problem.simulate(problem.space.theta(start), size, rng)
    if refits:
        return _chi2(problem, refitter(data, rng).cost[:, None])
    return _chi2(problem, -problem.log_likelihood(np.tile(start, (size, 1, 1)), data))


def _chi2(problem: Problem, cost: Floats) -> Floats:
    return 2 * (cost + sum(term.log_norm for term in problem.terms))


def _follows_chi2(null: Floats, dof: int | None) -> bool:
    """By Kolmogorov's distance, which must be both significant and large enough to matter."""
    levels = scipy.special.chdtr(dof, np.sort(np.maximum(null, 0)))
    distance = np.abs(levels - (np.arange(len(null)) + 0.5) / len(null)).max()
    return bool(distance < max(_ONE_IN_A_THOUSAND / math.sqrt(len(null)), _NEGLIGIBLE_DISTANCE))
