"""A posterior cut down to some parameters, holding the work that measures share."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Ints, Seed
from cosmoconcord.numerics.moments import (
    effective_sizes,
    kish_size,
    variance_of_mean,
    weighted_moments,
)
from cosmoconcord.numerics.resampling import (
    N_REPLICATES,
    Resampling,
    resample_blocks,
    resample_nested,
)
from cosmoconcord.numerics.threads import one_blas_thread

_NEGLIGIBLE_WEIGHT = 1e-14  # of the largest


class _HasMemo(Protocol):
    @property
    def memo(self) -> dict[Any, Any]: ...


Owner = TypeVar("Owner", bound=_HasMemo)
Value = TypeVar("Value")


def once(function: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Compute a function of one `Marginal` or `Pair` once, and keep it as long as that lives."""

    @wraps(function)
    def remembered(owner: Owner) -> Value:
        if function not in owner.memo:
            with one_blas_thread():
                owner.memo[function] = function(owner)
        value: Value = owner.memo[function]
        return value

    return remembered


def seed_from(rng: Seed) -> int:
    """The root of a job's random streams, from a user's seed or Generator."""
    try:
        return int(np.random.default_rng(rng).integers(2**62))
    except (TypeError, ValueError):
        raise InputError(
            f"The seed {rng!r} cannot be used. Give a whole number from 0 up, or a Generator."
        ) from None


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator of its own for each purpose, so no result depends on what else was run."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@dataclass(frozen=True, eq=False)
class Marginal:
    """A posterior in the parameters `names`; everything else is computed on first use.

    For a chain, rows are put in sampling order (a nested run's by likelihood), rows without weight
    are dropped and immediate repeats are merged. Each periodic parameter is unwrapped into the one
    period that is centred on its samples, in the turn nearest to `near`.
    """

    source: Posterior
    names: tuple[str, ...]
    seed: int = DEFAULT_SEED
    near: Mapping[str, float] = field(default_factory=dict)
    alias: str = ""  # replaces a label that would not tell this run from the others
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def whole(cls, source: Posterior, seed: int = DEFAULT_SEED) -> "Marginal":
        """In all the sampled parameters, or in every column if none is marked as sampled."""
        return cls(source, source.sampled or source.names, seed)

    @property
    def label(self) -> str:
        return self.alias or self.source.label

    @property
    def is_exact(self) -> bool:
        """True for a `Gaussian`, which has moments but no rows."""
        return not isinstance(self.source, Chain)

    @property
    def chain(self) -> Chain:
        assert isinstance(self.source, Chain), "a Gaussian has no rows"
        return self.source

    @property
    def rows(self) -> Ints:
        """Where each row of `x` stands in the source chain."""
        return self._compact[0]

    @property
    def weights(self) -> Floats:
        """(n,), summing to 1."""
        return self._compact[1]

    @cached_property
    def x(self) -> Floats:
        """The samples, (n, d)."""
        x = np.empty((len(self.rows), len(self.names)), order="F")
        for i, (name, period) in enumerate(zip(self.names, self.periods, strict=True)):
            x[:, i] = self.chain[name][self.rows]
            if period:
                phase = np.angle(self.weights @ np.exp(2j * np.pi * x[:, i] / period))
                target = self.near.get(name, sum(self.source.bounds[name]) / 2)
                centre = _nearest(phase * period / (2 * np.pi), target, period)
                x[:, i] = _nearest(x[:, i], centre, period)
        return x

    @cached_property
    def periods(self) -> Floats:
        """(d,), zero where a parameter is not periodic."""
        periodic = self.source.periodic if isinstance(self.source, Chain) else ()
        return np.array(
            [np.ptp(self.source.bounds[n]) if n in periodic else 0.0 for n in self.names]
        )

    @cached_property
    def bounds(self) -> Floats:
        """(d, 2) hard edges; infinite where open or periodic, and for a `Gaussian`."""
        edges = np.tile([-np.inf, np.inf], (len(self.names), 1))
        for i, name in enumerate(self.names):
            if not self.is_exact and not self.periods[i] and name in self.source.bounds:
                edges[i] = self.source.bounds[name]
        return edges

    @property
    def mean(self) -> Floats:
        return self._moments[0]

    @property
    def cov(self) -> Floats:
        return self._moments[1]

    @cached_property
    def replicate_moments(self) -> tuple[Floats, Floats]:
        """Means (replicates, d) and covariances (replicates, d, d); all alike for a `Gaussian`."""
        if self.is_exact:
            return np.tile(self.mean, (N_REPLICATES, 1)), np.tile(self.cov, (N_REPLICATES, 1, 1))
        return self.resampling.moments(self.x)

    @cached_property
    def effective_sizes(self) -> Floats:
        """The number of independent samples that each parameter is worth, (d,)."""
        if self.is_exact:
            return np.full(len(self.names), np.inf)
        if self.source.run.sampling != "mcmc":
            return np.full(len(self.names), kish_size(self.weights))
        return effective_sizes(self.x, self.weights)

    @cached_property
    def effective_size(self) -> float:
        """The effective sample size averaged over directions, whatever the parametrization."""
        if self.is_exact or self.source.run.sampling != "mcmc":
            return float(self.effective_sizes[0])
        scale = np.sqrt(np.diag(self.cov))
        scale[scale == 0] = 1
        variances, axes = np.linalg.eigh(self.cov / np.outer(scale, scale))
        real = variances > 1e-12
        if not real.any():
            return kish_size(self.weights)
        white = self.x @ (axes[:, real] / np.sqrt(variances[real]) / scale[:, None])
        noise = variance_of_mean(white, self.weights, pooled=True)[0]
        return min(float(1 / noise), kish_size(self.weights))

    @cached_property
    def resampling(self) -> Resampling:
        """Replicates of the rows of `x`. Use `rows` to bring other columns into line with them."""
        chain, rng = self.chain, self.rng("resampling")
        if chain.run.sampling == "nested" and chain.log_likelihood is not None:
            log_likelihood = chain.log_likelihood[self.rows]
            return resample_nested(self.weights, log_likelihood, chain.run.n_live, rng)
        contiguous = chain.run.sampling == "mcmc"
        return resample_blocks(self.weights, self.effective_size, rng, contiguous=contiguous)

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        if isinstance(self.source, Chain):
            mean, cov = weighted_moments(self.x, self.weights)
            varies = np.ptp(self.x, axis=0) > 0  # round-off must not give a constant a variance
            return mean, cov * np.outer(varies, varies)
        index = [self.source.names.index(name) for name in self.names]
        return self.source.mean[index], self.source.cov[np.ix_(index, index)]

    @cached_property
    def _compact(self) -> tuple[Ints, Floats]:
        chain = self.chain
        rows = np.flatnonzero(chain.weights > _NEGLIGIBLE_WEIGHT * chain.weights.max())
        key = chain.log_likelihood if chain.run.sampling == "nested" else chain.chain_ids
        if key is not None:
            rows = rows[np.argsort(key[rows], kind="stable")]
        is_new = np.zeros(len(rows), dtype=bool)
        is_new[0] = True
        others = [chain.log_likelihood, chain.chain_ids]
        for column in [*(chain[name] for name in self.names), *others]:
            if column is not None and not is_new.all():
                values = column[rows]
                is_new[1:] |= values[1:] != values[:-1]
        weights = np.add.reduceat(chain.weights[rows], np.flatnonzero(is_new))
        return rows[is_new], weights / weights.sum()


def _nearest(values: Any, target: float, period: float) -> Any:
    return values - period * np.round((values - target) / period)
