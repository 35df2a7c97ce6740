"""Calls to the user's functions: counted, checked, and traced to a point when they fail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.dataset import Dataset

RowMapper = Callable[[Callable[[Floats], Floats], Floats], Floats]


class ModelError(InputError):
    """The user's model raised or gave no number. The message holds the parameters."""


@dataclass
class Tally:
    """The number of points at which a model was evaluated."""

    calls: int = 0
    spread: RowMapper | None = None  # shares out the rows of a model that takes one at a time


_tally: ContextVar[Tally | None] = ContextVar("tally", default=None)


@contextmanager
def counting(spread: RowMapper | None = None) -> Iterator[Tally]:
    """Count the model calls that this thread makes."""
    tally = Tally(spread=spread)
    token = _tally.set(tally)
    try:
        yield tally
    finally:
        _tally.reset(token)


def predict(dataset: Dataset, theta: Floats, names: Sequence[str]) -> Floats:
    """The data set's predictions (n, k) at rows (n, d), all finite."""
    tally = _tally.get() or Tally()
    tally.calls += len(theta)
    call = partial(_checked_predictions, dataset, names)
    return tally.spread(call, theta) if tally.spread and not dataset.vectorized else call(theta)


def log_likelihood(
    dataset: Dataset, data: Floats, predictions: Floats, theta: Floats, names: Sequence[str]
) -> Floats:
    """The user's ln L (n,) of rows of data and predictions. It may be −inf."""
    assert dataset.log_likelihood is not None
    call = _Call(dataset, "log_likelihood", dataset.log_likelihood, theta, names)
    values = call(data, predictions)
    call.check_shape(values, (len(theta),))
    call.check_values(values < np.inf)
    return values


def simulate(
    dataset: Dataset,
    predictions: Floats,
    theta: Floats,
    names: Sequence[str],
    rng: np.random.Generator,
) -> Floats:
    """The user's mock data (n, k) for rows of predictions."""
    simulator = dataset.simulate
    if simulator is None:
        raise InputError(
            f"{dataset.name} has its own log_likelihood, so its mocks need its own noise. "
            "Give Dataset(..., simulate=lambda predictions, rng: ...)."
        )
    call = _Call(dataset, "simulate", lambda rows: simulator(rows, rng), theta, names)
    return call.table(predictions, len(dataset.data))


def _checked_predictions(dataset: Dataset, names: Sequence[str], theta: Floats) -> Floats:
    width = None if dataset.cov is None else len(dataset.data)
    return _Call(dataset, "predict", dataset.predict, theta, names).table(theta, width)


@dataclass(frozen=True, eq=False)
class _Call:
    """One of a data set's functions, applied to rows that belong to the points `theta`."""

    dataset: Dataset
    role: str
    function: Callable[..., ArrayLike]
    theta: Floats
    names: Sequence[str]

    def __call__(self, *arrays: Floats) -> Floats:
        try:
            return self._apply(arrays, slice(None))
        except Exception as error:
            raise self._failure(
                self._first_raising(arrays), f"raised {type(error).__name__}: {error}"
            ) from error

    def table(self, rows: Floats, width: int | None) -> Floats:
        values = self(rows)
        values = values[:, None] if values.shape == (len(rows),) else values
        self.check_shape(values, (len(rows), width or (values.shape or (1,))[-1]))
        if not np.isfinite(values).all():
            self.check_values(np.isfinite(values).all(axis=1))
        return values

    def check_shape(self, values: Floats, shape: tuple[int, ...]) -> None:
        if values.shape != shape:
            raise ModelError(
                f"{self.dataset.name}: {self.role} returned shape {values.shape} for "
                f"{len(self.theta)} points of {', '.join(self.names)}, not {shape}. "
                f"Check its output against the data.{self._hint}"
            )

    def check_values(self, is_valid: ArrayLike) -> None:
        if not np.all(is_valid):
            raise self._failure(int(np.argmin(is_valid)), "returned NaN or infinity")

    def _apply(self, arrays: Sequence[Floats], rows: slice) -> Floats:
        copies = [array[rows].copy() for array in arrays]  # the function may write to its input
        with np.errstate(all="ignore"):
            if self.dataset.vectorized:
                return np.asarray(self.function(*copies), dtype=float)
            return np.array([self.function(*row) for row in zip(*copies, strict=True)], dtype=float)

    def _first_raising(self, arrays: Sequence[Floats]) -> int:
        start, stop = 0, len(self.theta)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                self._apply(arrays, slice(start, middle))
                start = middle
            except Exception:
                stop = middle
        return start

    def _failure(self, row: int, what: str) -> ModelError:
        point = zip(self.names, self.theta[row].tolist(), strict=True)
        return ModelError(
            f"{self.dataset.name}: {self.role} {what} at "
            f"{', '.join(f'{name} = {value!r}' for name, value in point)}. Correct it, or exclude "
            f"such points by a narrower prior or a constraint.{self._hint}"
        )

    @property
    def _hint(self) -> str:
        return " If it takes one point at a time, pass vectorized=False." * self.dataset.vectorized
