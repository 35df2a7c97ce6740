"""One look for every figure, applied without changing the user's Matplotlib settings."""

import io
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's colours, which stay distinct with every common kind of colour blindness.
BLUE, VERMILION, GREEN, SKY = "#0072B2", "#D55E00", "#009E73", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, "#CC79A7", "#E69F00", SKY, "#000000")
INK, GREY = "#222222", "#777777"
WIDTH = 5.0  # inches
FONTS = ("STIXGeneral", "DejaVu Sans")  # both come with Matplotlib

_DASHES = ("-", "--", ":", "-.")
_SETTINGS = {
    "font.family": list(FONTS),
    "font.size": 10.5,
    "mathtext.fontset": "stix",
    "axes.linewidth": 0.7,
    "axes.edgecolor": INK,
    "axes.axisbelow": True,
    "axes.titlesize": 10.5,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "legend.handlelength": 1.5,
    "legend.columnspacing": 1.2,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "ps.fonttype": 42,
    "svg.hashsalt": "cosmoconcord",
}

Arguments = ParamSpec("Arguments")


class JournalFigure(Figure):
    """A figure that keeps its style when it is saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with _style():
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=130)
        return buffer.getvalue()


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Run a plot function under our settings, and restore the user's afterwards."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with _style():
            figure = draw(*args, **options)
            for text in figure.findobj(Text):
                text.set_linespacing(1.2)  # the font's own is very wide
        return figure

    return in_style


def chart(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    """A figure with one panel, laid out so that its labels fit."""
    figure = JournalFigure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def line_style(index: int) -> dict[str, Any]:
    """The colour of the n-th run, with dashes once the colours repeat."""
    turn, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": _DASHES[turn % len(_DASHES)]}


def printed_length(text: str) -> int:
    """Roughly the number of characters in the longest line, once its mathematics is typeset."""
    if "$" in text.replace(r"\$", ""):
        symbols = re.sub(r"\\[a-zA-Z]+", "x", re.sub(r"\\(mathrm|rm|text|left|right)", "", text))
        text = re.sub(r"[{}^_$]", "", symbols)
    return max(len(line) for line in text.split("\n"))


def text_width(text: str) -> float:
    """Roughly, in inches."""
    return 0.07 * printed_length(text)


def legend_above(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """A legend outside the panel, where it can hide nothing. The figure grows to hold it."""
    widths = [text_width(label) + 0.5 for label in labels]
    fits = sum(widths) < figure.get_figwidth()
    columns = len(labels) if fits else max(int(figure.get_figwidth() / max(widths)), 1)
    lines = max(label.count("\n") + 1 for label in labels) * -(-len(labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * lines + 0.1)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _SETTINGS])
