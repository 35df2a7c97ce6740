"""An existing chain or summary in the place of a data set."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.diagnostics import check_enough_samples, diagnose
from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance, check_known
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import log_det, mahalanobis_squared
from cosmoconcord.numerics.mixture import log_kernel
from cosmoconcord.simulation.dataset import Dataset, Priors
from cosmoconcord.simulation.space import Space

_MOST_OUTSIDE = 0.01  # of the chain's weight, beyond the prior that it is said to have
_FLOOR = -1e8


@dataclass(frozen=True, eq=False)
class StandIn:
    """A data set whose likelihood is the posterior's density over the prior's.

    `member_log_ratios` maps parameters (n, d) to ln(member / average) for each fit of a chain's
    density, (members, n). Their scatter is the error that the chain's finite length causes.
    """

    dataset: Dataset
    cautions: tuple[str, ...]
    member_log_ratios: Callable[[Floats], Floats] | None


def stand_in(posterior: Posterior, prior: Priors, seed: int, *, is_update: bool) -> StandIn:
    """Parameters of the prior that the posterior lacks keep their prior."""
    spellings = posterior.run.spellings
    columns = {n: n if n in posterior.names else spellings.get(n, n) for n in prior}
    shared = {n: column for n, column in columns.items() if column in posterior.names}
    if not shared:
        check_known(prior, posterior.names, "the prior", posterior.label)
    marginal = Marginal(posterior, tuple(shared.values()), seed)
    check_enough_samples(marginal)
    check_covariance(marginal.cov, marginal.names, marginal.label)
    space = Space.of({name: prior[name] for name in shared})
    _check_matches(marginal, space, is_update)
    log_pdf, members = _density(marginal, space)

    def log_ratio(theta: Floats) -> Floats:
        values = np.maximum(log_pdf(theta), _FLOOR) - space.log_prior_of_theta(theta)
        return np.nan_to_num(values, posinf=_FLOOR, neginf=_FLOOR)

    dataset = Dataset(
        [0.0],
        None,
        log_ratio,
        name=posterior.label,
        params=shared,
        log_likelihood=lambda data, values: values[:, 0],
    )
    cautions = diagnose(marginal).cautions
    if missing := [name for name in prior if name not in shared]:
        cautions += (f"{posterior.label} has no {listing(missing)}, which is left at its prior.",)
    return StandIn(dataset, cautions, members)


def _check_matches(marginal: Marginal, space: Space, is_update: bool) -> None:
    source, (lower, upper) = marginal.source, space.edges.T
    remedy = "Give the prior that it was run with, in the same units."
    x, weights = (
        (marginal.mean[None], np.ones(1)) if marginal.is_exact else (marginal.x, marginal.weights)
    )
    outside = weights @ ((x < lower) | (x > upper))
    if outside.max() > _MOST_OUTSIDE:
        name = space.names[outside.argmax()]
        raise InputError(f"{source.label} lies outside the prior of {name}. {remedy}")
    margin = 1e-3 * space.scale
    is_cut = (marginal.bounds[:, 0] > lower + margin) | (marginal.bounds[:, 1] < upper - margin)
    if is_cut.any() and not is_update:
        raise InputError(
            f"{source.label} has narrower bounds on {space.names[is_cut.argmax()]} than the prior, "
            f"so D from it can be infinite. {remedy}"
        )
    if (
        isinstance(source, Gaussian)
        and space.size > 1
        and set(source.marginal_only) & set(marginal.names)
    ):
        raise InputError(
            f"{source.label} lacks the correlations of {listing(marginal.names)}. Give its chain."
        )


def _density(
    marginal: Marginal, space: Space
) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats] | None]:
    from cosmoconcord.numerics.density_fit import fit_density

    mean, cov = marginal.mean, marginal.cov
    if marginal.is_exact:
        norm = float(log_det(cov)) / 2
        return (
            lambda t: log_kernel(mahalanobis_squared(t - mean, cov), len(mean), np.inf) - norm,
            None,
        )
    (low, high), (lower, upper) = marginal.bounds.T, space.edges.T
    density = fit_density(
        marginal.x,
        marginal.resampling,
        effective_size=marginal.effective_size,
        bounds=np.column_stack([np.maximum(low, lower), np.minimum(high, upper)]),
        order=np.argsort(marginal.names),
        rng=marginal.rng("density"),
    )

    def member_log_ratios(theta: Floats) -> Floats:
        members = np.maximum(density.member_log_pdfs(theta), _FLOOR)
        return np.asarray(members - np.maximum(density.log_pdf(theta), _FLOOR))

    return density.log_pdf, member_log_ratios
