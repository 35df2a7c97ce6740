"""The distribution of a quadratic form in Gaussian variables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.numerics.arrays import Bools, Floats, frozen
from cosmoconcord.numerics.interpolation import evaluate_by_panels
from cosmoconcord.numerics.saddle_contour import log_upper_tail

_TERMS_A_PASS = 4096  # rows × terms; keeps the temporaries in the processor's cache
_QUANTILE_STEPS = 100


def log_sf_rows(x: Floats, weights: Floats, noncentrality: Floats | None = None) -> Floats:
    """ln P(Q > x) for a different distribution in each row: x (rows,), the rest (rows, terms)."""
    return _tail(*_log_outer_rows(x, weights, noncentrality), upper=True)


def log_cdf_rows(x: Floats, weights: Floats, noncentrality: Floats | None = None) -> Floats:
    """ln P(Q ≤ x), as `log_sf_rows`."""
    return _tail(*_log_outer_rows(x, weights, noncentrality), upper=False)


@dataclass(frozen=True, eq=False, init=False)
class GeneralizedChi2:
    """The distribution of offset + Σ wᵢ (zᵢ + δᵢ)², for independent unit normal zᵢ.

    Both tails have a relative error under 1e-9 down to 1e-300, and their logarithms go on beyond.
    Methods take a number or an array, and are named as in `scipy.stats`.

    Parameters
    ----------
    weights : (terms,), of either sign or zero. Repeat one for more degrees of freedom.
    noncentrality : δ² of each term; zero by default
    offset : a constant

    >>> print(f"{GeneralizedChi2([1.0, 1.0]).logsf(3000.0):.6f}")
    -1500.000000
    """

    weights: Floats
    noncentrality: Floats
    offset: float

    def __init__(
        self, weights: ArrayLike, noncentrality: ArrayLike | None = None, offset: float = 0
    ) -> None:
        w = np.atleast_1d(frozen(weights))
        shifts = frozen(0 if noncentrality is None else noncentrality)
        if w.ndim != 1 or shifts.shape not in {(), w.shape}:
            raise ValueError(
                f"GeneralizedChi2: the weights have shape {w.shape} and the noncentrality "
                f"{shifts.shape}. Give one weight and one δ² for each term."
            )
        if not (np.isfinite(w).all() and np.isfinite(shifts).all() and np.isfinite(offset)):
            raise ValueError("GeneralizedChi2: give finite weights, noncentrality and offset.")
        if (shifts < 0).any():
            raise ValueError("GeneralizedChi2: a noncentrality is negative. Give δ², not δ.")
        shifts = shifts if shifts.ndim else np.broadcast_to(shifts, w.shape)
        self.__dict__.update(weights=w, noncentrality=shifts, offset=float(offset))

    def mean(self) -> float:
        return self.offset + float(self.weights @ (1 + self.noncentrality))

    def var(self) -> float:
        return float(2 * self.weights**2 @ (1 + 2 * self.noncentrality))

    def std(self) -> float:
        return float(np.sqrt(self.var()))

    def support(self) -> tuple[float, float]:
        """The least and the greatest possible value."""
        low = -np.inf if (self.weights < 0).any() else self.offset
        return low, np.inf if (self.weights > 0).any() else self.offset

    def logsf(self, x: ArrayLike) -> Any:
        """ln P(Q > x)."""
        return _tail(*self._log_outer(x), upper=True)[()]

    def logcdf(self, x: ArrayLike) -> Any:
        """ln P(Q ≤ x)."""
        return _tail(*self._log_outer(x), upper=False)[()]

    def logpdf(self, x: ArrayLike) -> Any:
        """ln of the density."""
        log_density, used = self._log_outer(x, density=True)[0], self.weights != 0
        if (terms := used.sum()) <= 2:  # the only cases with a pole or a step at the offset
            at_offset = np.inf
            if terms == 2 and self.offset in self.support():
                exponents = np.log(2 * np.abs(self.weights[used])) + self.noncentrality[used]
                at_offset = -exponents.sum() / 2
            log_density = np.where(np.equal(x, self.offset), at_offset, log_density)
        return log_density[()]

    def sf(self, x: ArrayLike) -> Any:
        """P(Q > x)."""
        return np.exp(self.logsf(x))

    def cdf(self, x: ArrayLike) -> Any:
        """P(Q ≤ x)."""
        return np.exp(self.logcdf(x))

    def pdf(self, x: ArrayLike) -> Any:
        """The density."""
        return np.exp(self.logpdf(x))

    def isf(self, p: ArrayLike) -> Any:
        """The x that is exceeded with probability p."""
        return self._quantile(p, 1.0)

    def ppf(self, p: ArrayLike) -> Any:
        """The x that is not exceeded with probability p."""
        return self._quantile(p, -1.0)

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        rng: int | np.random.Generator | None = None,
        *,
        random_state: int | np.random.Generator | None = None,
    ) -> Any:
        """Random draws, new at each call unless `rng` (SciPy's `random_state`) is given."""
        generator = np.random.default_rng(random_state if rng is None else rng)
        total = np.full(() if size is None else size, self.offset)
        for weight, shift in zip(self.weights, np.sqrt(self.noncentrality), strict=True):
            total += weight * generator.normal(shift, size=size) ** 2
        return total[()]

    def _log_outer(self, x: ArrayLike, *, density: bool = False) -> tuple[Floats, Bools]:
        """As `_log_outer_rows`; long arrays are interpolated on each side of the mean."""
        y = np.asarray(x, dtype=float) - self.offset
        terms = self.weights[None], self.noncentrality[None]
        if y.size == 1:
            log_value, is_upper = _log_outer_rows(y.ravel(), *terms, density=density)
            return log_value.reshape(y.shape), is_upper.reshape(y.shape)

        def exactly(points: Floats) -> Floats:
            weights, shifts = (np.broadcast_to(t, (len(points), t.size)) for t in terms)
            return _log_outer_rows(points, weights, shifts, density=density)[0]

        is_upper = _is_above_mean(y.ravel(), *terms)
        log_value = evaluate_by_panels(exactly, y.ravel(), is_upper)
        return log_value.reshape(y.shape), is_upper.reshape(y.shape)

    def _quantile(self, p: ArrayLike, side: float) -> Any:
        """Solved in the smaller tail, which is an upper tail of Q or of −Q."""
        tail = np.asarray(p, dtype=float)
        if not ((tail >= 0) & (tail <= 1)).all():
            raise ValueError("GeneralizedChi2: a probability must lie between 0 and 1.")
        x = np.empty(tail.shape)
        for sign, rows in ((side, tail <= 0.5), (-side, tail > 0.5)):
            signed = GeneralizedChi2(sign * self.weights, self.noncentrality)
            x[rows] = sign * _upper_quantile(signed, np.minimum(tail, 1 - tail)[rows])
        return (x + self.offset)[()]


def _tail(log_outer: Floats, is_upper: Bools, *, upper: bool) -> Floats:
    """The outer tail is under about 0.7, so its complement loses no digits."""
    return np.where(is_upper == upper, log_outer, np.log1p(0.0 - np.exp(log_outer)))


def _is_above_mean(x: Floats, weights: Floats, shifts: Floats) -> Bools:
    return np.asarray(x >= (weights * (1 + shifts)).sum(axis=1))


def _log_outer_rows(
    x: Floats, weights: Floats, shifts: Floats | None, *, density: bool = False
) -> tuple[Floats, Bools]:
    """ln of the tail that lies away from the mean (or of the density), and whether it is upper."""
    shifts = np.zeros(weights.shape) if shifts is None else shifts
    is_upper = _is_above_mean(x, weights, shifts)
    sign = np.where(is_upper, 1.0, -1.0)
    y, w = sign * x, sign[:, None] * weights
    inside = np.isfinite(y) & ((w > 0).any(axis=1) | (y < 0))
    size = max(_TERMS_A_PASS // max(weights.shape[1], 1), 1)
    if 0 < len(x) <= size and inside.all():
        return log_upper_tail(y, w, shifts, density=density), is_upper
    log_value, rows = np.where(np.isnan(x), np.nan, -np.inf), np.flatnonzero(inside)
    for start in range(0, len(rows), size):
        part = rows[start : start + size]
        log_value[part] = log_upper_tail(y[part], w[part], shifts[part], density=density)
    return log_value, is_upper


def _upper_quantile(law: GeneralizedChi2, p: Floats) -> Floats:
    """Newton's method on ln p within a bracket; in ln |x| where the support ends at zero."""
    end = law.support()[1]
    x, rows = np.full(len(p), end), np.flatnonzero(p > 0)
    if not law.weights.any() or not len(rows):
        return x
    log_p, unit = np.log(p[rows]), np.abs(law.weights).max()
    low = np.full(len(rows), law.mean() - law.std())  # Cantelli's bound on the median
    # Laurent and Massart's (2000) bound on the tail.
    high = law.mean() + law.std() * np.sqrt(-2 * log_p) - 2 * unit * log_p
    if end == 0:
        high = np.minimum(high, -np.finfo(float).tiny)
        low, high = -np.log(-low), -np.log(-high)
    s = (low + high) / 2
    for _ in range(_QUANTILE_STEPS):
        x[rows] = at = -np.exp(-s) if end == 0 else s
        log_sf = law.logsf(at)
        excess = log_sf - log_p
        low, high = np.where(excess > 0, s, low), np.where(excess > 0, high, s)
        log_rate = law.logpdf(at) - log_sf - (s if end == 0 else 0)
        newton = s + excess * np.exp(np.minimum(-log_rate, 700))
        going = (np.abs(excess) > 1e-11) & (high - low > 1e-15 * np.abs(s))
        s = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
        rows, s, low, high, log_p = (array[going] for array in (rows, s, low, high, log_p))
        if not len(rows):
            break
    return x
