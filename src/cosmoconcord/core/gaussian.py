"""A posterior given by its mean and covariance, such as a published summary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.run import Run
from cosmoconcord.core.validation import (
    Bounds,
    check_covariance,
    check_known,
    checked_bounds,
    checked_names,
    numbers,
)
from cosmoconcord.numerics.arrays import Floats, frozen
from cosmoconcord.numerics.linalg import correlation, standard_deviations

UNNAMED = "Gaussian"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Gaussian:
    """A Gaussian posterior, accepted wherever a chain is. Its moments count as exact.

    Parameters
    ----------
    mean : (parameters,)
    cov : (parameters, parameters)
    names : one for each parameter
    bounds : {name: (low, high)}, the edges of the prior. They do not cut the Gaussian.
    derived : the parameters that were computed from the sampled ones
    marginal_only : parameters whose correlations are unknown (zero in `cov`), as in a .margestats
        file. Each can be compared only on its own.
    label : the posterior's name in results and messages
    run : what else is known about its source
    """

    mean: Floats
    cov: Floats
    names: tuple[str, ...]
    bounds: Mapping[str, tuple[float, float]]
    derived: tuple[str, ...]
    marginal_only: tuple[str, ...]
    label: str
    run: Run

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        *,
        names: Iterable[str],
        bounds: Bounds | None = None,
        derived: Iterable[str] = (),
        marginal_only: Iterable[str] = (),
        label: str = UNNAMED,
        run: Run | None = None,
    ) -> None:
        centre = np.atleast_1d(numbers(mean, "the mean", label))
        matrix = np.atleast_2d(numbers(cov, "the covariance", label))
        if centre.ndim != 1 or matrix.shape != (len(centre), len(centre)):
            raise InputError(
                f"{label}: the mean has shape {centre.shape} and the covariance {matrix.shape}. "
                "Give (d,) and (d, d); for independent errors use np.diag(errors**2)."
            )
        names = checked_names(names, len(centre), label)
        finite = np.isfinite(centre) & np.isfinite(matrix).all(axis=1)
        if not finite.all():
            raise InputError(
                f"{label}: the mean or covariance of {listing(np.array(names)[~finite])} is not "
                "finite. Correct it, or leave that parameter out."
            )
        derived, marginal_only = tuple(derived), tuple(marginal_only)
        check_known(derived + marginal_only, names, "derived or marginal_only", label)
        _check_symmetric(matrix, names, label)
        matrix = (matrix + matrix.T) / 2
        sampled = [i for i, name in enumerate(names) if name not in derived]
        if sampled:  # derived parameters may depend on the others
            check_covariance(matrix[np.ix_(sampled, sampled)], [names[i] for i in sampled], label)
        self.__dict__.update(
            mean=frozen(centre),
            cov=frozen(matrix),
            names=names,
            bounds=checked_bounds(bounds, names, label),
            derived=derived,
            marginal_only=marginal_only,
            label=label,
            run=run or Run(format="summary", sampling="independent"),
        )

    @property
    def sampled(self) -> tuple[str, ...]:
        """The parameters that are not derived from the others."""
        return tuple(name for name in self.names if name not in self.derived)

    @property
    def std(self) -> Floats:
        return standard_deviations(self.cov)

    def __repr__(self) -> str:
        terms = zip(self.names, self.mean, self.std, strict=True)
        return f"Gaussian({', '.join(f'{n} = {m:.6g} ± {s:.3g}' for n, m, s in terms)})"


def _check_symmetric(matrix: Floats, names: tuple[str, ...], label: str) -> None:
    check_covariance(np.diag(np.diag(matrix)), names, label)
    scaled = correlation(matrix)
    row, column = np.unravel_index(np.abs(scaled - scaled.T).argmax(), scaled.shape)
    if abs(scaled[row, column] - scaled[column, row]) > 1e-4:
        raise InputError(
            f"{label}: the covariance is not symmetric in {names[row]} and {names[column]}. "
            "Give the full matrix, with both triangles."
        )
