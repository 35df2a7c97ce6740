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
    "analysis.matrix": ["matrix"],
    "analysis.stored": ["load_result"],
    "core.chain": ["Chain"],
    "core.errors": ["InputError", "NotApplicable"],
    "core.estimate": ["Estimate", "Significance"],
    "core.gaussian": ["Gaussian"],
    "core.prior": ["ParameterPrior", "Prior"],
    "io.derive": ["derive", "rename", "with_derived"],
    "io.objects": ["as_chain", "to_getdist"],
    "io.read": ["read_chain", "read_posterior"],
    "io.write": ["write_chain"],
    "measures.best_fit_percentile": ["best_fit_percentile"],
    "measures.effective_parameters": ["effective_parameters"],
    "measures.evidence": ["evidence"],
    "measures.evidence_ratio": ["evidence_ratio"],
    "measures.hyperparameters": ["hyperparameters", "weighted_posterior"],
    "measures.model_comparison": ["compare_models"],
    "measures.parameter_shift": ["parameter_shift"],
    "measures.q_dm": ["q_dm"],
    "measures.q_dmap": ["q_dmap"],
    "measures.q_udm": ["q_udm"],
    "measures.relative_entropy": ["relative_entropy"],
    "measures.surprise": ["surprise"],
    "measures.surprise_result": ["Surprise"],
    "measures.suspiciousness": ["suspiciousness"],
    "measures.verde_t": ["verde_t"],
    "models.linear_gaussian": ["LinearGaussianModel"],
    "numerics.generalized_chi2": ["GeneralizedChi2"],
    "plots.gallery": ["save_plots"],
    "report.export": ["table_text", "write_table"],
    "report.page": ["write_report"],
    "simulation.best_fits": ["compare_best_fits"],
    "simulation.dataset": ["Dataset"],
    "simulation.goodness": ["goodness_of_fit"],
    "simulation.model_calls": ["ModelError"],
    "simulation.posterior": ["sample_posterior"],
    "simulation.predictive": ["evidence_distribution"],
    "simulation.surprise": ["simulate_surprise"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module(f"{__name__}.plots")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "plots", "__version__"]
