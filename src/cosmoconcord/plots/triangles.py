"""Triangle plots of any number of posteriors, in their own or in standardized parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.core.words import words_of
from cosmoconcord.measures.directions import Standardization, standardize
from cosmoconcord.measures.selection import available, requested, shared_dimensions
from cosmoconcord.plots.clouds import (
    Cloud,
    GaussianCloud,
    as_posteriors,
    cloud_of,
    marginals_of,
)
from cosmoconcord.plots.labels import eigenvalue_text, parameter_label, run_label
from cosmoconcord.plots.style import JournalFigure, line_style, styled

MOST_BY_DEFAULT = 7
_MOST_PARAMETERS = 30
_MOST_FILLED = 3
_TOO_SMALL_TO_SEE = 0.02  # of a panel's side
_CHARACTER, _LINE, _GAP = 0.07, 0.18, 0.1  # inches


@dataclass(frozen=True, eq=False)
class _Layer:
    label: str
    cloud: Cloud
    columns: dict[int, int]  # a column of the triangle: the same parameter in the cloud


@dataclass(frozen=True)
class _Scale:
    limits: tuple[float, float]
    ticks: dict[float, str]
    label: str

    @property
    def depth(self) -> float:
        """The room that the tick labels need, in inches."""
        return _CHARACTER * max(map(len, self.ticks.values()))

    def apply(self, axis: Axis, *, is_outer: bool, rotation: float = 0) -> None:
        axis.set_ticks(list(self.ticks), list(self.ticks.values()) if is_outer else [])
        axis.set_tick_params(labelrotation=rotation, length=3)
        axis.set_label_text(self.label if is_outer else "", fontsize=11.5)


@styled
def triangle(posteriors: Sequence[Posterior], *, params: Sequence[str] | None = None) -> Figure:
    """The 68% and 95% contours and the marginals of chains and Gaussian summaries.

    `params` may be a result's `.parameters`. By default they are those that the first two runs
    share, cut down to the seven in which they differ most. A run is left out of the panels whose
    parameters it lacks.
    """
    runs = as_posteriors(posteriors)
    names = _names(runs, params)
    if params is None:
        names = most_telling(runs, names)
    if len(names) > _MOST_PARAMETERS:
        raise InputError(
            f"A triangle plot holds at most {_MOST_PARAMETERS} parameters, not {len(names)}. "
            "Choose fewer with `params`."
        )
    layers = [
        _Layer(m.label, cloud_of(m), {names.index(name): i for i, name in enumerate(m.names)})
        for m in marginals_of(runs, names)
    ]
    return _draw(layers, [parameter_label(name, runs, width=14) for name in names])


@styled
def standardized_triangle(
    posteriors: Sequence[Posterior], *, params: Sequence[str] | None = None
) -> Figure:
    """The triangle plot in the parameters Ψ in which the first posterior is a unit Gaussian.

    Each axis is an eigenvector of its correlation matrix, labelled by the inverse eigenvalue
    (Seehars et al. 2016, eqs. 24-25). Of more than seven, those with the largest shifts are drawn.
    """
    marginals, frame = standardized(as_posteriors(posteriors), params)
    first, *others = marginals
    shifts = np.abs([frame.matrix @ (m.mean - first.mean) for m in others or [first]]).max(axis=0)
    shown = np.sort(np.argsort(-shifts, kind="stable")[:MOST_BY_DEFAULT])
    columns = {i: i for i in range(len(shown))}
    layers = [
        _Layer(m.label, cloud_of(m).transformed(first.mean, frame.matrix[shown]), columns)
        for m in marginals
    ]
    labels = [
        rf"$\psi_{{{i + 1}}}$ ({eigenvalue_text(frame.inverse_eigenvalues[i])})" for i in shown
    ]
    return _draw(layers, labels)


def standardized(
    runs: Sequence[Posterior], params: Sequence[str] | None
) -> tuple[list[Marginal], Standardization]:
    """The runs in parameters that they all have, and the eigenbasis of the first."""
    names = requested(_names(runs, params), runs)
    first, *_ = marginals = marginals_of(runs, names)
    check_covariance(first.cov, names, first.label)
    return marginals, standardize(first.mean, first.cov, names)


def most_telling(
    runs: Sequence[Posterior], names: Sequence[str], first: Sequence[str] = ()
) -> tuple[str, ...]:
    """As many parameters as stay readable: `first`, then those in which two runs differ most."""
    if len(names) <= MOST_BY_DEFAULT:
        return tuple(names)
    marginals = marginals_of(runs[:2], names)
    a, b = marginals[0], marginals[-1]
    shifts = np.abs(a.mean - b.mean) / np.sqrt(np.diag(a.cov + b.cov))
    ranked = list(dict.fromkeys([*first, *(names[i] for i in np.argsort(-shifts))]))
    return tuple(name for name in names if name in ranked[:MOST_BY_DEFAULT])


def draw_regions(
    axes: Axes, regions: Sequence[Path], index: int, *, is_filled: bool = True
) -> None:
    """Nested regions, outermost first, in the colour of the n-th run."""
    style = line_style(index)
    for region, alpha in zip(regions, (0.25, 0.5), strict=False):
        fill = to_rgba(style["color"], alpha * is_filled)
        outline = {"edgecolor": style["color"], "linewidth": 0.7 if is_filled else 1.0}
        axes.add_artist(PathPatch(region, facecolor=fill, linestyle=style["linestyle"], **outline))


def _names(runs: Sequence[Posterior], params: Sequence[str] | None) -> tuple[str, ...]:
    if params is None:
        return shared_dimensions(runs[0], runs[min(1, len(runs) - 1)]).names
    words = words_of(params)
    holders = [
        next((run for run in runs if word in (*available(run), *run.run.spellings)), runs[0])
        for word in words
    ]
    names = (requested([word], [run])[0] for word, run in zip(words, holders, strict=True))
    return tuple(dict.fromkeys(names)) or _names(runs, None)


def _draw(layers: Sequence[_Layer], labels: Sequence[str]) -> Figure:
    d = len(labels)
    spans = [{k: layer.cloud.span(i) for k, i in layer.columns.items()} for layer in layers]
    scales = [_scale([s[k] for s in spans if k in s], label, d) for k, label in enumerate(labels)]
    extents = [
        {k: float(np.ptp(span) / np.ptp(scales[k].limits)) for k, span in own.items()}
        for own in spans
    ]
    panels = _panels(scales, [run_label(layer.label, 22) for layer in layers])
    for (row, column), axes in panels.items():
        present = [n for n, extent in enumerate(extents) if {row, column} <= set(extent)]
        for n in sorted(present, key=lambda n: -extents[n][row] * extents[n][column]):
            cloud, i, j = layers[n].cloud, layers[n].columns[column], layers[n].columns[row]
            if row == column:
                axes.plot(*cloud.curve(i), label=layers[n].label, **line_style(n))
                continue
            is_visible = max(extents[n][row], extents[n][column]) > _TOO_SMALL_TO_SEE
            if is_visible and (regions := cloud.regions(i, j)):
                draw_regions(axes, regions, n, is_filled=len(layers) <= _MOST_FILLED)
            else:
                centre = np.mean(spans[n][column]), np.mean(spans[n][row])
                axes.plot(*centre, "+x1"[n % 3], markersize=6, color=line_style(n)["color"])
        if row != column:  # a run that has one of the two parameters is a band
            for n, layer in enumerate(layers):
                _draw_band(axes, layer, n, column, row)
    figure = panels[0, 0].figure
    assert isinstance(figure, Figure)
    return figure


def _draw_band(axes: Axes, layer: _Layer, index: int, column: int, row: int) -> None:
    """A summary of one parameter shows as its 1σ and 2σ bands."""
    cloud = layer.cloud
    if len(layer.columns) == 1 and isinstance(cloud, GaussianCloud):
        mean, std = cloud.mean[0], math.sqrt(cloud.cov[0, 0])
        for k, band in ((column, axes.axvspan), (row, axes.axhspan)):
            for reach in (std, 2 * std) if k in layer.columns else ():
                colour = line_style(index)["color"]
                band(mean - reach, mean + reach, color=colour, alpha=0.2, linewidth=0, zorder=0)


def _scale(spans: Sequence[tuple[float, float]], label: str, d: int) -> _Scale:
    """Round ticks away from the panel's corners. A large or small unit goes into the label."""
    low, high = float(np.min(spans)), float(np.max(spans))
    margin = 0.07 * (high - low)
    for bins in range(4 if d > 1 else 7, 10):
        values = np.asarray(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
        values = values[(values > low + margin) & (values < high - margin)]
        if len(values) > 1:
            break
    step = values[1] - values[0]
    values = values[::2] if d > 2 and len(values) > 3 else values
    decade = math.floor(math.log10(max(abs(low), abs(high))))
    power = 0 if -3 <= decade <= 4 else decade
    decimals = max(power - math.floor(math.log10(step) + 1e-3), 0)
    ticks = {value: f"{value / 10.0**power:z.{decimals}f}".replace("-", "−") for value in values}
    return _Scale((low, high), ticks, rf"{label} / $10^{{{power}}}$" if power else label)


def _panels(scales: Sequence[_Scale], legend: Sequence[str]) -> dict[tuple[int, int], Axes]:
    """Empty panels by (row, column), placed by hand because a layout engine is slow."""
    d = len(scales)
    side = {1: 3.6, 2: 2.0, 3: 1.5, 4: 1.3}.get(d, 1.15)
    rotation = 45 if d > 2 or max(s.depth for s in scales) > 0.3 else 0
    depth = max(scale.depth for scale in scales)
    label_room = _LINE * max(scale.label.count("\n") + 1 for scale in scales) + 2 * _GAP
    left = label_room + depth if d > 1 else 2 * _GAP
    below = 0.75 * depth + _GAP if rotation else _LINE
    bottom = label_room + below
    legend_height = sum(_LINE * (label.count("\n") + 1) + 0.08 for label in legend)
    top = max(_GAP, legend_height + _GAP - side * (d // 2))  # what the empty corner cannot hold
    height = bottom + top + (side * d if d > 1 else 2.2)
    width = left + side * d + 2 * _GAP
    figure = JournalFigure(figsize=(width, height))
    box = {"left": left / width, "right": 1 - 2 * _GAP / width, "wspace": 0, "hspace": 0}
    grid = figure.add_gridspec(d, d, bottom=bottom / height, top=1 - top / height, **box)
    panels = {}
    for row, column in np.transpose(np.tril_indices(d)).tolist():
        axes = panels[row, column] = figure.add_subplot(grid[row, column])
        scales[column].apply(axes.xaxis, is_outer=row == d - 1, rotation=rotation)
        axes.xaxis.set_label_coords(0.5, -(below + _GAP / 2) * d / (height - bottom - top))
        if row == column:
            axes.set(yticks=[], ylim=(0, 1.08))
        else:
            scales[row].apply(axes.yaxis, is_outer=column == 0)
            axes.yaxis.set_label_coords(-(depth + _GAP) / side, 0.5)
            axes.set(ylim=scales[row].limits)
        axes.set(xlim=scales[column].limits)
        axes.set_title("", y=1)  # spares Matplotlib a search for the title's place
    styles = [line_style(n) for n in range(len(legend))]
    handles = [
        Patch(facecolor=to_rgba(s["color"], 0.6), edgecolor=s["color"], linestyle=s["linestyle"])
        for s in styles
    ]
    figure.legend(handles, legend, loc="upper right", fontsize=10.5 if d < 4 else 12)
    return panels
