"""A number with its error, and the significance of a tension."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

BITS_A_NAT = 1 / math.log(2)


@dataclass(frozen=True)
class Estimate:
    """A value and its Monte Carlo error, which is None when the value is exact or none is known."""

    value: float
    error: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "error", None if self.error is None else float(self.error))

    @classmethod
    def from_replicates(cls, value: ArrayLike, replicates: ArrayLike) -> Self:
        """The error is the scatter of the replicates; identical ones mean an exact value."""
        draws = np.asarray(replicates)
        spread = float(draws.std()) if np.ptp(draws) > 0 else None
        return cls(np.asarray(value).item(), spread)

    def scaled(self, factor: float) -> "Estimate":
        """The same estimate in another unit."""
        return Estimate(self.value * factor, self.error and self.error * abs(factor))

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if not self.error or not math.isfinite(self.error):
            return f"{self.value:.5g}"
        decimals = max(1 - math.floor(math.log10(self.error)), 0)
        if decimals > 7:
            return f"{self.value:.5g} ± {self.error:.2g}"
        return f"{self.value:.{decimals}f} ± {self.error:.{decimals}f}"


@dataclass(frozen=True)
class Significance:
    """An upper-tail probability, kept as its logarithm, or the reason why none is given."""

    log_p: float | None = None
    sigma_error: float | None = None
    is_bound: bool = False  # the true σ is at least this large
    reason: str | None = None

    @classmethod
    def declined(cls, reason: str) -> Self:
        """No σ, because the measure's assumptions fail. The reason ends with the remedy."""
        return cls(reason=reason)

    @classmethod
    def from_replicates(cls, log_p: ArrayLike, replicate_log_p: ArrayLike) -> Self:
        """The error of σ is its scatter over the replicates."""
        from cosmoconcord.numerics.sigma import sigma_from_log_p

        error = Estimate.from_replicates(0, sigma_from_log_p(replicate_log_p)).error
        return cls(min(np.asarray(log_p, dtype=float).item(), 0.0), error)

    @classmethod
    def from_counts(cls, exceeding: int, trials: int) -> Self:
        """A simulated p = (k + 1)/(n + 1) with its binomial error; a bound when k = 0."""
        from cosmoconcord.numerics.sigma import sigma_from_log_p

        p = (exceeding + 1) / (trials + 1)
        slope = math.sqrt(math.pi / 2) * math.exp(float(sigma_from_log_p(math.log(p))) ** 2 / 2)
        error = slope * math.sqrt(max(p * (1 - p), 1 / (trials + 1)) / (trials + 1))
        return cls(math.log(p), error, is_bound=exceeding == 0)

    @property
    def p_value(self) -> float | None:
        return None if self.log_p is None else math.exp(self.log_p)

    @property
    def sigma(self) -> Estimate | None:
        """The two-sided Gaussian equivalent of the p-value."""
        from cosmoconcord.numerics.sigma import sigma_from_log_p

        if self.log_p is None:
            return None
        return Estimate(float(sigma_from_log_p(self.log_p)), self.sigma_error)

    @property
    def p_text(self) -> str:
        """The p-value as text, also where it is too small for a float."""
        if self.log_p is None:
            return ""
        if self.log_p > -700:
            return f"{math.exp(self.log_p):.3g}"
        return f"1e{self.log_p / math.log(10):.0f}"

    @property
    def sigma_text(self) -> str:
        """'2.94 ± 0.08σ', 'at least 4.5σ' or 'no σ'."""
        sigma = self.sigma
        if sigma is None:
            return "no σ"
        if self.is_bound:
            return f"at least {math.floor(10 * sigma.value) / 10:.1f}σ"
        if sigma.error is None:
            return f"{sigma.value:.2f}σ"
        return f"{sigma.value:.2f} ± {max(sigma.error, 0.01):.2f}σ"

    def __str__(self) -> str:
        if self.log_p is None:
            return f"no σ: {self.reason}"
        return f"{self.sigma_text} (p {'≤' if self.is_bound else '='} {self.p_text})"
