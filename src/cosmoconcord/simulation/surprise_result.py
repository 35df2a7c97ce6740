"""The result of `simulate_surprise`."""

from dataclasses import dataclass

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.result import Tension
from cosmoconcord.simulation.null import NullDistribution


@dataclass(frozen=True, kw_only=True, eq=False)
class CalibratedMeasure(Tension):
    """Another measure of tension, judged against its values in the same mocks."""

    kind = "calibrated_measure"
    title = "Calibrated measure"

    value: Estimate
    expected: Estimate
    null: NullDistribution

    def rows(self) -> list[tuple[str, str]]:
        text = f"{self.value}, expected {self.expected}: {self.significance}"
        return [(self.null.label, text)]


@dataclass(frozen=True, kw_only=True, eq=False)
class SimulatedSurprise(Tension):
    """The Surprise against mocks of the second data set, drawn as the first one predicts them."""

    kind = "simulate_surprise"
    title = "Surprise, calibrated by simulation"
    how_to_read = (
        "The p-value is the share of mocks, made to agree with the first data set, that change "
        "the posterior by at least as much as the real second data set does."
    )
    references = (
        "Seehars et al. 2016, arXiv:1510.08483",
        "Handley and Lemos 2019, arXiv:1902.04029",
    )

    labels: tuple[str, str]
    relation: str
    parameters: tuple[str, ...]
    relative_entropy_bits: Estimate
    expected_bits: Estimate
    surprise_bits: Estimate
    nested_expected_bits: Estimate | None  # ⟨D⟩ by eqs. 9 to 11 of the paper; updates only
    scatter_bits: float  # σ(D)
    lower_tail_p: float | None
    null: NullDistribution  # of S, in bits
    calibrated: dict[str, CalibratedMeasure]  # evidence_ratio, suspiciousness and verde_t
    n_mocks: int
    model_calls: int
    routes: dict[str, int]  # how many of the compared mock posteriors each method gave

    @property
    def headline(self) -> str:
        first, second = self.labels
        subject = (
            f"{first} updated by {second}"
            if self.relation == "update"
            else f"{second} against {first}"
        )
        return f"{subject}: {self.significance}, from the Surprise in {self.n_mocks:,} mocks."

    def rows(self) -> list[tuple[str, str]]:
        nested, lower = self.nested_expected_bits, self.lower_tail_p
        routes = ", ".join(f"{count:,} by {route}" for route, count in self.routes.items() if count)
        return [
            ("significance", str(self.significance)),
            ("Surprise S", f"{self.surprise_bits} bits"),
            ("relative entropy D", f"{self.relative_entropy_bits} bits"),
            ("expected ⟨D⟩", f"{self.expected_bits} bits, with scatter {self.scatter_bits:.3g}"),
            *([] if nested is None else [("⟨D⟩ by eqs. 9-11", f"{nested} bits")]),
            *([] if lower is None else [("lower-tail p", f"{lower:.3g}")]),
            *(row for measure in self.calibrated.values() for row in measure.rows()),
            ("mocks", routes),
            ("model calls", f"{self.model_calls:,}"),
        ]
