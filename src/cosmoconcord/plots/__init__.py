"""Matplotlib figures of results. Nothing here computes a statistic.

Each function returns a `Figure` that pyplot does not know about: save it with `figure.savefig`, or
leave it as the last line of a notebook cell. Matplotlib is imported on first use.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "bayes_factors": "scales",
    "constraints": "scales",
    "eigenvectors": "heat_maps",
    "evidence_distribution": "distributions",
    "information_bars": "scales",
    "null_distribution": "distributions",
    "parameter_difference": "difference",
    "save_plots": "gallery",
    "significances": "scales",
    "standardized_triangle": "triangles",
    "tension_matrix": "heat_maps",
    "triangle": "triangles",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
