"""Users' names and LaTeX as text that Matplotlib is sure to draw."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache

from matplotlib.font_manager import findfont, get_font
from matplotlib.mathtext import MathTextParser

from cosmoconcord.core.posterior import Posterior
from cosmoconcord.io.names import latex_label
from cosmoconcord.plots.style import FONTS, printed_length

_LONGEST_LATEX = 150
_MOST_LINES = 3


def run_label(label: str, width: int = 26) -> str:
    """A name on lines of at most `width` characters. Its $...$ is typeset, if that can be done."""
    return label if "$" in label and _can_typeset(label) else _plain(label, width)


def parameter_label(
    name: str, posteriors: Sequence[Posterior] = (), width: int = 18, lines: int = _MOST_LINES
) -> str:
    """A parameter's usual symbol, or else a run's own label for it, or else its name."""
    for latex in (latex_label(name), *(run.run.latex.get(name) for run in posteriors)):
        if latex and _can_typeset(f"${latex}$") and printed_length(f"${latex}$") <= width:
            return f"${latex}$"
    return _plain(name, width, lines)


def eigenvalue_text(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def _plain(text: str, width: int, most_lines: int = _MOST_LINES) -> str:
    drawable = "".join(c if _has_glyph(c) else ascii(c)[1:-1] for c in " ".join(text.split()))
    if len(drawable) > (room := most_lines * width):  # names mostly differ at their ends
        drawable = f"{drawable[: room // 2 - 1]}…{drawable[-room // 2 :]}"
    lines = [""]
    for piece in re.split(r"(?<=[ _/+-])", drawable):
        for part in textwrap.wrap(piece, width, drop_whitespace=False):
            if len(lines[-1]) + len(part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines).replace("$", r"\$")


@cache
def _has_glyph(character: str) -> bool:
    fonts = (get_font(findfont(family)) for family in FONTS)
    return character.isprintable() and any(f.get_char_index(ord(character)) for f in fonts)


def _can_typeset(text: str) -> bool:
    if len(text) > _LONGEST_LATEX or not all(map(_has_glyph, text)):
        return False
    try:
        MathTextParser("path").parse(text)
    except (ValueError, RecursionError):
        return False
    return True
