"""A user's data, with the model and the noise that explain them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.validation import numbers
from cosmoconcord.numerics.arrays import Floats, frozen
from cosmoconcord.numerics.linalg import correlation
from cosmoconcord.simulation.limits import MOST_DATA

Priors: TypeAlias = Mapping[str, Any]  # {name: frozen scipy.stats distribution}
Constraint: TypeAlias = Callable[[Mapping[str, Floats]], ArrayLike]

UNNAMED = "data"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dataset:
    """Data, their noise, and a model that predicts them.

    Parameters
    ----------
    data : (k,)
    cov : (k, k) covariance of Gaussian noise, or None beside `log_likelihood`
    predict : maps parameters (n, d) to predictions (n, k). Its columns are those of the prior,
        in order, and then those of `nuisance`.
    name : the data set's name in results and messages
    params : the prior's parameters that `predict` takes, in its order; all by default
    nuisance : {name: distribution} of parameters that are private to this data set
    vectorized : False if the functions take one point at a time, (d,) to (k,)
    log_likelihood : (data (n, k), predictions (n, j)) to ln L (n,), for noise that is not
        Gaussian. Predictions then hold whatever it needs, such as the parameters themselves.
    simulate : (predictions (n, j), numpy Generator) to mock data (n, k). Beside `cov`, it tests
        a Gaussian likelihood against the real noise.
    """

    data: Floats
    cov: Floats | None
    predict: Callable[[Floats], ArrayLike]
    name: str
    params: tuple[str, ...] | None
    nuisance: Priors
    vectorized: bool
    log_likelihood: Callable[[Floats, Floats], ArrayLike] | None
    simulate: Callable[[Floats, np.random.Generator], ArrayLike] | None

    def __init__(
        self,
        data: ArrayLike,
        cov: ArrayLike | None,
        predict: Callable[[Floats], ArrayLike],
        *,
        name: str = UNNAMED,
        params: Iterable[str] | None = None,
        nuisance: Priors | None = None,
        vectorized: bool = True,
        log_likelihood: Callable[[Floats, Floats], ArrayLike] | None = None,
        simulate: Callable[[Floats, np.random.Generator], ArrayLike] | None = None,
    ) -> None:
        values = _checked_data(data, name)
        if not callable(predict):
            raise InputError(f"{name}: predict must be a function from parameters to predictions.")
        if (cov is None) == (log_likelihood is None):
            raise InputError(
                f"{name}: give either cov, for Gaussian noise, or cov=None and log_likelihood."
            )
        params = [params] if isinstance(params, str) else params
        self.__dict__.update(
            data=values,
            cov=None if cov is None else _checked_cov(cov, len(values), name),
            predict=predict,
            name=name,
            params=None if params is None else tuple(params),
            nuisance=dict(nuisance or {}),
            vectorized=vectorized,
            log_likelihood=log_likelihood,
            simulate=simulate,
        )

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self.data)} data)"


def is_positive_definite(cov: Floats) -> bool:
    """Whether no datum is, to round-off, a combination of the others."""
    try:
        return bool(
            np.diag(cov).min() > 0 and np.diag(np.linalg.cholesky(correlation(cov))).min() > 1e-7
        )
    except np.linalg.LinAlgError:
        return False


def _checked_data(data: ArrayLike, name: str) -> Floats:
    values = np.atleast_1d(numbers(data, "the data", name))
    if values.ndim != 1 or not len(values):
        raise InputError(f"{name}: the data have shape {values.shape}. Give a flat array, (k,).")
    if len(values) > MOST_DATA:
        raise InputError(
            f"{name}: {len(values):,} data are more than the limit of {MOST_DATA:,}. "
            "Bin or compress them."
        )
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(f"{name}: datum {bad[0] + 1} is {values[bad[0]]}. Correct or remove it.")
    return values


def _checked_cov(cov: ArrayLike, size: int, name: str) -> Floats:
    matrix = np.atleast_2d(numbers(cov, "the covariance", name))
    if matrix.shape != (size, size):
        raise InputError(
            f"{name}: the covariance has shape {np.shape(cov)}, but there are {size} data. "
            f"Give ({size}, {size}); for independent errors use np.diag(errors**2)."
        )
    if not np.isfinite(matrix).all():
        raise InputError(f"{name}: the covariance holds values that are not finite. Correct them.")
    if (
        np.diag(matrix).min() > 0
        and np.abs(correlation(matrix) - correlation(matrix).T).max() > 1e-4
    ):
        raise InputError(f"{name}: the covariance is not symmetric. Give both of its triangles.")
    matrix = (matrix + matrix.T) / 2
    if not is_positive_definite(matrix):
        raise InputError(
            f"{name}: the covariance is singular or not positive definite. Remove data that have "
            "no error or that repeat others."
        )
    return frozen(matrix)
