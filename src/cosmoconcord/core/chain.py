"""Weighted samples of a posterior."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.prior import ParameterPrior, Prior
from cosmoconcord.core.run import Run
from cosmoconcord.core.validation import (
    Bounds,
    check_known,
    checked_bounds,
    checked_names,
    numbers,
)
from cosmoconcord.numerics.arrays import Floats, Ints, frozen
from cosmoconcord.numerics.moments import interleaved_walkers

UNNAMED = "chain"
_MOST_OUTSIDE = 0.05


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Chain:
    """Weighted samples of a posterior, with rows in the order in which they were drawn.

    Parameters
    ----------
    samples : (rows, parameters)
    names : one for each column
    weights : multiplicities or importance weights, on any scale; equal by default
    log_likelihood : ln L of each row, without any prior
    log_prior : ln of the prior density of each row, in the sampled parameters
    bounds : {name: (low, high)}, hard edges of the prior; None leaves an end open
    derived : the columns that were computed from the sampled ones
    periodic : the parameters that wrap round at their bounds
    chain_ids : the Markov chain or walker of each row; found if walkers take turns in the rows
    chi2 : {likelihood: its −2 ln L in each row}, without subtotals
    prior : the shapes of the priors; by default, flat within `bounds` unless `log_prior` varies
    label : the run's name in results and messages
    run : what else is known about the run

    Rows of weight zero are dropped only if they hold values that are not finite.
    `dataclasses.replace` makes a changed copy.
    """

    samples: Floats
    names: tuple[str, ...]
    weights: Floats
    log_likelihood: Floats | None
    log_prior: Floats | None
    bounds: Mapping[str, tuple[float, float]]
    derived: tuple[str, ...]
    periodic: tuple[str, ...]
    chain_ids: Ints | None
    chi2: Mapping[str, Floats]
    prior: Prior
    label: str
    run: Run

    def __init__(
        self,
        samples: ArrayLike,
        *,
        names: Iterable[str],
        weights: ArrayLike | None = None,
        log_likelihood: ArrayLike | None = None,
        log_prior: ArrayLike | None = None,
        bounds: Bounds | None = None,
        derived: Iterable[str] = (),
        periodic: Iterable[str] = (),
        chain_ids: ArrayLike | None = None,
        chi2: Mapping[str, ArrayLike] | None = None,
        prior: Prior | None = None,
        label: str = UNNAMED,
        run: Run | None = None,
    ) -> None:
        table = _checked_table(samples, label)
        names = checked_names(names, table.shape[1], label)
        n = len(table)
        weight = _checked_weights(weights, n, label)
        optional = {"log_likelihood": log_likelihood, "log_prior": log_prior}
        logs = {k: _column(v, n, k, label) for k, v in optional.items() if v is not None}
        chi2s = {k: _column(v, n, f"χ² of {k}", label) for k, v in (chi2 or {}).items()}
        columns = {**logs, **{f"χ² of {k}": v for k, v in chi2s.items()}}
        keep = _finite_rows(table, names, columns, weight, label)
        logs = {k: frozen(v[keep]) for k, v in logs.items()}
        ids = None if chain_ids is None else _column(chain_ids, n, "chain_ids", label)[keep]
        if ids is None and run is None and (walkers := interleaved_walkers(table[:, 0])) > 1:
            ids = (np.arange(n) % walkers)[keep]
        limits = checked_bounds(bounds, names, label)
        derived, periodic = _as_names(derived), _as_names(periodic)
        check_known(derived, names, "derived", label)
        for name in periodic:
            if not np.isfinite(limits.get(name, np.inf)).all():
                raise InputError(f"{label}: {name} is periodic, so give both of its bounds.")
        if run is None:  # a reader knows when a sampler ignores the bounds that it states
            _check_inside(
                table, names, weight, {n: limits[n] for n in limits if n not in periodic}, label
            )
        values = {
            "samples": frozen(table[keep]),
            "names": names,
            "weights": frozen(weight[keep]),
            "log_likelihood": logs.get("log_likelihood"),
            "log_prior": logs.get("log_prior"),
            "bounds": MappingProxyType(limits),
            "derived": derived,
            "periodic": periodic,
            "chain_ids": None if ids is None else frozen(ids, int),
            "chi2": MappingProxyType({k: frozen(v[keep]) for k, v in chi2s.items()}),
            "prior": prior or _default_prior(limits, derived, logs.get("log_prior")),
            "label": label,
            "run": run or _default_run(logs.get("log_likelihood"), weight),
        }
        self.__dict__.update(values)

    @property
    def sampled(self) -> tuple[str, ...]:
        """The parameters that the sampler varied."""
        return tuple(name for name in self.names if name not in self.derived)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, name: str) -> Floats:
        """One parameter's column, by its common name or the file's own spelling."""
        name = name if name in self.names else self.run.spellings.get(name, name)
        check_known([name], self.names, "the index", self.label)
        return self.samples[:, self.names.index(name)]

    def __repr__(self) -> str:
        return f"Chain({self.label!r}, {len(self)} rows, parameters {', '.join(self.names)})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "bounds": dict(self.bounds), "chi2": dict(self.chi2)}


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(() if names is None else names)


def _checked_table(samples: ArrayLike, label: str) -> Floats:
    table = numbers(samples, "the samples", label)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) == 0:
        raise InputError(
            f"{label}: the samples have shape {table.shape}. Give a (rows, parameters) array "
            "with at least one row."
        )
    return table


def _column(values: ArrayLike, n_rows: int, what: str, label: str) -> Floats:
    column = numbers(values, what, label)
    if column.ndim == 0:
        return np.broadcast_to(column, (n_rows,))
    if column.shape != (n_rows,):
        raise InputError(
            f"{label}: {what} has shape {column.shape}, but there are {n_rows} rows. "
            "Give one value for each row."
        )
    return column


def _checked_weights(weights: ArrayLike | None, n_rows: int, label: str) -> Floats:
    column = _column(np.ones(n_rows) if weights is None else weights, n_rows, "weights", label)
    bad = np.flatnonzero(~(np.isfinite(column) & (column >= 0)))
    if len(bad):
        raise InputError(
            f"{label}: the weight of row {bad[0] + 1} is {column[bad[0]]}. Weights must be finite "
            "and not negative; if these are log weights, take their exponential."
        )
    largest = column.max()
    if largest == 0:
        raise InputError(f"{label}: every weight is zero. Check which column holds the weights.")
    return column if 1e-100 < largest < 1e100 else frozen(column / largest)


def _finite_rows(
    table: Floats,
    names: tuple[str, ...],
    columns: Mapping[str, Floats],
    weights: Floats,
    label: str,
) -> Any:
    """The index of the rows to keep. Only a row without weight may hold a non-finite value."""
    with np.errstate(all="ignore"):
        suspect = np.flatnonzero(~np.isfinite(table.sum(axis=0)))
    keep = np.ones(len(table), dtype=bool)
    for name, column in [*((names[i], table[:, i]) for i in suspect), *columns.items()]:
        keep &= np.isfinite(column)
        if len(bad := np.flatnonzero(~keep & (weights > 0))):
            raise InputError(
                f"{label}: {name} is not finite ({column[bad[0]]}) in row {bad[0] + 1}. "
                "Remove that row, or give it weight zero."
            )
    return slice(None) if keep.all() else keep


def _check_inside(
    table: Floats,
    names: tuple[str, ...],
    weights: Floats,
    bounds: Mapping[str, tuple[float, float]],
    label: str,
) -> None:
    for name, (low, high) in bounds.items():
        column = table[:, names.index(name)]
        outside = weights[(column < low) | (column > high)].sum() / weights.sum()
        if outside > _MOST_OUTSIDE:
            raise InputError(
                f"{label}: {outside:.0%} of the samples of {name} lie outside its bounds "
                f"({low:g}, {high:g}). Give the prior's edges, in the samples' unit."
            )


def _default_prior(
    bounds: Mapping[str, tuple[float, float]], derived: tuple[str, ...], log_prior: Floats | None
) -> Prior:
    is_flat = log_prior is None or np.ptp(log_prior) < 1e-6
    return Prior(
        {
            name: ParameterPrior("uniform" if is_flat else "other", *edges)
            for name, edges in bounds.items()
            if name not in derived
        }
    )


def _default_run(log_likelihood: Floats | None, weights: Floats) -> Run:
    """Only a nested sampler gives unequally weighted rows in order of rising likelihood."""
    is_sorted = log_likelihood is not None and bool((np.diff(log_likelihood) >= 0).all())
    is_nested = is_sorted and len(weights) > 50 and weights.min() < 1e-2 * weights.max()
    return Run(sampling="nested" if is_nested else "mcmc")
