"""A model's posterior as an ordinary chain."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.prior import ParameterPrior, Prior
from cosmoconcord.core.run import Run
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed
from cosmoconcord.simulation.dataset import UNNAMED, Constraint, Dataset, Priors
from cosmoconcord.simulation.limits import checked_points
from cosmoconcord.simulation.problem import Problem, named
from cosmoconcord.simulation.sampler import Sample, jackknife_error, sample

FEWEST_EFFECTIVE_POINTS = 200


def sample_posterior(
    datasets: Dataset | Sequence[Dataset],
    *,
    prior: Priors,
    n_samples: int = 20_000,
    constraint: Constraint | None = None,
    cross_cov: ArrayLike | None = None,
    rng: Seed = DEFAULT_SEED,
) -> Chain:
    """About `n_samples` weighted, independent draws from the posterior of one or more data sets.

    The chain holds ln L with its normalization, the normalized ln prior and the evidence.
    `chain.chi2` is each data set's plain χ² (−2 ln L where the user gives the likelihood).
    """
    n_samples = checked_points(n_samples, "n_samples")
    generator = np.random.default_rng(rng)
    with threadpool_limits(1, "blas"):
        problem = Problem.of(named(datasets), prior, constraint, cross_cov)
        drawn = sample(problem, n_samples, generator)
    space = problem.space
    rows = generator.permutation(np.flatnonzero(drawn.weights > 1e-14))
    theta = space.theta(drawn.x[rows])
    shapes = dict(zip(space.names, map(_shape, space.distributions), strict=True))
    terms = list(zip(problem.terms, drawn.log_l[:, rows], strict=True))
    return Chain(
        theta,
        names=space.names,
        weights=drawn.weights[rows],
        log_likelihood=drawn.log_l[:, rows].sum(axis=0),
        log_prior=space.log_prior_of_theta(theta),
        bounds={name: (shape.low, shape.high) for name, shape in shapes.items()},
        chi2={term.dataset.name: 2 * (term.log_norm - log_l) for term, log_l in terms},
        prior=Prior(shapes, extra=() if constraint is None else ("a constraint",)),
        label=problem.label,
        run=Run(
            sampling="independent",
            likelihoods=tuple(t.dataset.name for t, _ in terms) if _are_named(datasets) else (),
            log_evidence=log_evidence(drawn),
            cautions=shortfalls(drawn),
        ),
    )


def log_evidence(drawn: Sample) -> Estimate:
    log_z = drawn.jackknife[1]
    return Estimate(log_z[0], jackknife_error(log_z))


def shortfalls(*samples: Sample) -> tuple[str, ...]:
    """A caution for each posterior that the sampler could not follow."""
    return tuple(
        f"The posterior of {drawn.problem.label} was sampled with only {drawn.size:.0f} effective "
        "points. Draw more, narrow the prior, or use parameters in which it is less curved."
        for drawn in samples
        if drawn.size < FEWEST_EFFECTIVE_POINTS
    )


def _are_named(datasets: Dataset | Sequence[Dataset]) -> bool:
    """Only the user's own names can tell whether two runs share a likelihood."""
    sets = datasets if isinstance(datasets, Sequence) else [datasets]
    return all(dataset.name != UNNAMED for dataset in sets)


def _shape(distribution: Any) -> ParameterPrior:
    low, high = map(float, distribution.support())
    family = distribution.dist.name
    if family == "uniform":
        return ParameterPrior("uniform", low, high)
    if family == "norm":
        return ParameterPrior(
            "gaussian", low, high, float(distribution.mean()), float(distribution.std())
        )
    is_log = family in ("loguniform", "reciprocal") and math.isclose(
        distribution.median() ** 2, low * high
    )
    return ParameterPrior("log-uniform" if is_log else "other", low, high)
