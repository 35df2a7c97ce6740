"""The fitted densities that the non-Gaussian measures share, each computed once."""

import math

import numpy as np

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.core.validation import check_choice
from cosmoconcord.measures.gaussianity import shape_along, why_not_gaussian
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.convolution import Difference
from cosmoconcord.numerics.density import Density, gaussian_density
from cosmoconcord.numerics.density_fit import N_MEMBERS, fit_density
from cosmoconcord.numerics.frame import whitener_in_order
from cosmoconcord.numerics.guide import fit_guide
from cosmoconcord.numerics.linalg import whitener
from cosmoconcord.numerics.mixture_fit import thin
from cosmoconcord.numerics.sigma import sigma_from_log_p

METHODS = ("auto", "gaussian", "mixture")
MOST_PARAMETERS = 30
MOST_WRAPPING = 3
_EXACT_REACH = 7.0  # σ
_BLOCKS_OF_DRAWS = 56
_FILLS_PERIOD = 0.98
_CLEAR_DEPARTURE = 16.0  # χ² of skewness and kurtosis: 1 Gaussian chain in 3000 exceeds it
_SMALLEST_BIAS = 0.05  # σ


@once
def density_of(marginal: Marginal) -> Density:
    """The density of one posterior, with columns as in `marginal.names`."""
    if marginal.is_exact:
        white = whitener_in_order(marginal.cov, np.argsort(marginal.names))
        return gaussian_density(marginal.mean, white, N_MEMBERS)
    return _fit(marginal)


@once
def densities_of(pair: Pair) -> tuple[Density, Density]:
    """The densities of a and b, for measures that are decided where the two face each other.

    A departure too slight to show in the density as a whole may still move a σ, so one that passes
    for Gaussian is looked at again along the line between the two.
    """
    line, distance = _line_between(pair)

    def facing(marginal: Marginal) -> Density:
        density = density_of(marginal)
        if marginal.is_exact or not density.is_gaussian or distance == 0:
            return density
        return _fit(marginal, line) if _departs_along(marginal, line, distance) else density

    return facing(pair.a), facing(pair.b)


@once
def difference_of(pair: Pair) -> Difference:
    """The density of θ_a − θ_b."""
    a, b = densities_of(pair)
    periods = np.maximum(pair.a.periods, pair.b.periods)
    periods = periods * (_extent(pair.a) + _extent(pair.b) > periods / 2)
    if np.count_nonzero(periods) > MOST_WRAPPING:
        raise NotApplicable(
            f"More than {MOST_WRAPPING} periodic parameters wrap round. Choose fewer with --params."
        )
    guides = fit_guide(a, pair.a.rng("guide")), fit_guide(b, pair.b.rng("guide"))
    return Difference(a, b, *guides, periods)


def choose_method(pair: Pair, method: str) -> tuple[str, tuple[str, ...]]:
    """Settle "auto", and give the notes that a result by this method must carry."""
    check_choice(method, METHODS, "method")
    if method == "gaussian" and (fault := why_not_gaussian(pair)):
        return method, (*pair.cautions, f"{fault}, so this forced Gaussian value is not reliable.")
    if method != "auto":
        return method, pair.cautions
    if len(pair.names) > MOST_PARAMETERS:
        is_gaussian = why_not_gaussian(pair) is None
    else:
        is_gaussian = all(density.is_gaussian for density in densities_of(pair))
    return "gaussian" if is_gaussian else "mixture", pair.cautions


def points_of(marginal: Marginal, most: int) -> tuple[Floats, Floats, Ints]:
    """Rows that stand for a posterior, with their weights and independent blocks."""
    if marginal.is_exact:
        x = density_of(marginal).draw(most, marginal.rng("points"))
        return x, np.full(most, 1 / most), np.arange(most) % _BLOCKS_OF_DRAWS
    rows, weights = thin(marginal.weights, most)
    return marginal.x[rows], weights, marginal.resampling.block[rows]


def into_period_of(marginal: Marginal, x: Floats) -> Floats:
    """Rows, with each periodic parameter moved to the turn in which this posterior was fitted."""
    periods = marginal.periods
    if not periods.any():
        return x
    turns = np.round((x - _middle(marginal)) / np.where(periods > 0, periods, np.inf))
    return np.asarray(x - turns * periods)


def sampled_sigma(marginal: Marginal) -> float:
    """The σ beyond which a chain has less than one independent sample."""
    if marginal.is_exact:
        return _EXACT_REACH
    return float(sigma_from_log_p(-np.log(marginal.effective_size)))


def supported_sigma(pair: Pair) -> float:
    """The tension at which the two posteriors' outermost samples would just meet."""
    line, distance = _line_between(pair)
    if distance == 0:
        return min(sampled_sigma(pair.a), sampled_sigma(pair.b))
    return math.sqrt(sum(line @ m.cov @ line * sampled_sigma(m) ** 2 for m in (pair.a, pair.b)))


def _line_between(pair: Pair) -> tuple[Floats, float]:
    """The projection that best parts the two means, scaled to their joint width, and their gap."""
    white = whitener(pair.a.cov + pair.b.cov)
    shift = white @ (pair.a.mean - pair.b.mean)
    distance = float(np.linalg.norm(shift))
    return white.T @ shift / (distance or 1), distance


def _fit(marginal: Marginal, focus: Floats | None = None) -> Density:
    if len(marginal.names) > MOST_PARAMETERS:
        raise NotApplicable(
            f"{marginal.label}: a density can be fitted in at most {MOST_PARAMETERS} parameters, "
            f"not {len(marginal.names)}. Choose fewer with --params."
        )
    periods = marginal.periods
    has_seam = (periods > 0) & (_extent(marginal) > _FILLS_PERIOD * periods)
    seams = _middle(marginal)[:, None] + np.outer(periods, [-0.5, 0.5])
    return fit_density(
        marginal.x,
        marginal.resampling,
        effective_size=marginal.effective_size,
        bounds=np.where(has_seam[:, None], seams, marginal.bounds),
        order=np.argsort(marginal.names),
        rng=marginal.rng("density"),
        focus=focus,
    )


def _middle(marginal: Marginal) -> Floats:
    return np.asarray((marginal.x.min(axis=0) + marginal.x.max(axis=0)) / 2)


def _extent(marginal: Marginal) -> Floats:
    return 8 * np.sqrt(np.diag(marginal.cov)) if marginal.is_exact else np.ptp(marginal.x, axis=0)


def _departs_along(marginal: Marginal, line: Floats, distance: float) -> bool:
    """Whether skewness and kurtosis along a line are both real and enough to move a σ."""
    variance, skew, kurtosis = shape_along(marginal, line)
    chi2 = marginal.effective_size * (skew**2 / 6 + kurtosis**2 / 24)
    z = max(distance, 2.0)  # Cornish and Fisher's terms, which have zeros at smaller z
    bias = (
        abs(skew) * variance**1.5 * (z**2 - 1) / 6
        + abs(kurtosis) * variance**2 * (z**3 - 3 * z) / 24
    )
    return chi2 > _CLEAR_DEPARTURE and bias > _SMALLEST_BIAS
