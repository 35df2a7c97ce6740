"""A statistic's distribution over mocks, and the significance of its observed value."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.result import Result
from cosmoconcord.numerics.arrays import Floats, Ints, frozen
from cosmoconcord.numerics.sigma import sigma_from_log_p

MOST_SAVED_VALUES = 2_000
_FEWEST_GROUPS = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class NullDistribution(Result):
    """`values` has one entry for each mock, sorted. JSON keeps at most 2,000 even quantiles."""

    kind = "null_distribution"
    title = "Null distribution"

    label: str  # of the statistic, with its unit
    observed: float
    values: Floats
    n_mocks: int

    @classmethod
    def of(cls, label: str, observed: float, values: Floats) -> Self:
        ordered = frozen(np.sort(values))
        return cls(label=label, observed=float(observed), values=ordered, n_mocks=len(values))

    def rows(self) -> list[tuple[str, str]]:
        low, median, high = np.quantile(self.values, [0.025, 0.5, 0.975])
        return [
            (f"observed {self.label}", f"{self.observed:.4g}"),
            (f"{self.n_mocks:,} mocks", f"median {median:.4g}, 95% in {low:.4g} to {high:.4g}"),
        ]

    def to_dict(self) -> dict[str, Any]:
        n = min(len(self.values), MOST_SAVED_VALUES)
        ranks = ((np.arange(n) + 0.5) * len(self.values) / n).astype(int)
        return Result.to_dict(replace(self, values=self.values[ranks]))


def mock_mean(values: Floats, groups: Ints | None = None) -> Estimate:
    """The mean and its error. Mocks of one group may share an error, which their scatter shows."""
    error = values.std(ddof=1) / math.sqrt(len(values))
    if groups is not None and (n_groups := int(groups.max()) + 1) >= _FEWEST_GROUPS:
        sums = np.bincount(groups, values - values.mean())
        error = max(error, np.linalg.norm(sums) / len(values) / math.sqrt(1 - 1 / n_groups))
    return Estimate(values.mean(), error)


def upper_tail(values: Floats, observed: Estimate, groups: Ints | None = None) -> Significance:
    """p = (k + 1)/(n + 1), with an error that counts the mocks and the observed value's own."""

    def beyond(threshold: float) -> Significance:
        return Significance.from_counts(int((values >= threshold).sum()), len(values))

    result, error = beyond(observed.value), observed.error or 0.0
    low, high = sigma_from_log_p([beyond(observed.value + s).log_p or 0 for s in (-error, error)])
    exceeds = (values >= observed.value).astype(float)
    plain, grouped = (mock_mean(exceeds, g).error for g in (None, groups))
    counted = (result.sigma_error or 0) * (grouped / plain if plain and grouped else 1)
    return replace(result, sigma_error=math.hypot(counted, (high - low) / 2))
