"""The largest simulations that are accepted."""

from numbers import Real

from cosmoconcord.core.errors import InputError

FEWEST_MOCKS, MOST_MOCKS = 20, 5_000_000
MOST_PARAMETERS = 30  # nuisance parameters included
MOST_DATA = 5_000  # in one data set
MOST_WORKERS = 1_024  # local processes
FEWEST_POINTS, MOST_POINTS = 1_024, 1_048_576  # of a bank or a posterior sample


def checked_count(value: object, name: str, low: int, high: int) -> int:
    """A whole number in a range. 1e4 counts as whole."""
    if not isinstance(value, Real) or not low <= float(value) <= high or float(value) % 1:
        raise InputError(f"{name} is {value!r}. Give a whole number from {low:,} to {high:,}.")
    return int(float(value))


def checked_points(n_points: object, name: str) -> int:
    return checked_count(n_points, name, FEWEST_POINTS, MOST_POINTS)


def checked_mocks(n_mocks: object) -> int:
    return checked_count(n_mocks, "n_mocks", FEWEST_MOCKS, MOST_MOCKS)
