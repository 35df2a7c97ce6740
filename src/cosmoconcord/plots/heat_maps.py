"""Grids of numbers: the standardized directions, and the tension of every pair."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmoconcord.analysis.matrix_result import TensionMatrix
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.result import Result
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.plots.clouds import as_posteriors
from cosmoconcord.plots.labels import eigenvalue_text, parameter_label, run_label
from cosmoconcord.plots.parts import parts_of_type, short_sigma
from cosmoconcord.plots.style import GREY, INK, JournalFigure, styled, text_width
from cosmoconcord.plots.triangles import standardized

_MOST_WITH_NUMBERS = 12
_STRONG_TENSION = 5.0
_LINE = 0.18  # inches


@styled
def eigenvectors(source: Result | Posterior, *, params: Sequence[str] | None = None) -> Figure:
    """How much each parameter enters each standardized direction (Seehars et al. 2016, Figure 3).

    The columns are labelled by their inverse eigenvalues. They are the directions of a Surprise, or
    of one posterior in `params`, which are the axes of its `standardized_triangle`.
    """
    if isinstance(source, Result):
        surprise = parts_of_type(source, Surprise)[0]
        names, runs = surprise.parameters, []
        inverses = [direction.inverse_eigenvalue for direction in surprise.directions]
        loadings = np.abs([[d.loadings[name] for d in surprise.directions] for name in names])
    else:
        runs = as_posteriors([source])
        (marginal,), frame = standardized(runs, params)
        names, inverses = marginal.names, frame.inverse_eigenvalues.tolist()
        loadings = np.abs(frame.loadings.T)
    has_numbers = len(names) <= _MOST_WITH_NUMBERS
    figure, axes = _grid(
        loadings,
        [parameter_label(name, runs, width=32, lines=1) for name in names],
        [eigenvalue_text(inverse) for inverse in inverses],
        side=0.46 if has_numbers else 0.2,
        scale=("Blues", 1.0, "Absolute loading"),
    )
    for (row, column), value in np.ndenumerate(loadings) if has_numbers else ():
        _write(axes, row, column, f"{value:.2f}", is_dark=value > 0.6)
    axes.set_xlabel("Inverse eigenvalue")
    return figure


@styled
def tension_matrix(result: Result) -> Figure:
    """The σ of every pair, with the earlier run in the column. The worst pair is outlined."""
    matrix = parts_of_type(result, TensionMatrix)[0]
    labels, place = matrix.labels, matrix.labels.index
    cells = {(place(cell.second) - 1, place(cell.first)): cell for cell in matrix.cells}
    sigmas = np.full((len(labels) - 1,) * 2, np.nan)
    for at, cell in cells.items():
        sigmas[at] = np.nan if cell.sigma is None else cell.sigma
    is_roomy = len(sigmas) <= _MOST_WITH_NUMBERS
    figure, axes = _grid(
        sigmas,
        [run_label(label, 22) for label in labels[1:]],
        [run_label(label, 22) for label in labels[:-1]],
        side=0.56 if is_roomy else 0.36,
        scale=("YlOrBr", _STRONG_TENSION, r"Tension [$\sigma$]"),
    )
    for (row, column), cell in cells.items():
        box = [column - 0.5, column + 0.5], row - 0.5, row + 0.5
        if cell.sigma is None:
            axes.fill_between(*box, facecolor="#eeeeee", edgecolor="white", linewidth=1.5)
        elif (cell.first, cell.second) == matrix.worst and len(cells) > 1:
            axes.fill_between(*box, facecolor="none", edgecolor=INK, clip_on=False, zorder=3)
        text = short_sigma(cell.significance)
        text = text if is_roomy else "–" if cell.sigma is None else text.replace(" ", "")[:-1]
        _write(axes, row, column, text, is_dark=(cell.sigma or 0) > 0.65 * _STRONG_TENSION)
    return figure


def _grid(
    values: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    side: float,
    scale: tuple[str, float, str],
) -> tuple[Figure, Axes]:
    """Square cells of at least `side` inches; `scale` is the colour map, its top and its label."""
    colours, top, label = scale
    row_lines = max(name.count("\n") + 1 for name in rows)
    side = max(side, 1.8 / len(rows), _LINE * row_lines)
    is_turned = _width(columns) > side - 0.05
    below = _width(columns) if is_turned else _LINE * max(n.count("\n") + 1 for n in columns)
    size = (_width(rows) + side * len(columns) + 1.1, below + side * len(rows) + 0.45)
    figure = JournalFigure(figsize=size, layout="constrained")
    axes = figure.add_subplot()
    edges = np.arange(len(rows) + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, values, cmap=colours, vmin=0, vmax=top)
    mesh.set(edgecolor="white", linewidth=1)
    axes.set_xticks(range(len(columns)), columns, rotation=90 * is_turned, fontsize=10)
    axes.set_yticks(range(len(rows)), rows, fontsize=10)
    axes.tick_params(length=0, pad=5)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    beyond = "max" if np.nanmax(values, initial=0) > top else "neither"
    bar = figure.colorbar(
        mesh, label=label, extend=beyond, aspect=side * len(rows) / 0.14, pad=0.03
    )
    bar.outline.set_edgecolor(GREY)
    return figure, axes


def _width(labels: Sequence[str]) -> float:
    return max(map(text_width, labels))


def _write(axes: Axes, row: int, column: int, text: str, *, is_dark: bool) -> None:
    colour = "white" if is_dark else INK
    axes.text(
        column, row, text, color=colour, ha="center", va="center", fontsize=9.5, in_layout=False
    )
