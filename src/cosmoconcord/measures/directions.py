"""The standardized parameters Ψ of Seehars et al. (2016, eqs. 24-25), and the Surprise in each."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.errors import listing
from cosmoconcord.core.estimate import BITS_A_NAT
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import (
    correlation,
    mahalanobis_squared,
    standard_deviations,
    whitener,
)

_NAMED_SHARE = 0.85  # of a direction's squared loadings
_DRIVEN = 0.64  # of a squared shift, so 80% of its σ
_MOST_NAMED = 4


@dataclass(frozen=True)
class Direction:
    """One standardized parameter, in which the first posterior has mean 0 and width 1."""

    inverse_eigenvalue: float  # of the first posterior's correlation matrix
    shift: float  # the second posterior's mean
    width: float  # and its standard deviation
    surprise_bits: float
    loadings: dict[str, float]  # a unit vector, in the first posterior's standard deviations

    @property
    def leading_parameters(self) -> tuple[str, ...]:
        """The fewest parameters that make up most of this direction, largest first."""
        ranked = sorted(self.loadings, key=lambda name: (-round(abs(self.loadings[name]), 9), name))
        covered = np.cumsum([self.loadings[name] ** 2 for name in ranked])
        return tuple(ranked[: min(int(np.searchsorted(covered, _NAMED_SHARE)) + 1, _MOST_NAMED)])


@dataclass(frozen=True, eq=False)
class Standardization:
    """Ψ = (θ − mean) @ matrix.T, with the best-constrained direction first."""

    mean: Floats
    matrix: Floats
    loadings: Floats  # one unit eigenvector a row
    inverse_eigenvalues: Floats


def standardize(mean: Floats, cov: Floats, names: tuple[str, ...]) -> Standardization:
    """The eigenbasis of a posterior's correlation matrix. Each largest loading is positive."""
    order = np.argsort(names)  # so that column order cannot break a tie
    eigenvalues, vectors = np.linalg.eigh(correlation(cov)[np.ix_(order, order)])
    largest = np.abs(vectors).round(9).argmax(axis=0)
    loadings = (vectors * np.sign(vectors[largest, range(len(names))])).T[:, np.argsort(order)]
    matrix = loadings / np.sqrt(eigenvalues)[:, None] / standard_deviations(cov)
    return Standardization(mean, matrix, loadings, 1 / eigenvalues)


def split_surprise(
    frame: Standardization,
    names: tuple[str, ...],
    mean: Floats,
    cov: Floats,
    null_second_moment: Floats,
) -> tuple[Direction, ...]:
    """The terms of eq. 17 for a second posterior (mean, cov). They sum to S."""
    shifts = frame.matrix @ (mean - frame.mean)
    widths = standard_deviations(frame.matrix @ cov @ frame.matrix.T)
    expected = np.diag(frame.matrix @ null_second_moment @ frame.matrix.T)
    return tuple(
        Direction(
            inverse_eigenvalue=float(frame.inverse_eigenvalues[i]),
            shift=float(shifts[i]),
            width=float(widths[i]),
            surprise_bits=float(shifts[i] ** 2 - expected[i]) / 2 * BITS_A_NAT,
            loadings=dict(zip(names, frame.loadings[i].tolist(), strict=True)),
        )
        for i in range(len(names))
    )


def shift_drivers(shift: Floats, cov: Floats, names: tuple[str, ...]) -> tuple[str, ...]:
    """The fewest parameters that show most of shiftᵀ cov⁻¹ shift, the most needed first."""
    kept = sorted(range(len(names)), key=names.__getitem__)
    whole = float(mahalanobis_squared(shift, cov))
    while True:
        white = whitener(cov[np.ix_(kept, kept)])
        z = white @ shift[kept]
        losses = ((white.T @ z) ** 2 / (white**2).sum(axis=0)).round(9)  # if each were dropped
        is_enough = len(kept) <= _MOST_NAMED and z @ z - losses.min() < _DRIVEN * whole
        if is_enough or len(kept) == 1:
            return tuple(names[kept[i]] for i in np.argsort(-losses, kind="stable"))
        del kept[losses.argmin()]


def largest_direction(directions: tuple[Direction, ...]) -> Direction:
    return max(directions, key=lambda direction: direction.surprise_bits)


def describe(directions: tuple[Direction, ...], first: str, second: str) -> str:
    """A sentence on the direction that holds the most Surprise."""
    largest = largest_direction(directions)
    made_of = listing(largest.leading_parameters)
    where = made_of if len(directions) == 1 else f"a direction made mostly of {made_of}"
    opening = "" if largest.surprise_bits > 0 else "No direction shifts more than expected. "
    return (
        f"{opening}The largest share of the Surprise, {largest.surprise_bits:.1f} bits, lies along "
        f"{where}, where {second} is {abs(largest.shift):.1f} of {first}'s "
        "standard deviations away."
    )
