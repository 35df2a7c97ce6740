"""Marginal densities to draw: exact for a Gaussian, and by GetDist's kernel estimate for a chain.

GetDist's own plotter is not used, because importing it switches Matplotlib's backend.
"""

import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.io.derive import with_derived
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.recognition import in_common_names
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import correlation
from cosmoconcord.numerics.moments import weighted_moments

MASSES = (0.95, 0.68)
_FEWEST_ROWS, _MOST_ROWS = 20, 20_000
_GETDIST_SETTINGS = {"fine_bins": 512, "fine_bins_2D": 96, "ignore_rows": 0}
_TAIL = 1e-3  # of the mass, left out of view on each side
_STRONG_CORRELATION = 0.6
_GAUSSIAN_REACH = 3.5
_DIRECTIONS = np.array([[1, 0, 1, 1], [0, 1, 1, -1]])
_NEARLY_GAUSSIAN = 0.2  # the largest skewness, and half the largest excess kurtosis
_AUTOMATIC = -1.0


@dataclass(frozen=True, eq=False)
class GaussianCloud:
    """A summary. Parameters in `alone` have no known correlations, so they get no contours."""

    mean: Floats
    cov: Floats
    alone: tuple[int, ...] = ()

    def span(self, i: int) -> tuple[float, float]:
        reach = _GAUSSIAN_REACH * np.sqrt(self.cov[i, i])
        return self.mean[i] - reach, self.mean[i] + reach

    def curve(self, i: int) -> tuple[Floats, Floats]:
        z = np.linspace(-4.5, 4.5, 181)
        return self.mean[i] + z * np.sqrt(self.cov[i, i]), np.exp(-(z**2) / 2)

    def regions(self, i: int, j: int) -> list[Path]:
        """The ellipses that enclose `MASSES`."""
        if {i, j} & set(self.alone):
            return []
        std = np.sqrt(np.diag(self.cov)[[i, j]])
        phase = np.arccos(np.clip(self.cov[i, j] / std.prod(), -1, 1))
        unit = std * np.cos(np.linspace(0, 2 * np.pi, 91)[:, None] - [0, phase])
        radii = np.sqrt(-2 * np.log1p(-np.array(MASSES)))
        return [Path(self.mean[[i, j]] + radius * unit, closed=True) for radius in radii]

    def transformed(self, origin: Floats, matrix: Floats) -> "GaussianCloud":
        return GaussianCloud(matrix @ (self.mean - origin), matrix @ self.cov @ matrix.T)


@dataclass(frozen=True, eq=False)
class SampleCloud:
    """Weighted rows (n, d), within hard edges (d, 2)."""

    x: Floats
    weights: Floats
    bounds: Floats
    is_markov: bool
    effective_size: float

    def span(self, i: int) -> tuple[float, float]:
        low, high = self._ranges[i]
        margin = 0.06 * (high - low)
        return max(low - margin, self.bounds[i, 0]), min(high + margin, self.bounds[i, 1])

    def curve(self, i: int) -> tuple[Floats, Floats]:
        with _quietly():
            density = self._samples([i], self.x[:, [i]]).get1DDensity("p0")
        return np.pad(density.x, 1, "edge"), np.pad(density.P / density.P.max(), 1)

    def regions(self, i: int, j: int) -> list[Path]:
        """The densest regions that enclose `MASSES`.

        A strong correlation is sheared away first, so that a coarse grid resolves it.
        """
        if self._is_cut(j) and not self._is_cut(i):
            return [Path(np.fliplr(path.vertices), path.codes) for path in self.regions(j, i)]
        rows = self.x[:, [i, j]]
        cov = weighted_moments(rows, self._shares)[1]
        is_tight = _STRONG_CORRELATION < abs(correlation(cov)[0, 1]) < 1 - 1e-9
        slope = cov[0, 1] / cov[0, 0] if is_tight and not self._is_cut(j) else 0.0
        rows[:, 1] -= slope * rows[:, 0]
        with _quietly():
            samples = self._samples([i, j], rows)
            density = samples.get2DDensity("p0", "p1", smooth_scale_2D=self._smoothing(rows))
        x, y = np.meshgrid(density.x, density.y)
        return regions_above(x, y + slope * x, density.P, density.getContourLevels(MASSES))

    def transformed(self, origin: Floats, matrix: Floats) -> "SampleCloud":
        unbounded = np.tile([-np.inf, np.inf], (len(matrix), 1))
        return replace(self, x=(self.x - origin) @ matrix.T, bounds=unbounded)

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def _ranges(self) -> Floats:
        """(d, 2): where nearly all of the mass lies, short of the far end of a heavy tail."""
        low, inner_low, inner_high, high = self.quantiles([_TAIL, 0.025, 0.975, 1 - _TAIL])
        width = inner_high - inner_low
        return np.transpose(np.clip([low, high], inner_low - width, inner_high + width))

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """(levels, d)"""
        return np.asarray(
            np.quantile(self.x, levels, axis=0, weights=self.weights, method="inverted_cdf")
        )

    def _is_cut(self, i: int) -> bool:
        return bool(np.isin(self.span(i), self.bounds[i]).any())

    def _smoothing(self, rows: Floats) -> float:
        """GetDist's slow search for a kernel is spared where the answer is known: a Gaussian's."""
        mean, cov = weighted_moments(rows, self._shares)
        z = (rows - mean) / np.sqrt(np.diag(cov)) @ _DIRECTIONS
        squares = z * z
        variance = self._shares @ squares + 1e-12
        skew = self._shares @ (squares * z) / variance**1.5
        kurtosis = self._shares @ (squares * squares) / variance**2 - 3
        if np.abs([skew, kurtosis / 2]).max() > _NEARLY_GAUSSIAN:
            return _AUTOMATIC
        return float(min(self.effective_size**-0.1, 0.45))

    def _samples(self, columns: list[int], rows: Floats) -> Any:
        """GetDist's samples, without the far outliers that would stretch its grid."""
        from getdist import MCSamples

        low, high = self._ranges[columns].T
        kept = (np.abs(self.x[:, columns] - (low + high) / 2) <= high - low).all(axis=1)
        edges = {
            f"p{k}": [edge if edge in self.span(i) else None for edge in self.bounds[i]]
            for k, i in enumerate(columns)
        }
        return MCSamples(
            samples=rows[kept],
            weights=self.weights[kept],
            names=list(edges),
            ranges=edges,
            sampler="mcmc" if self.is_markov else "uncorrelated",
            settings=_GETDIST_SETTINGS,
        )


Cloud: TypeAlias = GaussianCloud | SampleCloud


def regions_above(x: Floats, y: Floats, heights: Floats, levels: Iterable[float]) -> list[Path]:
    """For each level, the part of a grid that lies above it."""
    tracer = contour_generator(x, y, heights, fill_type="OuterCode")
    pieces: list[Any] = [tracer.filled(level, np.inf) for level in levels]
    return [Path.make_compound_path(*map(Path, points, codes)) for points, codes in pieces]


def as_posteriors(sources: Sequence[Posterior]) -> list[Posterior]:
    """What the user gave, read if need be, under the names that results use."""
    if isinstance(sources, str | Posterior):
        sources = [sources]
    if not sources:
        raise InputError("There is no posterior to draw. Give a list of chains or summaries.")
    return in_common_names([read_posterior(source) for source in sources])


def marginals_of(posteriors: Sequence[Posterior], names: Sequence[str]) -> list[Marginal]:
    """Each run in those of the parameters that it has, with periodic ones in the same turn."""
    marginals: list[Marginal] = []
    near: dict[str, float] = {}
    for posterior in posteriors:
        complete = with_derived(posterior, [n for n in names if n not in posterior.names])
        own = tuple(name for name in names if name in complete.names)
        if not own:
            raise InputError(f"{posterior.label} has none of the parameters drawn. Leave it out.")
        marginal = Marginal(complete, own, near=near)
        check_covariance(np.diag(np.diag(marginal.cov)), own, marginal.label)
        near = dict(zip(own, marginal.mean.tolist(), strict=True)) | near
        marginals.append(marginal)
    return marginals


def cloud_of(marginal: Marginal) -> Cloud:
    """A long chain is thinned without bias: light rows are kept in proportion to their weight."""
    if marginal.is_exact:
        alone = getattr(marginal.source, "marginal_only", ())
        indices = tuple(i for i, name in enumerate(marginal.names) if name in alone)
        return GaussianCloud(marginal.mean, marginal.cov, indices)
    chances = np.minimum(marginal.weights * _MOST_ROWS, 1)
    kept = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    weights = np.maximum(marginal.weights[kept] * _MOST_ROWS, 1)
    x, size = marginal.x[kept], min(marginal.effective_size, _MOST_ROWS)
    for i in np.flatnonzero(marginal.periods):  # runs that fill the period are drawn in one turn
        period, centre = marginal.periods[i], marginal.near.get(marginal.names[i], marginal.mean[i])
        if np.ptp(x[:, i]) > 0.95 * period:
            x[:, i] -= period * np.round((x[:, i] - centre) / period)
    cloud = SampleCloud(x, weights, marginal.bounds, marginal.source.run.sampling == "mcmc", size)
    ends = cloud.quantiles([0, 0.01, 0.1, 0.9, 0.99, 1])
    if len(x) < _FEWEST_ROWS or (ends[2] == ends[3]).any():
        raise InputError(
            f"{marginal.label} has too few distinct samples to draw. Run a longer chain, or check "
            "that its weights are right."
        )
    return replace(cloud, bounds=_with_evident_edges(marginal.bounds, ends, len(x)))


def _with_evident_edges(bounds: Floats, ends: Floats, n_rows: int) -> Floats:
    """Add edges that a run does not state: there, the outermost 1% has no tail to spread in."""
    extreme, outer, inner = ends[[0, 5]].T, ends[[1, 4]].T, ends[[2, 3]].T
    stops = np.abs(outer - extreme) < 0.15 * np.abs(inner - extreme)
    is_unstated = np.abs(bounds - extreme) > np.abs(outer - extreme)
    return np.where(stops & is_unstated & (n_rows >= 1000), extreme, bounds)


@contextmanager
def _quietly() -> Iterator[None]:
    """GetDist prints, and logs to the root logger, which would also install a handler there."""
    root, handler, nothing = logging.getLogger(), logging.NullHandler(), logging.Filter("-")
    root.addHandler(handler)
    root.addFilter(nothing)
    try:
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            yield
    finally:
        root.removeHandler(handler)
        root.removeFilter(nothing)
