"""Do these cosmological data sets agree, and if not, where?

Start with `compare`. Names are imported on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "core.chain": ["Chain"],
    "core.errors": ["InputError", "NotApplicable"],
    "core.estimate": ["Estimate", "Significance"],
    "core.gaussian": ["Gaussian"],
    "core.prior": ["Prior"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
