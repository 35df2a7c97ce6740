"""The upper tail of Q = Σ w χ²₁(δ²), by inverting its moment generating function.

P(Q > x) = ∫ exp(K(t) − tx) dt / (2πi t), along any path that crosses the real axis between 0 and
the first singularity of the cumulant function K. Through the saddle point the integrand is scaled
to 1, so the error is relative however small the tail. The path is a hyperbola, on which the
trapezoid rule converges geometrically. Each row of the arrays here is a separate problem.
"""

from typing import NamedTuple

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats

_FAR = 1e100  # in units of the largest weight; beyond it ln p is proportional to x
_NEWTON_STEPS = 100
_NODES_A_PASS = 32
_LONGEST_PATH = 300.0  # in e-folds of distance from the saddle
_NEGLIGIBLE = -32.0  # ln of the integrand at which a path ends
_TOLERANCE = 1e-6  # of the rule on every other node; the full rule's error is about its square
_AS_GAUSSIAN = 100.0  # the noncentrality above which a term acts as a constant plus a Gaussian
# (slope of the asymptote from the vertical, step), tried in turn until one converges.
_PATHS = [(0.45, 0.08), *((side * 0.4 / 2**k, 0.04 / 2**k) for k in range(5) for side in (1, -1))]


class _Saddle(NamedTuple):
    """The problem about a real t. With t(1 + τ) for t, the integrand is exp(log_height) times
    exp(Σ [λ bτ/(1 − bτ) − ½ ln(1 − bτ)] − xt τ)/(1 + τ)."""

    b: Floats  # (rows, terms): 2wt/(1 − 2wt)
    lam: Floats  # (rows, terms): δ²/(2 − 4wt)
    xt: Floats
    t: Floats
    width: Floats  # of the peak in τ
    log_height: Floats


def log_upper_tail(
    x: Floats, weights: Floats, noncentrality: Floats, *, density: bool = False
) -> Floats:
    """ln P(Q > x), or ln of the density, for x (rows,) and terms (rows, terms).

    Each x must be finite and inside the support, and is best at or above the mean.
    """
    unit = np.abs(weights).max(axis=1)
    largest = np.maximum(weights.max(axis=1), 0)
    with np.errstate(all="ignore"):
        near = np.minimum(x, _FAR * largest)
        saddle = _find_saddle(near / unit, weights / unit[:, None], noncentrality)
        log_value = saddle.log_height + np.log(_converged_integral(saddle, density))
        if density:
            log_value += np.log(saddle.t) - np.log(unit)
        return np.asarray(log_value - np.where(x > near, (x - near) / (2 * largest), 0))


def _find_saddle(x: Floats, weights: Floats, noncentrality: Floats) -> _Saddle:
    """Solve K′(t) = x + 1/t to a fraction of the peak's width.

    With t = 1/(pole + e^s), 1 − 2wt keeps its digits next to the singularity, and the log ratio
    of the equation's positive and negative terms is nearly linear in s: Newton's method on it,
    kept within a bracket, takes a few steps.
    """
    doubled, half = 2 * weights, noncentrality / 2
    pole = np.maximum(doubled.max(axis=1), 0)
    gap, positive = pole[:, None] - doubled, weights > 0
    below, above = np.maximum(-x, 0), np.maximum(x, 0)
    s, low, high = np.zeros(len(x)), np.full(len(x), -709.0), np.full(len(x), 709.0)
    for _ in range(_NEWTON_STEPS):
        r = np.exp(s)
        t, distance = 1 / (pole + r), gap + r[:, None]
        b, stretch = doubled / distance, distance * t[:, None]
        lam = half / stretch
        slopes, curvatures = b * (0.5 + lam), b * b * (0.5 + 2 * lam)
        rising = (slopes * positive).sum(axis=1) + below * t
        falling = 1 - (slopes * ~positive).sum(axis=1) + above * t
        curvature = 1 + curvatures.sum(axis=1)
        done = np.abs(rising - falling) < 0.2 * np.sqrt(curvature) + 1e-14 * falling
        if done.all():
            break
        rising_curvature = (curvatures * positive).sum(axis=1)
        rate = r * t * (rising_curvature / rising + (curvature - rising_curvature) / falling)
        low, high = np.where(rising > falling, s, low), np.where(rising > falling, high, s)
        step = s + np.log(rising / falling) / rate
        s = np.where(done, s, np.where((low < step) & (step < high), step, (low + high) / 2))
    log_height = (half * b - 0.5 * np.log(stretch)).sum(axis=1) - x * t
    return _Saddle(b, lam, x * t, t, curvature**-0.5, log_height)


def _converged_integral(saddle: _Saddle, density: bool) -> Floats:
    """The path bends to the side where exp(−tx) decays, once near-constant terms join x."""
    constant = (saddle.b * saddle.lam * (saddle.lam > _AS_GAUSSIAN)).sum(axis=1)
    side = np.where(saddle.xt >= constant, 1.0, -1.0)
    best, least_error = np.array(saddle.width), np.full(len(side), np.inf)
    rows = np.arange(len(side))
    for slope, step in _PATHS:
        part = _Saddle(*(field[rows] for field in saddle))
        value, error = _trapezoid(part, slope * side[rows], step, density)
        better = error < least_error[rows]
        best[rows[better]], least_error[rows[better]] = value[better], error[better]
        rows = rows[least_error[rows] > _TOLERANCE]
        if not len(rows):
            break
    return best


def _trapezoid(saddle: _Saddle, slope: Floats, step: float, density: bool) -> tuple[Floats, Floats]:
    """The integral along τ ∝ slope (cosh u − 1) + i sinh u, and a measure of its relative error."""
    radius = 1.5 * saddle.width
    full, coarse = np.full(len(slope), 0.5), np.full(len(slope), 0.5)
    size = np.ones(len(slope))
    rows, first = np.arange(len(slope)), 1
    while len(rows) and first * step < _LONGEST_PATH:
        count = _NODES_A_PASS * (2 if len(rows) < 16 else 1)
        u = step * np.arange(first, first + count)
        cosh, sinh = np.cosh(u), np.sinh(u)
        tau = radius[rows, None] * (slope[rows, None] * (cosh - 1) + 1j * sinh)
        exponent = _cumulant_change(saddle.b[rows], saddle.lam[rows], tau)
        values = np.exp(exponent - saddle.xt[rows, None] * tau)
        values *= cosh - 1j * slope[rows, None] * sinh
        if not density:
            values /= 1 + tau
        magnitude = np.abs(values)
        alive: Bools = np.logical_and.accumulate(magnitude > np.exp(_NEGLIGIBLE), axis=1)
        terms = np.where(alive, values.real, 0)
        full[rows] += terms.sum(axis=1)
        coarse[rows] += terms[:, 1::2].sum(axis=1)
        size[rows] += magnitude.sum(axis=1, where=alive)
        rows, first = rows[alive[:, -1] & (size[rows] < 1e12)], first + count
    error = (np.abs(full - 2 * coarse) + 1e-10 * size) / full
    return full * radius * step / np.pi, np.where(full > 0, error, np.inf)


def _cumulant_change(b: Floats, lam: Floats, tau: Floats) -> Floats:
    """K(t(1 + τ)) − K(t), in real arithmetic, which is several times faster than complex."""
    z_real, z_imag = b.T[:, :, None] * tau.real, b.T[:, :, None] * tau.imag
    rest, imag_squared = 1 - z_real, z_imag * z_imag
    norm = rest * rest + imag_squared
    real, imag = -0.25 * np.log(norm).sum(axis=0), 0.5 * np.arctan2(z_imag, rest).sum(axis=0)
    if lam.any():
        share = lam.T[:, :, None] / norm
        real += (share * (z_real * rest - imag_squared)).sum(axis=0)
        imag += (share * z_imag).sum(axis=0)
    return np.asarray(real + 1j * imag)
