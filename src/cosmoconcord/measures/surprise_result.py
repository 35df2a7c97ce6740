"""The result of `surprise`."""

import math
from dataclasses import dataclass
from typing import ClassVar

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.result import Tension
from cosmoconcord.measures.directions import Direction


@dataclass(frozen=True)
class SurpriseDistribution:
    """If the data agree, S in bits is `GeneralizedChi2(weights, noncentrality, offset)`."""

    weights: tuple[float, ...]
    noncentrality: tuple[float, ...]
    offset: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Surprise(Tension):
    """The relative entropy D of the second posterior from the first, against its expectation."""

    kind: ClassVar[str] = "surprise"
    title: ClassVar[str] = "Surprise"
    how_to_read: ClassVar[str] = (
        "D is the information gained in going from the first posterior to the second, and ⟨D⟩ what "
        "consistent data would give. S = D − ⟨D⟩ scatters around zero: a large S is tension, and a "
        "very negative one means closer agreement than chance allows."
    )
    references: ClassVar[tuple[str, ...]] = (
        "Seehars et al. 2014, arXiv:1402.3593",
        "Seehars et al. 2016, arXiv:1510.08483",
    )
    derived_keys: ClassVar[tuple[str, ...]] = (*Tension.derived_keys, "p_value_lower")

    method: str  # "gaussian" or "gaussianized"
    case: str  # "update", "independent", "common prior" or "correlated"
    labels: tuple[str, str]
    parameters: tuple[str, ...]
    relative_entropy_bits: Estimate
    expected_bits: Estimate
    surprise_bits: Estimate
    scatter_bits: Estimate  # σ(D)
    log_p_lower: float | None = None
    distribution: SurpriseDistribution | None = None
    directions: tuple[Direction, ...]
    drivers: tuple[str, ...]  # the parameters behind the shift
    explanation: str

    @property
    def p_value_lower(self) -> float | None:
        """The probability of a Surprise this small or smaller: are the data too consistent?"""
        if self.p_value is None:
            return None
        return 0.0 if self.log_p_lower is None else math.exp(self.log_p_lower)

    def rows(self) -> list[tuple[str, str]]:
        rows = [
            ("significance", str(self.significance)),
            ("relative entropy D", f"{self.relative_entropy_bits} bits"),
            ("expected ⟨D⟩", f"{self.expected_bits} bits"),
            ("Surprise S", f"{self.surprise_bits} bits"),
            ("scatter σ(D)", f"{self.scatter_bits} bits"),
            ("method", f"{self.method}, {self.case}"),
        ]
        if self.p_value_lower is None:
            return rows
        return [*rows, ("lower-tail p", f"{self.p_value_lower:.3g}"), ("where", self.explanation)]
