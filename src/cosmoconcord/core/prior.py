"""The prior of a run, as far as its files state it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from cosmoconcord.numerics.arrays import Floats

_CELLS = 4000
_REACH = 30  # widths; an open end of a prior is cut here

Shape = Literal["uniform", "gaussian", "log-uniform", "exponential", "other"]


@dataclass(frozen=True)
class ParameterPrior:
    """One parameter's prior, cut to [low, high].

    `loc` and `scale` are a Gaussian's mean and width; an exponential is exp(−x / scale), and a
    negative scale makes it rise. "other" is a shape that is known to exist but not its form.
    """

    shape: Shape = "uniform"
    low: float = -math.inf
    high: float = math.inf
    loc: float = 0.0
    scale: float = 1.0

    @property
    def is_normalizable(self) -> bool:
        """Whether `log_pdf` is defined."""
        if self.shape == "exponential":
            return math.isfinite(self.low if self.scale > 0 else self.high)
        bounded = math.isfinite(self.high - self.low)
        return {"gaussian": True, "uniform": bounded, "log-uniform": bounded and self.low > 0}.get(
            self.shape, False
        )

    def log_pdf(self, x: Floats) -> Floats:
        """The normalized log density; −inf outside the bounds."""
        inside = (x >= self.low) & (x <= self.high)
        return np.where(inside, self._log_pdf_inside(np.clip(x, self.low, self.high)), -np.inf)

    def on_grid(self) -> tuple[Floats, Floats]:
        """The edges of fine cells that cover a normalizable prior, and the mass in each."""
        low, high = self.low, self.high
        if self.shape in {"gaussian", "exponential"}:
            start = low if self.scale > 0 else high
            peak = np.clip(self.loc, low, high) if self.shape == "gaussian" else start
            reach = _REACH * abs(self.scale)
            low, high = max(low, peak - reach), min(high, peak + reach)
        spacing = np.geomspace if self.shape == "log-uniform" else np.linspace
        edges = spacing(low, high, _CELLS + 1)
        return edges, np.exp(self.log_pdf((edges[1:] + edges[:-1]) / 2)) * np.diff(edges)

    def _log_pdf_inside(self, x: Floats) -> Floats:
        if self.shape == "gaussian":
            lower, upper = ((edge - self.loc) / self.scale for edge in (self.low, self.high))
            if lower > 0:
                lower, upper = -upper, -lower
            mass = (math.erfc(-upper / math.sqrt(2)) - math.erfc(-lower / math.sqrt(2))) / 2
            norm = math.log(mass * self.scale * math.sqrt(2 * math.pi))
            return np.asarray(-0.5 * ((x - self.loc) / self.scale) ** 2 - norm)
        if self.shape == "log-uniform":
            return np.asarray(-np.log(x * math.log(self.high / self.low)))
        if self.shape == "exponential":
            start, width = self.low if self.scale > 0 else self.high, abs(self.scale)
            mass = -math.expm1(-(self.high - self.low) / width)
            return -(x - start) / self.scale - math.log(width * mass)
        return np.full(np.shape(x), -math.log(self.high - self.low))


@dataclass(frozen=True)
class Prior:
    """Independent priors on the sampled parameters, and whatever else the run imposes.

    `extra` describes terms that the product of those priors leaves out and that cannot be
    evaluated: an external prior, or a cut such as w0 + wa < 0. Runs that share one give it the
    same text.
    """

    parameters: Mapping[str, ParameterPrior] = field(default_factory=dict)
    extra: tuple[str, ...] = ()

    def is_normalizable(self, names: tuple[str, ...]) -> bool:
        """Whether each of these parameters has a known, proper prior."""
        return all(n in self.parameters and self.parameters[n].is_normalizable for n in names)

    def log_pdf_of_rounded(self, columns: Mapping[str, Floats]) -> Floats:
        """As `log_pdf`, but rows that a file's rounding put outside a bound count as on it."""
        priors = ((self.parameters[name], column) for name, column in columns.items())
        return np.asarray(sum(p.log_pdf(np.clip(x, p.low, p.high)) for p, x in priors))

    def log_pdf(self, x: Floats, names: tuple[str, ...]) -> Floats:
        """ln of the product of the named priors at rows (n, d), without the `extra` terms."""
        terms = [self.parameters[name].log_pdf(x[:, i]) for i, name in enumerate(names)]
        return np.asarray(np.sum(terms, axis=0))
