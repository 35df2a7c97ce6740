"""Figures with one row for each measure, pair, model or parameter, on a common scale."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmoconcord.analysis.comparison import Comparison
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.measures.model_comparison import JEFFREYS_SCALE, ModelComparison
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.plots.labels import parameter_label, run_label
from cosmoconcord.plots.parts import measure_label, parts, parts_of_type, short_sigma
from cosmoconcord.plots.style import (
    BLUE,
    GREY,
    INK,
    SKY,
    VERMILION,
    chart,
    legend_above,
    line_style,
    styled,
)
from cosmoconcord.simulation.surprise_result import SimulatedSurprise

_TENSION_BANDS = ((2, 3, 0.07), (3, 5, 0.15), (5, np.inf, 0.24))  # from σ, to σ, shade
_Q_NAME = re.compile(r"\bQ_(DM|UDM|DMAP)$")
_POINT: dict[str, Any] = {"markersize": 5, "capsize": 2, "elinewidth": 1, "clip_on": False}


@styled
def significances(result: Result | Sequence[Result]) -> Figure:
    """Every measure that gives a σ, on one axis. The verdict is marked, and an arrow is a bound."""
    measures = [part for part in parts(result) if isinstance(part, Tension) and part.sigma]
    if not measures:
        raise InputError("No measure here gives a σ, so there is none to draw.")
    verdict = result.verdict.measure if isinstance(result, Comparison) and result.verdict else None
    names = [run_label(measure_label(measure), 34) for measure in measures]
    figure, axes = _rows([_Q_NAME.sub(r"$Q_\\mathrm{\1}$", name) for name in names], 0.25)
    sigmas = [m.sigma for m in measures if m.sigma]
    reach = max(3.5, 1.15 * max(sigma.value + (sigma.error or 0) for sigma in sigmas))
    for start, end, shade in _TENSION_BANDS:
        axes.axvspan(start, min(end, reach + 5), color=VERMILION, alpha=shade, linewidth=0)
    for row, (measure, sigma) in enumerate(zip(measures, sigmas, strict=True)):
        colour, marker = (VERMILION, "D") if measure.kind == verdict else (BLUE, "o")
        error = 0.06 * reach if measure.is_bound else sigma.error or 0
        spread = [[min(error, sigma.value)], [error]] if error else None
        style = {"color": colour, "marker": marker, "xlolims": measure.is_bound, **_POINT}
        axes.errorbar(sigma.value, row, xerr=spread, **style)
    _right_column(axes, [short_sigma(m.significance) for m in measures])
    axes.set(xlim=(0, reach), xlabel=r"Tension [$\sigma$]")
    return figure


@styled
def information_bars(result: Result | Sequence[Result]) -> Figure:
    """The information gain D and the Surprise S of each step (Seehars et al. 2016, Figure 1).

    `result` is a Surprise, a list of them, a comparison, or a matrix of runs in order.
    """
    steps: list[Any] = parts_of_type(result, Surprise, SimulatedSurprise)
    figure, axes = _rows([_step_label(step) for step in steps], 0.5)
    rows = np.arange(len(steps))
    handles: list[Any] = []
    for key, offset, colour in (
        ("relative_entropy_bits", -0.18, BLUE),
        ("surprise_bits", 0.18, SKY),
    ):
        values = [getattr(step, key).value for step in steps]
        handles.append(axes.barh(rows + offset, values, 0.36, color=colour))
    for row, step in enumerate(steps):
        if step.sigma:
            scatter = float(step.scatter_bits)
            whisker = axes.errorbar(0, row + 0.18, xerr=scatter, color=INK, **_POINT)
            handles[2:] = [whisker]
    axes.use_sticky_edges = False
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.set_xlabel("Bits")
    _right_column(axes, [short_sigma(step.significance) for step in steps])
    legend = ["Gain $D$", "Surprise $S$", r"Chance $\pm\sigma(D)$"]
    legend_above(figure, handles, legend[: len(handles)])
    return figure


@styled
def bayes_factors(result: Result) -> Figure:
    """ln B of each model against the first, on Jeffreys's scale."""
    models = parts_of_type(result, ModelComparison)[0]
    factors = models.bayes_factors[: len(models.models) - 1]
    logs = [factor.log_bayes_factor for factor in factors]
    figure, axes = _rows([run_label(factor.model, 22) for factor in factors], 0.5)
    figure.set_figwidth(7)
    reach = max(5.8, 1.1 * max(abs(log_b.value) + (log_b.error or 0) for log_b in logs))
    ends = [start for _, start in JEFFREYS_SCALE[1:]] + [reach]
    bands = []
    for step, ((_, start), end) in enumerate(zip(JEFFREYS_SCALE, ends, strict=True)):
        shade: dict[str, Any] = {"color": BLUE, "alpha": 0.07 + 0.12 * step, "linewidth": 0}
        axes.axvspan(-end, -start, **shade)
        bands.append(axes.axvspan(start, end, **shade))
    for row, log_b in enumerate(logs):
        axes.errorbar(log_b.value, row, xerr=log_b.error, color=INK, marker="o", **_POINT)
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.set(xlim=(-reach, reach), xlabel=f"$\\ln B$ against {run_label(factors[0].reference, 45)}")
    _right_column(axes, [str(log_b).replace("-", "−") for log_b in logs])
    legend_above(figure, bands, [grade for grade, _ in JEFFREYS_SCALE])
    return figure


@styled
def constraints(result: Result) -> Figure:
    """Each run's mean and standard deviation in every parameter. It stays readable for dozens.

    The unit is the standard deviation of the difference between the two runs.
    """
    comparison = parts_of_type(result, Comparison)[0]
    names, runs = comparison.parameters, comparison.constraints
    figure, axes = _rows(
        [parameter_label(name, width=32, lines=1) for name in names], 0.1 * len(runs) + 0.04
    )
    means = np.array([[run[name].mean for name in names] for run in runs.values()])
    stds = np.array([[run[name].std for name in names] for run in runs.values()])
    unit, handles = np.hypot(stds[0], stds[1]), []
    for n, (mean, std) in enumerate(zip(means, stds, strict=True)):
        rows = np.arange(len(names)) + 0.26 * (n - (len(runs) - 1) / 2)
        style = {**_POINT, "color": line_style(n)["color"], "markersize": 3.5, "capsize": 0}
        shifts = (mean - means[0]) / unit
        handles.append(axes.errorbar(shifts, rows, xerr=std / unit, fmt="osD"[n], **style))
    axes.axvline(0, color=GREY, linewidth=0.7, linestyle=":", zorder=0)
    axes.set_xlabel(r"$(\theta - \bar\theta_1)\,/\,\sqrt{\sigma_1^2 + \sigma_2^2}$")
    legend_above(figure, handles, [run_label(label) for label in runs])
    return figure


def _step_label(step: Surprise | SimulatedSurprise) -> str:
    first, second = (run_label(label, 24) for label in step.labels)
    if isinstance(step, Surprise):
        return f"{first} →\n{second}"
    return f"{first} {'+' if step.relation == 'update' else '→'}\n{second}\n(simulated)"


def _rows(labels: Sequence[str], row_height: float) -> tuple[Figure, Axes]:
    """An empty chart with these rows, from the top down."""
    lines = max(label.count("\n") + 1 for label in labels)
    figure, axes = chart(0.85 + len(labels) * max(row_height, 0.16 * lines + 0.05))
    axes.set_yticks(range(len(labels)), labels, fontsize=10)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, pad=6)
    return figure, axes


def _right_column(axes: Axes, texts: Sequence[str]) -> None:
    for row, text in enumerate(texts):
        position = axes.get_yaxis_transform()
        axes.annotate(text, (1, row), (6, 0), position, "offset points", va="center", fontsize=10)
