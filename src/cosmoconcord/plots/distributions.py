"""Distributions of a statistic, with the value that was observed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.result import Result, Tension
from cosmoconcord.measures.q_modes import QStatistic
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.measures.suspiciousness import Suspiciousness
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.generalized_chi2 import GeneralizedChi2
from cosmoconcord.numerics.sigma import chi2_log_sf
from cosmoconcord.plots.labels import run_label
from cosmoconcord.plots.parts import parts, parts_of_type
from cosmoconcord.plots.style import BLUE, INK, VERMILION, chart, legend_above, line_style, styled
from cosmoconcord.simulation.goodness import GoodnessOfFit
from cosmoconcord.simulation.null import NullDistribution
from cosmoconcord.simulation.predictive import EvidenceDistribution

_HEIGHT = 2.5
_TAIL = 2e-3
_FURTHEST_SHOWN = 3.0  # widths of the distribution; a value beyond is shown by an arrow
_FORMULA_BINS = 150


def has_null(result: Result) -> bool:
    """Whether `null_distribution` can draw this very result."""
    if isinstance(result, Surprise):
        return result.distribution is not None
    if isinstance(result, QStatistic | Suspiciousness):
        return result.sigma is not None
    return isinstance(getattr(result, "null", result), NullDistribution)


@styled
def null_distribution(result: Result) -> Figure:
    """What a statistic would be if the data agreed, and what it is.

    This draws a Surprise, the suspiciousness, a Q statistic or any simulated result. Of a whole
    comparison it draws the first of these.
    """
    part: Any = next(filter(has_null, parts(result)), None)
    if part is None:
        raise InputError(
            "This result has no null distribution to draw. Give a Surprise, a suspiciousness or a "
            "Q statistic that has a σ, or a simulated result."
        )
    null = getattr(part, "null", part)
    if isinstance(null, NullDistribution):
        label, observed, source = (
            run_label(null.label, 60),
            null.observed,
            f"{null.n_mocks:,} mocks",
        )
        edges, density = _histogram(null.values)
    else:
        label, observed, edges, survival = _formula(part)
        density, source = -np.diff(survival) / np.diff(edges), "If the data agree"
    figure, axes = chart(_HEIGHT)
    handles: list[Any] = [axes.stairs(density, edges, fill=True, color=BLUE, alpha=0.45)]
    legend = [source]
    if isinstance(part, GoodnessOfFit) and part.dof:
        x = np.linspace(max(edges[0], 0), edges[-1], _FORMULA_BINS)
        nominal = -np.diff(np.exp(chi2_log_sf(x, part.dof))) / np.diff(x)
        handles += axes.plot((x[1:] + x[:-1]) / 2, nominal, color=INK, linewidth=1)
        legend.append(rf"$\chi^2_{{{part.dof}}}$")
    handles.append(_mark(axes, observed, edges[0], edges[-1], VERMILION))
    legend.append(f"Observed{_p_value(part)}")
    axes.set(xlabel=label, ylabel="Density", ylim=(0, 1.08 * density.max()))
    legend_above(figure, handles, legend)
    return figure


@styled
def evidence_distribution(result: Result) -> Figure:
    """Each model's probability of every outcome. Its height at the observed one is its evidence."""
    found = parts_of_type(result, EvidenceDistribution)[0]
    figure, axes = chart(_HEIGHT)
    handles: list[Any] = []
    for n, model in enumerate(found.models.values()):
        style = line_style(n)
        centres = (model.edges[1:] + model.edges[:-1]) / 2
        axes.fill_between(centres, model.density, color=style["color"], alpha=0.12, linewidth=0)
        handles += axes.plot(centres, model.density, **style)
        axes.plot(found.observed, model.density_at_observed, "o", color=style["color"], zorder=4)
    edges = np.concatenate([model.edges for model in found.models.values()])
    handles.append(_mark(axes, found.observed, edges.min(), edges.max(), INK))
    axes.set(xlabel=run_label(found.label, 60), ylabel="Evidence", ylim=(0, None))
    legend_above(figure, handles, [*map(run_label, found.models), "Observed"])
    return figure


def _histogram(values: Floats) -> tuple[Floats, Floats]:
    limits = np.quantile(values, [_TAIL / 2, 1 - _TAIL])
    bins = int(np.clip(np.sqrt(len(values)), 10, 60))
    counts, edges = np.histogram(values, bins, (limits[0], limits[1]))
    return edges, counts / len(values) / np.diff(edges)


def _formula(result: Surprise | QStatistic | Suspiciousness) -> tuple[str, float, Floats, Floats]:
    """The statistic's name and value, a grid, and its survival function there."""
    if isinstance(result, Surprise):
        assert result.distribution is not None
        law = result.distribution
        null = GeneralizedChi2(law.weights, law.noncentrality, law.offset)
        low, high = null.isf([1 - _TAIL / 10, _TAIL])
        edges = np.linspace(low, high, _FORMULA_BINS)
        return "Surprise $S$ [bits]", result.surprise_bits.value, edges, np.asarray(null.sf(edges))
    if isinstance(result, QStatistic):
        label, value, dof = result.title, result.q.value, result.dof.value
    else:
        dof = result.dimension.value
        label, value = r"$d - 2\ln S$", dof - 2 * result.log_s.value
    edges = np.linspace(0, dof + 5 * np.sqrt(2 * dof) + 2, _FORMULA_BINS)
    return label, value, edges, np.exp(chi2_log_sf(edges, dof))


def _mark(axes: Axes, observed: float, low: float, high: float, colour: str) -> Line2D:
    """Draw the observed value, and set the axis to hold both it and the range."""
    width = high - low
    if low - _FURTHEST_SHOWN * width < observed < high + _FURTHEST_SHOWN * width:
        low, high = min(low, observed), max(high, observed)
    else:
        is_above = observed > high
        text = f"{observed:.4g} →" if is_above else f"← {observed:.4g}"
        side = "right" if is_above else "left"
        x = 0.98 if is_above else 0.02
        axes.text(x, 0.85, text.replace("-", "−"), transform=axes.transAxes, ha=side, color=colour)
    line = axes.axvline(observed, color=colour, linestyle="--")
    axes.set_xlim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    return line


def _p_value(result: Result) -> str:
    if not isinstance(result, Tension) or result.p_value is None:
        return ""
    return f", $p$ {'≤' if result.is_bound else '='} {result.significance.p_text}"
