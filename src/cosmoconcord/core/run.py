"""What is known about a run beyond its rows. Each item is set only where the source has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.numerics.arrays import Floats

# "independent" covers importance samplers such as nautilus, and direct draws.
Sampling = Literal["mcmc", "nested", "independent"]


@dataclass(frozen=True)
class Cut:
    """Rows that were read but left out."""

    reason: str
    rows: int
    source: str = ""  # the file or walker


@dataclass(frozen=True)
class BestFit:
    """A minimizer's result."""

    parameters: Mapping[str, float]
    log_likelihood: float | None  # without any prior
    maximizes: Literal["posterior", "likelihood"] = "posterior"


@dataclass(frozen=True, eq=False)
class DeadPoints:
    """Every point of a nested run, final live points included, as the sampler ranked them.

    A point drawn from the whole prior has birth −inf. ln Z is the sum over these points plus
    `log_volume`, the log of the share of the prior that the sampler found valid.
    """

    log_likelihood: Floats
    birth: Floats
    log_volume: float = 0.0
    is_true_likelihood: bool = True  # False when the sampler's "lnL" holds a non-flat prior


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """Where a posterior came from. Parameter names here are the common ones."""

    format: str = "memory"
    files: tuple[str, ...] = ()
    sampling: Sampling = "mcmc"
    cuts: tuple[Cut, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader did or assumed
    cautions: tuple[str, ...] = ()  # what every result that uses this run must repeat
    spellings: Mapping[str, str] = field(default_factory=dict)  # the file's name: the common name
    latex: Mapping[str, str] = field(default_factory=dict)  # labels, without dollar signs
    fixed: Mapping[str, float] = field(default_factory=dict)
    missing_sampled: tuple[str, ...] = ()  # varied in the run, but without a column
    likelihoods: tuple[str, ...] = ()  # data likelihoods only: no theory modules or prior cuts
    log_prior_is_normalized: bool = True
    log_evidence: Estimate | None = None
    dead_points: DeadPoints | None = None
    n_live: int | None = None
    best_fit: BestFit | None = None
