"""A density fitted to samples: an ensemble of mixtures in straightened coordinates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.bends import Bend
from cosmoconcord.numerics.frame import Frame
from cosmoconcord.numerics.mixture import Mixture, log_kernel, log_sum_exp

_MODE_DRAWS, _MODE_ROUNDS = 1000, 8


@dataclass(frozen=True, eq=False)
class BentMixture:
    """After the bends and a linear map, a mixture in the first axes and unit normals in the rest.

    Its arguments are whitened columns (d, n), and its sums are done in their precision.
    """

    bends: tuple[Bend, ...]
    centre: Floats  # (d,)
    white: Floats  # (d, d)
    mixture: Mixture | None  # None: every axis is normal

    @property
    def rank(self) -> int:
        """The number of axes that the mixture covers."""
        return 0 if self.mixture is None else self.mixture.means.shape[1]

    @property
    def dof(self) -> float:
        return math.inf if self.mixture is None else self.mixture.dof

    def straighten(self, z: Floats) -> Floats:
        for bend in self.bends:
            z = z - bend.displacement(z)
        return self.white.astype(z.dtype) @ (z - self.centre.astype(z.dtype)[:, None])

    def log_pdf(self, z: Floats) -> Floats:
        y = self.straighten(z)
        plain = y[self.rank :]
        values = log_kernel(np.einsum("in,in->n", plain, plain), len(plain), math.inf)
        if self.mixture is not None:
            values = values + self.mixture.log_pdf(y[: self.rank].T)
        return np.asarray(values + np.linalg.slogdet(self.white)[1])

    def draw(self, n: int, rng: np.random.Generator, temperature: float = 1.0) -> Floats:
        """Columns (d, n). A temperature widens every component, along the bends."""
        y = math.sqrt(temperature) * rng.normal(size=(len(self.centre), n))
        if (mixture := self.mixture) is not None:
            y[: self.rank] = replace(mixture, covs=temperature * mixture.covs).draw(n, rng).T
        z = self.centre[:, None] + np.linalg.inv(self.white) @ y
        for bend in reversed(self.bends):
            z += bend.displacement(z)
        return np.asarray(z)


@dataclass(frozen=True, eq=False)
class Density:
    """The average of several fits, each to half of the blocks of a chain.

    The scatter of a statistic over the members is the error of its value for their average.
    """

    frame: Frame
    members: tuple[BentMixture, ...]

    @property
    def is_gaussian(self) -> bool:
        """Whether the samples gave no reason to use anything but one Gaussian."""
        return not self.frame.maps and not any(m.bends or m.rank for m in self.members)

    @property
    def n_components(self) -> int:
        mixture = self.members[0].mixture
        return 1 if mixture is None else len(mixture.weights)

    @property
    def dof(self) -> float:
        """The degrees of freedom of the heaviest tails."""
        return min(member.dof for member in self.members)

    def member_log_pdfs(self, x: Floats) -> Floats:
        """ln density of each member at rows (n, d), as (members, n); −∞ beyond an edge."""
        z, log_jacobian = self.frame.enter(x)
        single = z.astype(np.float32)
        return np.array([member.log_pdf(single) for member in self.members]) + log_jacobian

    def log_pdf(self, x: Floats) -> Floats:
        """ln density at rows (n, d)."""
        return log_mean_exp(self.member_log_pdfs(x))

    def draw(self, n: int, rng: np.random.Generator, temperature: float = 1.0) -> Floats:
        """Rows (n, d) in random order."""
        count = -(-n // len(self.members))
        z = np.hstack([member.draw(count, rng, temperature) for member in self.members])
        return self.frame.leave(z[:, rng.permutation(z.shape[1])[:n]])

    def mode(self, rng: np.random.Generator) -> Floats:
        """The highest point (d,), by a search that closes in on the best of many draws."""
        x = self.draw(_MODE_DRAWS, rng)
        for _ in range(_MODE_ROUNDS):
            best = x[np.argsort(self.log_pdf(x))[::-1][: len(x) // 10]]
            pairs = best[rng.integers(len(best), size=(3, _MODE_DRAWS))]
            x = np.vstack([best, (pairs[0] + best[0] + pairs[1] - pairs[2]) / 2])
        return np.asarray(x[self.log_pdf(x).argmax()])


def gaussian_density(mean: Floats, white: Floats, n_members: int) -> Density:
    """The density of a Gaussian that is known exactly."""
    unit = BentMixture((), np.zeros(len(mean)), np.eye(len(mean)), None)
    return Density(Frame((), mean, white), (unit,) * n_members)


def log_mean_exp(values: Floats) -> Floats:
    """ln of the mean of exp over the first axis; −∞ where every value is."""
    total = log_sum_exp(np.maximum(values, -1e300))
    return np.where(total > -1e299, total - math.log(len(values)), -np.inf)
