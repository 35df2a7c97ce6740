"""The common names of cosmological parameters, and each code's spelling of them."""

from collections.abc import Iterable
from typing import Literal

# CLASS and CosmoSIS give some spellings different meanings; "any" knows only the unambiguous ones.
Dialect = Literal["any", "class", "cosmosis"]

COSMOSIS_SECTION = "cosmological_parameters--"

# Common name: (label, other spellings in the same unit). The most fundamental come first.
_PARAMETERS = {
    "ombh2": (r"\Omega_\mathrm{b} h^2", "omegabh2 omega_b_h2 Omega_b_h2 Obh2"),
    "omch2": (r"\Omega_\mathrm{c} h^2", "omegach2 omega_cdm omega_c_h2 Omega_c_h2 Och2"),
    "theta_MC_100": (r"100\theta_\mathrm{MC}", "theta theta_MC 100theta_MC cosmomc_theta"),
    "thetastar": (r"100\theta_*", "theta_star_100 100*theta_star 100theta_star"),
    "theta_s_100": (r"100\theta_\mathrm{s}", "100*theta_s 100theta_s theta_s_1e2"),
    "tau": (r"\tau", "tau_reio"),
    "logA": (r"\ln(10^{10} A_\mathrm{s})", "ln10^{10}A_s ln_A_s_1e10 log1e10As ln10As"),
    "ns": (r"n_\mathrm{s}", "n_s"),
    "omk": (r"\Omega_k", "omegak Omega_k Omega_K omega_k"),
    "w": ("w_0", "w0 w_0 w0_fld"),
    "wa": ("w_a", "w_a wa_fld"),
    "mnu": (r"\Sigma m_\nu", "M_tot m_ncdm_tot"),
    "nnu": (r"N_\mathrm{eff}", "Neff"),
    "r": ("r", ""),
    "nrun": (r"n_\mathrm{run}", "n_run"),
    "nrunrun": (r"n_\mathrm{run,run}", ""),
    "nt": (r"n_\mathrm{t}", "n_t"),
    "Alens": (r"A_\mathrm{L}", "A_lens"),
    "H0": ("H_0", "H_0 hubble h h0"),
    "omegam": (r"\Omega_\mathrm{m}", "Omega_m Omega_M Omegam OmegaM Om Om0 omm"),
    "sigma8": (r"\sigma_8", "sigma_8"),
    "S8": ("S_8", "S_8"),
    "omegab": (r"\Omega_\mathrm{b}", "Omega_b Omegab Ob0"),
    "rdrag": (r"r_\mathrm{drag}", "rs_drag rs_d r_drag r_d"),
    "hrdrag": (r"h r_\mathrm{drag}", "rdragh hrd h_rd"),
    "omegamh2": (r"\Omega_\mathrm{m} h^2", "ommh2"),
    "omegac": (r"\Omega_\mathrm{c}", "Omega_cdm Omega_c"),
    "As": (r"A_\mathrm{s}", "A_s"),
    "omnuh2": (r"\Omega_\nu h^2", "omeganuh2"),
    "omega_de": (r"\Omega_\Lambda", "omegal Omega_Lambda omega_lambda"),
    "YHe": (r"Y_\mathrm{P}", "yhe"),
    "zrei": (r"z_\mathrm{re}", "z_reio"),
    "age": (r"\mathrm{Age}/\mathrm{Gyr}", ""),
}
COSMOLOGICAL = tuple(_PARAMETERS)

_SPELLINGS = {
    spelling: name for name, (_, others) in _PARAMETERS.items() for spelling in others.split()
} | {name: name for name in COSMOLOGICAL}
_AS_IN_BILLIONTHS = ("As_1e9", "A_s_1e9", "a_s_1e9")
_CLASS = {"omega_b": "ombh2", "omega_m": "omegamh2", "alpha_s": "nrun", "omega_ncdm": "omnuh2"}
_COSMOSIS = {  # CosmoSIS ignores case
    **{spelling.lower(): name for spelling, name in _SPELLINGS.items()},
    "omega_b": "omegab",
    "omega_m": "omegam",
    "omega_c": "omegac",
    "sigma8_input": "sigma8",
    "sigma_8_input": "sigma8",
    "s_8_input": "S8",
    "r_t": "r",
    "distances--thetastar": "thetastar",
    "distances--rdrag": "rdrag",
    "distances--rs_zdrag": "rdrag",
    "distances--age": "age",
}
# Spellings that a toy model or a user's own table may use for something else.
EVERYDAY = frozenset({"h", "r", "tau", "theta", "w", "age"})
AMBIGUOUS = {"omega_m": ("omegam", "omegamh2"), "omega_b": ("omegab", "ombh2")}

# Spellings that come both with and without a factor 100, which the value settles: the range of
# the common quantity. Outside both ranges the spelling means something else, such as an angle.
_HUBBLE, _THETA = (20.0, 200.0), (0.5, 10.0)
_HUNDREDFOLD = {
    "h": _HUBBLE,
    "h0": _HUBBLE,
    "theta": (0.8, 1.3),
    "theta_MC": _THETA,
    "cosmomc_theta": _THETA,
    "thetastar": _THETA,
}
# MontePython's columns are in these units when near 2, which the quantities themselves never are.
_USUAL_SCALES = {"A_s": 1e-9, "omega_b": 0.01}


def latex_label(name: str) -> str | None:
    """The label of a common name, without dollar signs; None for any other name."""
    return _PARAMETERS[name][0] if name in _PARAMETERS else None


def common_name(spelling: str) -> str | None:
    """The common name of a spelling that means the same quantity in every code, or None.

    The unit may differ: `h` gives `H0`.
    """
    return "As" if spelling in _AS_IN_BILLIONTHS else _SPELLINGS.get(spelling)


def same_unit_name(spelling: str) -> str:
    """The common name where that is sure to have the same unit, and else the spelling."""
    is_sure = spelling not in _HUNDREDFOLD or spelling == "theta"
    return _SPELLINGS.get(spelling, spelling) if is_sure else spelling


def dialect_of(spellings: Iterable[str]) -> Dialect:
    """The code whose names these are, judged by the spellings that only one code uses."""
    found = set(spellings)
    if found & {"omega_cdm", "Omega_cdm", "tau_reio", "100theta_s", "100*theta_s", "w0_fld"}:
        return "class"
    return "cosmosis" if {"omega_m", "h0"} <= found else "any"


def translate(spelling: str, dialect: Dialect, typical: float) -> tuple[str, float]:
    """A parameter's common name, or else its own, and the factor that gives the common unit."""
    key = spelling
    if dialect == "cosmosis" or "--" in spelling:
        key = spelling.lower().removeprefix(COSMOSIS_SECTION)
        name = _COSMOSIS.get(key)
    else:
        name = (_CLASS.get(key) if dialect == "class" else None) or _SPELLINGS.get(key)
    if key in _AS_IN_BILLIONTHS:
        return "As", 1e-9
    if name is None:
        return spelling, 1.0
    if dialect == "class" and key in _USUAL_SCALES and 1 < typical < 5:
        return name, _USUAL_SCALES[key]
    if key in _HUNDREDFOLD:
        low, high = _HUNDREDFOLD[key]
        factors = [factor for factor in (1.0, 100.0) if low <= typical * factor <= high]
        return (name, factors[0]) if factors else (spelling, 1.0)
    return name, 1.0
