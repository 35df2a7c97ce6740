"""Bringing a run's names and units to the common ones."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from cosmoconcord.core.prior import ParameterPrior
from cosmoconcord.core.run import Run
from cosmoconcord.io.names import (
    AMBIGUOUS,
    COSMOLOGICAL,
    COSMOSIS_SECTION,
    EVERYDAY,
    Dialect,
    dialect_of,
    translate,
)


@dataclass(frozen=True)
class Translation:
    """The new name of each column and the factor on its values. Duplicates have no entry."""

    names: Mapping[str, str]
    factors: Mapping[str, float]
    dialect: Dialect

    def of(self, spellings: Iterable[str]) -> tuple[str, ...]:
        """The new names of those that are columns, in column order."""
        wanted = set(spellings)
        return tuple(name for old, name in self.names.items() if old in wanted)

    def bounds(self, bounds: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        return {
            self.names[old]: (low * self.factors[old], high * self.factors[old])
            for old, (low, high) in bounds.items()
            if old in self.names and (low, high) != (-math.inf, math.inf)
        }

    def priors(self, priors: Mapping[str, ParameterPrior]) -> dict[str, ParameterPrior]:
        return {
            self.names.get(old, old): rescaled(prior, self.factors.get(old, 1.0))
            for old, prior in priors.items()
        }

    def point(self, values: Mapping[str, float]) -> dict[str, float]:
        """Values by common name, also of parameters without a column."""
        others = ((translate(old, self.dialect, v), v) for old, v in values.items())
        return {name: value * factor for (name, factor), value in others} | {
            name: values[old] * self.factors[old]
            for old, name in self.names.items()
            if old in values
        }

    def run(self, run: Run) -> Run:
        """The run's facts under the new names, with notes on what was changed or left unclear."""
        changed = {old: name for old, name in self.names.items() if old != name}
        short = {old.lower().removeprefix(COSMOSIS_SECTION): n for old, n in self.names.items()}
        spellings = {old: name for old, name in short.items() if self.dialect == "cosmosis"}
        scaled = {old: factor for old, factor in self.factors.items() if factor != 1}
        notes = [f"{self.names[old]} is {factor:g} × {old}." for old, factor in scaled.items()]
        notes += [
            f"{name} keeps its name, because it is {plain} in CosmoSIS and {physical} in CLASS. "
            "Rename it to compare it across codes."
            for name, (plain, physical) in AMBIGUOUS.items()
            if name in self.names.values()
        ]
        fit, columns = run.best_fit, set(self.names.values())
        return replace(
            run,
            notes=(*run.notes, *notes),
            spellings={o: n for o, n in (spellings | changed).items() if o not in columns},
            latex={
                self.names[old]: text
                for old, text in run.latex.items()
                if old in self.names and old not in scaled and text
            },
            fixed={name: v for name, v in self.point(run.fixed).items() if name not in columns},
            best_fit=fit and replace(fit, parameters=self.point(fit.parameters)),
        )


def translation_of(
    typical: Mapping[str, float], derived: Collection[str], dialect: Dialect | None = None
) -> Translation:
    """Translate columns, given a typical value of each.

    Of two columns that hold one quantity, the sampled one takes the common name. The other keeps
    its own, unless that is the common name.
    """
    dialect = dialect or dialect_of(typical)
    common = {old: translate(old, dialect, value) for old, value in typical.items()}
    if len(common) > 1 and not any(_is_telling(old, name) for old, (name, _) in common.items()):
        common |= {old: (old, 1.0) for old in ("h", "theta") if old in common}
    chosen: dict[str, tuple[str, float]] = {}
    taken = set()
    for old in sorted(common, key=lambda old: (old in derived, common[old][0] != old)):
        name, factor = common[old] if common[old][0] not in taken else (old, 1.0)
        if name not in taken:
            chosen[old] = name, factor
            taken.add(name)
    kept = [old for old in typical if old in chosen]
    return Translation({o: chosen[o][0] for o in kept}, {o: chosen[o][1] for o in kept}, dialect)


def _is_telling(spelling: str, name: str) -> bool:
    """Whether a column shows the run to be cosmological, so that `h` is Hubble's constant."""
    is_known = name in COSMOLOGICAL or name in AMBIGUOUS
    return is_known and spelling not in EVERYDAY


def rescaled(prior: ParameterPrior, factor: float) -> ParameterPrior:
    """The prior of `factor` times the parameter."""
    low, high = sorted((prior.low * factor, prior.high * factor))
    if prior.shape in ("gaussian", "exponential"):
        return ParameterPrior(prior.shape, low, high, prior.loc * factor, prior.scale * factor)
    return ParameterPrior(prior.shape, low, high)
