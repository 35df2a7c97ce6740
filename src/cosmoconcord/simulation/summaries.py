"""What is kept of each mock's posterior."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.linalg import transpose
from cosmoconcord.simulation.quasi_random import systematic_picks
from cosmoconcord.simulation.weights import effective_size

_CANDIDATES_A_PICK = 8


@dataclass(frozen=True, eq=False)
class Summaries:
    """One row for each mock. Moments are of the shared parameters, in working coordinates."""

    log_z: Floats
    log_l: Floats  # (m, terms): posterior means
    tracked: Floats  # the posterior mean of `Wanted.tracked`
    mean: Floats
    cov: Floats
    picks: Floats  # (m, n_picks, d): equally weighted points
    size: Floats  # effective points

    def fill(self, rows: Ints, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    def head(self) -> Self:
        """The first row alone."""
        return type(self)(*(getattr(self, field.name)[:1] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True, eq=False)
class Wanted:
    """The averages to take. `centre` and `white` standardize the first posterior."""

    centre: Floats
    white: Floats
    tracked: Callable[[Floats], Floats] | None = None  # rows (n, d) to values (n,)
    n_picks: int = 0

    def summarize(
        self, x: Floats, weights: Floats, log_z: Floats, log_l: Floats, rng: np.random.Generator
    ) -> Summaries:
        """From points (m, p, d), their normalized weights (m, p) and ln L (terms, m, p)."""
        tracked = np.zeros_like(weights)
        if self.tracked is not None and (counts := weights > 1e-12).any():
            tracked[counts] = self.tracked(x[counts])
        mean, cov = moments(x[..., : len(self.centre)], weights)
        return Summaries(
            log_z=log_z,
            log_l=np.einsum("tmp,mp->mt", log_l, weights),
            tracked=np.einsum("mp,mp->m", tracked, weights),
            mean=mean,
            cov=cov,
            picks=self.pick(x, weights, rng),
            size=effective_size(weights),
        )

    def pick(self, x: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
        """Points for costly averages, spread evenly in distance from the first posterior."""
        m, d = len(weights), x.shape[-1]
        if not self.n_picks:
            return np.empty((m, 0, d))
        mocks = np.arange(m)[:, None]
        columns = systematic_picks(weights + 1e-30, _CANDIDATES_A_PICK * self.n_picks, rng)
        points = np.broadcast_to(x, (*weights.shape, d))[mocks, columns]
        radii = np.square((points[..., : len(self.centre)] - self.centre) @ self.white.T).sum(-1)
        ranks = _CANDIDATES_A_PICK * np.arange(self.n_picks)
        ranks = ranks + rng.integers(_CANDIDATES_A_PICK, size=(m, self.n_picks))
        return np.asarray(points[mocks, radii.argsort(axis=1)[mocks, ranks]])


def moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Means (m, d) and covariances (m, d, d) of points (m, p, d) with normalized weights."""
    mean = weights[:, None, :] @ x
    offsets = x - mean
    return mean[:, 0], transpose(offsets * weights[..., None]) @ offsets
