"""Do these cosmological data sets agree, and if not, where?

Start with `compare`. Names are imported on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "analysis.compare": ["compare"],
    "analysis.comparison": ["Comparison"],
    "analysis.inspection": ["inspect"],
    "core.chain": ["Chain"],
    "core.errors": ["InputError", "NotApplicable"],
    "core.estimate": ["Estimate", "Significance"],
    "core.gaussian": ["Gaussian"],
    "core.prior": ["ParameterPrior", "Prior"],
    "io.derive": ["derive", "rename"],
    "io.read": ["read_chain", "read_posterior"],
    "io.write": ["write_chain"],
    "measures.effective_parameters": ["effective_parameters"],
    "measures.evidence": ["evidence"],
    "measures.model_comparison": ["compare_models"],
    "measures.q_dm": ["q_dm"],
    "measures.q_dmap": ["q_dmap"],
    "measures.q_udm": ["q_udm"],
    "measures.surprise": ["surprise"],
    "measures.surprise_result": ["Surprise"],
    "measures.suspiciousness": ["suspiciousness"],
    "models.linear_gaussian": ["LinearGaussianModel"],
    "numerics.generalized_chi2": ["GeneralizedChi2"],
    "simulation.dataset": ["Dataset"],
    "simulation.posterior": ["sample_posterior"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
