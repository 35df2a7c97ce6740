"""The upper tail of Q = Σ w χ²₁(δ²), by inverting its moment generating function.

P(Q > x) = ∫ exp(K(t) − tx) dt / (2πi t), along any path that crosses the real axis between 0 and
the first singularity of the cumulant function K. Through the saddle point the integrand is scaled
to 1, so the error is relative however small the tail. The path is a hyperbola, on which the
trapezoid rule converges geometrically. Each row of the arrays here is a separate problem.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosmoconcord.numerics.arrays import Bools, Floats, Ints

Complex: TypeAlias = NDArray[np.complex128]

_FAR = 1e60  # in units of the largest weight; beyond it ln p is proportional to x
_NEWTON_STEPS = 100
_BRACKET = np.array([[-709.0], [709.0]])  # every s for which e^s is a float
_NODES_A_PASS = 24
_FEW_TERMS = 64  # rows × terms below which the cost is that of the calls, so passes are longer
_LONGEST_PATH = 300.0  # in e-folds of distance from the saddle
_NEGLIGIBLE = 1e-13  # the integrand at which a path ends
_TOLERANCE = 1e-6  # of the rule on every other node; the full rule's error is about its square
_ROUND_OFF = 1e-10  # makes a sum that cancels by more than four digits miss the tolerance
_AS_GAUSSIAN = 100.0  # the noncentrality above which a term acts as a constant plus a Gaussian
# The path: its radius in widths of the peak, its asymptote's slope from the vertical, and the step.
_RADIUS, _SLOPE, _STEP = 1.5, 0.45, 0.08
_OTHER_PATHS = [(side * 0.4 / 2**k, 0.04 / 2**k) for k in range(5) for side in (1, -1)]


class _Saddle(NamedTuple):
    """The problem about a real t. With t(1 + τ) for t, the integrand is exp(log_height) times
    exp(Σ [λ bτ/(1 − bτ) − ½ ln(1 − bτ)] − xt τ)/(1 + τ)."""

    b: Floats  # (terms, rows): 2wt/(1 − 2wt)
    lam: Floats  # (terms, rows): δ²/(2 − 4wt)
    xt: Floats
    t: Floats
    width: Floats  # of the peak in τ
    log_height: Floats

    def take(self, rows: Ints | Bools) -> "_Saddle":
        return _Saddle(*(field[..., rows] for field in self))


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
        saddle = _find_saddle(near / unit, weights.T / unit, noncentrality.T)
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
    pole = np.maximum(doubled.max(axis=0), 0)
    gap, positive = pole - doubled, weights > 0
    below = np.maximum(-x, 0)
    s = np.log(_first_guess(x, doubled, half, pole))
    low, high = _BRACKET
    for _ in range(_NEWTON_STEPS):
        r = np.exp(s)
        t, distance = 1 / (pole + r), gap + r
        b, stretch = doubled / distance, distance * t
        lam = half / stretch
        slopes = b * (0.5 + lam)
        curvatures = b * (slopes + b * lam)
        curvature, xt = 1 + curvatures.sum(axis=0), x * t
        excess = slopes.sum(axis=0) - 1 - xt
        done = np.abs(excess) / np.sqrt(curvature) < 0.5 * (curvature < np.inf)
        if done.all():
            break
        rising = (slopes * positive).sum(axis=0) + below * t
        falling = 1 - (slopes * ~positive).sum(axis=0) + (x + below) * t
        rising_curvature = (curvatures * positive).sum(axis=0)
        rate = r * t * (rising_curvature / rising + (curvature - rising_curvature) / falling)
        low, high = np.where(excess > 0, s, low), np.where(excess > 0, high, s)
        step = s + np.log(rising / falling) / rate
        s = np.where(done, s, np.where((low < step) & (step < high), step, (low + high) / 2))
    log_height = (half * b - 0.5 * np.log(stretch)).sum(axis=0) - xt
    return _Saddle(b, lam, xt, t, curvature**-0.5, log_height)


def _first_guess(x: Floats, doubled: Floats, half: Floats, pole: Floats) -> Floats:
    """e^s if Q were a gamma variable with its mean, its variance and its singularity."""
    beyond = x - (doubled * (0.5 + half)).sum(axis=0)
    variance = (doubled * doubled * (0.5 + 2 * half)).sum(axis=0)
    linear = np.abs(beyond + pole)
    return np.asarray(2 * variance / (linear + np.hypot(linear, 2 * np.sqrt(variance))))


def _converged_integral(saddle: _Saddle, density: bool) -> Floats:
    """The path bends to the side where exp(−tx) decays, once near-constant terms join x."""
    constant = (saddle.b * saddle.lam * (saddle.lam > _AS_GAUSSIAN)).sum(axis=0)
    side = np.copysign(1.0, saddle.xt - constant)
    best, least_error = _trapezoid(saddle, _SLOPE * side, _STEP, density)
    if least_error.max() <= _TOLERANCE:
        return best
    for slope, step in _OTHER_PATHS:
        if not len(rows := np.flatnonzero(least_error > _TOLERANCE)):
            break
        value, error = _trapezoid(saddle.take(rows), slope * side[rows], step, density)
        better = error < least_error[rows]
        best[rows[better]], least_error[rows[better]] = value[better], error[better]
    # Every path fails only when round-off swamps the integrand, and ln p is then so large that
    # the Gaussian approximation of the peak gives all of its digits.
    return np.where(least_error < 0.1, best, saddle.width / np.sqrt(2 * np.pi))


def _trapezoid(saddle: _Saddle, slope: Floats, step: float, density: bool) -> tuple[Floats, Floats]:
    """The integral along τ ∝ slope (cosh u − 1) + i sinh u, and a measure of its relative error."""
    scale = _RADIUS * step / np.pi * saddle.width
    sums = np.full((len(slope), 3), 0.5)
    rows, first = np.arange(len(slope)), 1
    while first * step < _LONGEST_PATH:
        count = _NODES_A_PASS * (1 if saddle.b.size > _FEW_TERMS else 3)
        rise, sinh, cosh = _nodes(step, first, count)
        tau = _RADIUS * saddle.width[:, None] * (slope[:, None] * rise + sinh)
        values = _integrand(saddle, tau) * (cosh - slope[:, None] * sinh)
        if not density:
            values /= 1 + tau
        alive = np.logical_and.accumulate(np.abs(values) > _NEGLIGIBLE, axis=1)
        terms = np.where(alive, values.real, 0)
        sums[rows] += np.array([terms.sum(1), terms[:, 1::2].sum(1), np.abs(terms).sum(1)]).T
        going, first = alive[:, -1], first + count
        if not going.any():
            break
        rows, slope, saddle = rows[going], slope[going], saddle.take(going)
    full, coarse, size = sums.T
    error = (np.abs(full - 2 * coarse) + _ROUND_OFF * size) / full
    return full * scale, np.where(error > 0, error, np.inf)


@lru_cache(maxsize=64)
def _nodes(step: float, first: int, count: int) -> tuple[Floats, Complex, Floats]:
    """cosh u − 1, i sinh u and cosh u."""
    u = step * np.arange(first, first + count)
    return np.cosh(u) - 1, 1j * np.sinh(u), np.cosh(u)


def _integrand(saddle: _Saddle, tau: Complex) -> Complex:
    """exp(K(t(1 + τ)) − K(t) − xt τ), with one square root for all the terms.

    Each factor 1 − bτ turns the running product by under half a turn, clockwise if b > 0. The
    root changes sign whenever that takes the product across the negative real axis.
    """
    b = saddle.b[:, :, None]
    products = (b * -tau.view(float)).view(complex)  # as pairs of reals, which is faster
    products += 1
    rate = -saddle.xt[:, None]
    if saddle.lam.any():
        rate = rate + (b * saddle.lam[:, :, None] / products).sum(axis=0)
    for previous, factor in pairwise(products):
        factor *= previous
    is_below = np.signbit(products.imag)
    crosses = (is_below[:-1] != is_below[1:]) & (is_below[:-1] == (b[1:] > 0))
    root = np.sqrt(products[-1])
    return np.asarray(np.exp(rate * tau) / np.where(np.logical_xor.reduce(crosses), -root, root))
