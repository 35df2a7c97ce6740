"""The difference between two posteriors, with the contour that passes through zero."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cosmoconcord.core.result import Result
from cosmoconcord.measures.parameter_shift import ParameterShift
from cosmoconcord.measures.shift_drivers import DifferenceMap
from cosmoconcord.plots.clouds import regions_above
from cosmoconcord.plots.labels import parameter_label, run_label
from cosmoconcord.plots.parts import parts_of_type
from cosmoconcord.plots.style import BLUE, INK, VERMILION, chart, legend_above, styled
from cosmoconcord.plots.triangles import draw_regions

_REFINEMENT = 4


@styled
def parameter_difference(result: Result) -> Figure:
    """The density of θ_a − θ_b in the one or two parameters that carry most of a parameter shift.

    The mass beyond the contour through zero is the p-value in those parameters. Where the samples
    do not reach zero, that contour would be a guess, and is left out.
    """
    shift = parts_of_type(result, ParameterShift)[0]
    difference = shift.difference
    is_flat = len(difference.parameters) == 1
    figure, axes = chart(2.6 if is_flat else 3.6)
    legend = _curve(axes, difference) if is_flat else _map(axes, difference, shift.is_bound)
    names = [rf"$\Delta\,${parameter_label(name, width=30)}" for name in difference.parameters]
    first, second = (run_label(label, 30) for label in shift.labels)
    joint = "\n− " if len(first + second) > 50 else " − "
    axes.set(xlabel=names[0], ylabel="Relative density" if is_flat else names[1])
    axes.set_title(f"{first}{joint}{second}")
    axes.locator_params(nbins=6)
    legend_above(figure, list(legend.values()), list(legend))
    return figure


def _curve(axes: Axes, difference: DifferenceMap) -> dict[str, Any]:
    grid = difference.axes[0]
    x = np.linspace(grid[0], grid[-1], _REFINEMENT * len(grid))
    heights = np.interp(x, grid, difference.log_density)
    axes.plot(x, np.exp(heights), color=BLUE)
    is_beyond = heights <= difference.log_density_at_zero
    axes.fill_between(x, np.exp(heights), color=BLUE, alpha=0.2, linewidth=0)
    beyond = axes.fill_between(x, np.exp(heights), where=is_beyond, color=VERMILION, linewidth=0)
    axes.set(xlim=(x[0], x[-1]), ylim=(0, 1.08))
    return {"Less probable than zero": beyond, "No difference": axes.axvline(0, color=INK, ls="--")}


def _map(axes: Axes, difference: DifferenceMap, is_bound: bool) -> dict[str, Any]:
    x, y = difference.axes
    heights = difference.log_density.T
    draw_regions(axes, regions_above(x, y, heights, sorted(difference.contour_levels)), 0)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    legend: dict[str, Any] = {"68%, 95%": Patch(color=BLUE, alpha=0.6, linewidth=0)}
    if not is_bound and difference.log_density_at_zero < 0:
        level = [difference.log_density_at_zero]
        axes.contour(x, y, heights, level, colors=VERMILION, linestyles="--", linewidths=1.3)
        legend["Through zero"] = Line2D([], [], color=VERMILION, linestyle="--")
    (legend["No difference"],) = axes.plot(0, 0, "+", color=INK, markersize=10, markeredgewidth=1.5)
    return legend
