"""Marginal densities to draw: exact for a Gaussian, and by GetDist's kernel estimate for a chain.

GetDist's own plotter is not used, because importing it switches Matplotlib's backend.
"""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.io.derive import with_derived
from cosmoconcord.io.read import read_posterior
from cosmoconcord.measures.selection import with_common_names
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.moments import weighted_moments

MASSES = (0.95, 0.68)
_MOST_ROWS = 20_000
_GETDIST_SETTINGS = {"fine_bins": 512, "fine_bins_2D": 96, "ignore_rows": 0}
_TAIL = 1e-3  # of the mass, left out of view on each side
_STRONG_CORRELATION = 0.6
_GAUSSIAN_REACH = 3.5


@dataclass(frozen=True, eq=False)
class Surface:
    """A height that rises with the density, on a grid that may be sheared."""

    x: Floats
    y: Floats
    height: Floats
    levels: tuple[float, ...]  # the heights that enclose `MASSES`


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

    def surface(self, i: int, j: int) -> Surface | None:
        """The height is minus the distance from the mean, in standard deviations."""
        if {i, j} & set(self.alone):
            return None
        radius, angle = np.meshgrid(np.linspace(0, 3, 3), np.linspace(0, 2 * np.pi, 91))
        std = np.sqrt(np.diag(self.cov)[[i, j]])
        phase = np.arccos(np.clip(self.cov[i, j] / std.prod(), -1, 1))
        x = self.mean[i] + std[0] * radius * np.cos(angle)
        y = self.mean[j] + std[1] * radius * np.cos(angle - phase)
        return Surface(x, y, -radius, tuple(-np.sqrt(-2 * np.log1p(-np.array(MASSES)))))

    def transformed(self, origin: Floats, matrix: Floats) -> "GaussianCloud":
        return GaussianCloud(matrix @ (self.mean - origin), matrix @ self.cov @ matrix.T)


@dataclass(frozen=True, eq=False)
class SampleCloud:
    """Weighted rows (n, d), within hard edges (d, 2)."""

    x: Floats
    weights: Floats
    bounds: Floats
    is_markov: bool = False

    def span(self, i: int) -> tuple[float, float]:
        low, high = self._central_range(self.x[:, i])
        margin = 0.06 * (high - low)
        return max(low - margin, self.bounds[i, 0]), min(high + margin, self.bounds[i, 1])

    def curve(self, i: int) -> tuple[Floats, Floats]:
        with _quietly():
            density = self._samples([self.x[:, i]], self.bounds[[i]]).get1DDensity("p0")
        return density.x, density.P / density.P.max()

    def surface(self, i: int, j: int) -> Surface:
        """A strong correlation is sheared away first, so that a coarse grid resolves it."""
        if self._is_cut(j) and not self._is_cut(i):
            swapped = self.surface(j, i)
            return replace(swapped, x=swapped.y, y=swapped.x)
        cov = weighted_moments(self.x[:, [i, j]], self.weights / self.weights.sum())[1]
        is_tight = cov[0, 1] ** 2 > _STRONG_CORRELATION**2 * cov[0, 0] * cov[1, 1]
        slope = cov[0, 1] / cov[0, 0] if is_tight and not self._is_cut(j) else 0.0
        bounds = np.array([self.bounds[i], (-np.inf, np.inf) if slope else self.bounds[j]])
        with _quietly():
            samples = self._samples([self.x[:, i], self.x[:, j] - slope * self.x[:, i]], bounds)
            density = samples.get2DDensity("p0", "p1")
        x, y = np.meshgrid(density.x, density.y)
        return Surface(x, y + slope * x, density.P, tuple(density.getContourLevels(MASSES)))

    def transformed(self, origin: Floats, matrix: Floats) -> "SampleCloud":
        return replace(self, x=(self.x - origin) @ matrix.T, bounds=_open_bounds(len(matrix)))

    def _is_cut(self, i: int) -> bool:
        return bool(np.isin(self.span(i), self.bounds[i]).any())

    def _central_range(self, column: Floats) -> Floats:
        levels = [_TAIL, 1 - _TAIL]
        return np.asarray(np.quantile(column, levels, weights=self.weights, method="inverted_cdf"))

    def _samples(self, columns: list[Floats], bounds: Floats) -> Any:
        """GetDist's samples, without the far outliers that would stretch its grid."""
        from getdist import MCSamples

        kept = np.ones(len(self.x), dtype=bool)
        for column in columns:
            low, high = self._central_range(column)
            kept &= np.abs(column - (low + high) / 2) <= high - low
        names = [f"p{k}" for k in range(len(columns))]
        edges = [[edge if np.isfinite(edge) else None for edge in pair] for pair in bounds]
        return MCSamples(
            samples=np.column_stack(columns)[kept],
            weights=self.weights[kept],
            names=names,
            ranges=dict(zip(names, edges, strict=True)),
            sampler="mcmc" if self.is_markov else "uncorrelated",
            settings=_GETDIST_SETTINGS,
        )


Cloud: TypeAlias = GaussianCloud | SampleCloud


def _open_bounds(d: int) -> Floats:
    return np.tile([-np.inf, np.inf], (d, 1))


def as_posteriors(sources: Sequence[Posterior]) -> list[Posterior]:
    """What the user gave, read if need be, under the names that results use."""
    if isinstance(sources, str | Posterior):
        sources = [sources]  # type: ignore[list-item]
    if not sources:
        raise InputError("There is no posterior to draw. Give a list of chains or summaries.")
    return [with_common_names(read_posterior(source)) for source in sources]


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


def cloud_of(marginal: Marginal, most_rows: int = _MOST_ROWS) -> Cloud:
    """A long chain is thinned without bias: light rows are kept in proportion to their weight."""
    if marginal.is_exact:
        alone = getattr(marginal.source, "marginal_only", ())
        indices = tuple(i for i, name in enumerate(marginal.names) if name in alone)
        return GaussianCloud(marginal.mean, marginal.cov, indices)
    chances = np.minimum(marginal.weights * most_rows, 1)
    kept = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    weights = np.maximum(marginal.weights[kept] * most_rows, 1)
    x, bounds = marginal.x[kept], marginal.bounds.copy()
    for i in np.flatnonzero(marginal.periods):  # the seam is an edge, where the samples fill it
        bounds[i] = (x[:, i].min() + x[:, i].max() + marginal.periods[i] * np.array([-1, 1])) / 2
    return SampleCloud(x, weights, bounds, marginal.source.run.sampling == "mcmc")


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
