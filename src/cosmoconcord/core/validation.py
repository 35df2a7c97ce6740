"""Checks shared by the posterior types."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.numerics.arrays import Floats, frozen
from cosmoconcord.numerics.linalg import correlation

Bounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]

_SMALLEST_EIGENVALUE = 1e-11  # of a correlation matrix; files hold about seven digits


def numbers(values: ArrayLike, what: str, label: str) -> NDArray[Any]:
    """A read-only float array."""
    try:
        return frozen(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label}: {what} must be an array of numbers ({error}).") from None


def checked_names(names: Iterable[str], n_columns: int, label: str) -> tuple[str, ...]:
    """One distinct name for each column."""
    names = (names,) if isinstance(names, str) else tuple(str(name) for name in names)
    if len(names) != n_columns or not names:
        raise InputError(
            f"{label}: {len(names)} names for {n_columns} parameters. Give one name for each."
        )
    check_distinct(names, label)
    return names


def check_distinct(names: Iterable[str], source: object) -> None:
    """Refuse columns that share a name."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}: the name {listing(repeated)} is repeated. Rename one column.")


def check_known(wanted: Iterable[str], names: Sequence[str], what: str, label: str) -> None:
    """Refuse names that are not parameters."""
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(
            f"{label} has no parameter {listing(unknown)} (in {what}). "
            f"Choose from {listing(names, 40)}."
        )


def checked_bounds(
    bounds: Bounds | None, names: Sequence[str], label: str
) -> dict[str, tuple[float, float]]:
    """Bounds with open ends as infinities."""
    if not isinstance(bounds or {}, Mapping):
        raise InputError(f"{label}: bounds must name their parameters. Give {{name: (low, high)}}.")
    check_known(bounds or (), names, "bounds", label)
    checked = {}
    for name, (low, high) in (bounds or {}).items():
        pair = (-math.inf if low is None else float(low), math.inf if high is None else float(high))
        if not pair[0] < pair[1]:
            raise InputError(f"{label}: the bounds of {name} are {pair}. Give (low, high).")
        checked[name] = pair
    return checked


def check_covariance(cov: Floats, names: Sequence[str], label: str) -> None:
    """Refuse a covariance that is not positive definite, and name the parameters at fault."""
    if constant := [name for name, v in zip(names, np.diag(cov), strict=True) if not v > 0]:
        raise InputError(
            f"{label}: the covariance is singular, because {listing(constant)} has no positive "
            "variance. Leave it out of the parameters, or correct its error."
        )
    eigenvalues, vectors = np.linalg.eigh(correlation(cov))
    if eigenvalues[0] < _SMALLEST_EIGENVALUE:
        involved = listing(n for n, u in zip(names, vectors[:, 0], strict=True) if abs(u) > 0.02)
        if eigenvalues[0] < -1e-6:
            raise InputError(
                f"{label}: the covariance is not positive definite: no distribution has these "
                f"correlations among {involved}. Correct them."
            )
        raise InputError(
            f"{label}: the covariance is singular, because {involved} are linearly dependent. "
            "Leave one of them out of the parameters (--params)."
        )


def check_choice(value: object, choices: Sequence[str], what: str) -> None:
    """Refuse an option's value that is not one of its choices."""
    if value not in choices:
        raise InputError(f"{value!r} is not a {what}. Choose from {listing(choices, 40)}.")
