"""Two posteriors in the parameters on which they are compared: what every measure starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cosmoconcord.core.diagnostics import check_enough_samples, diagnose
from cosmoconcord.core.marginal import Marginal, stream
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Seed


@dataclass(frozen=True, eq=False)
class Pair:
    """Validated marginals of a and b, and of their joint run and common prior where given."""

    a: Marginal
    b: Marginal
    joint: Marginal | None = None
    prior: Marginal | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)  # parameter: why
    seed: int = DEFAULT_SEED
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.a.names

    @property
    def marginals(self) -> tuple[Marginal, ...]:
        return tuple(m for m in (self.a, self.b, self.joint, self.prior) if m is not None)

    @property
    def cautions(self) -> tuple[str, ...]:
        """Faults of the inputs, which every result repeats in its notes."""
        return tuple(caution for m in self.marginals for caution in diagnose(m).cautions)

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)


def prepare_pair(
    a: Posterior,
    b: Posterior,
    *,
    joint: Posterior | None = None,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    rng: Seed = DEFAULT_SEED,
) -> Pair:
    """Choose the parameters and check that every input can be used in them."""
    names = tuple(params or (name for name in a.sampled if name in b.names))
    seed = int(np.random.default_rng(rng).integers(2**62))

    def marginal(posterior: Posterior, offset: int) -> Marginal:
        result = Marginal(posterior, names, seed + offset)
        check_enough_samples(result)
        check_covariance(result.cov, names, result.label)
        return result

    return Pair(
        marginal(a, 1),
        marginal(b, 2),
        None if joint is None else marginal(joint, 3),
        None if prior is None else marginal(prior, 4),
        seed=seed,
    )
