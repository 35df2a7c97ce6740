"""The density of the difference of two fitted densities, by importance sampling.

p_Δ(δ) = ∫ p_a(x) p_b(x − δ) dx. Each side has a guide: a Gaussian mixture that covers it well into
its tails. For the guides the integral has a closed form and x can be drawn exactly. The ratio of
the densities to the guides at those draws then corrects it, without bias.

Values come in *variants*, along their first axis: the estimate, then one for each member of a's
ensemble, then one for each of b's. `variant_error` turns them into an error.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.density import Density, log_mean_exp
from cosmoconcord.numerics.linalg import transpose
from cosmoconcord.numerics.mixture import Mixture
from cosmoconcord.numerics.mixture_fit import fit_mixture
from cosmoconcord.numerics.moments import kish_size

_NUMBERS_A_PASS = 1 << 20
_DRAWS = 8000  # for one precise value
_ENOUGH_ROWS, _FITTED_ROWS = 200, 400  # effective draws: to stop adapting, and to adapt to
_ADAPTATIONS, _ADAPTED_SIZE, _ADAPTED_DOF = 6, 3, 10.0
_FEW_PARAMETERS = 8
_MEMBER_SHARE = 0.7  # in a variant; the rest is the average, so no variant falls to nothing
_SMALLEST_RATIO = -600.0


def variant_error(values: Floats) -> float:
    """The error that the two chains and their fits give to a statistic, from its variants."""
    members = values[1:].reshape(2, -1)
    dof = members.shape[1] - 1  # so few that misses follow Student's t, which is this much wider
    return float(np.linalg.norm(members.std(axis=1)) / _MEMBER_SHARE * np.sqrt(dof / (dof - 2)))


@dataclass(frozen=True, eq=False)
class Difference:
    """The density of a draw from a minus a draw from b."""

    a: Density
    b: Density
    guide_a: Mixture
    guide_b: Mixture
    periods: Floats  # (d,), zero unless the difference wraps round in that parameter

    def log_pdfs(self, offset: Floats, rng: np.random.Generator) -> Floats:
        """The variants of ln p_Δ at one offset (d,)."""
        return log_mean_exp(self.terms(offset, rng))

    def terms(self, offset: Floats, rng: np.random.Generator) -> Floats:
        """(draws, variants): logs of terms whose mean is p_Δ at one offset."""
        images = [self._overlap(offset + turn, rng)[1] for turn in self._turns]
        return np.asarray(np.logaddexp.reduce(images).T)

    def log_overlaps(
        self, log_factor: Callable[[Floats], Floats], rng: np.random.Generator
    ) -> Floats:
        """The variants of ln ∫ p_a p_b f, given ln f of rows (n, d)."""
        x, terms = self._overlap(np.zeros(len(self.periods)), rng)
        inside = np.isfinite(terms[0])
        terms[:, inside] += log_factor(x[inside])
        return log_mean_exp(terms.T)

    def survey(self, n: int, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """ln p_Δ and ln of an importance weight, each (variants, n), at offsets far and near."""
        offsets = self._guide.draw(n, rng) @ self._colour.T
        n_parts = 1 + n * draws * max(len(self.periods) ** 2, 64) // _NUMBERS_A_PASS

        def estimate(part: Floats) -> Floats:
            x, repeated = self._draw(part, draws, rng), np.tile(part, (draws, 1))
            terms = self._log_products(x, repeated) - self._log_guides(x, repeated)
            ratios = log_mean_exp(terms.reshape(-1, draws, len(part)).swapaxes(0, 1))
            return np.asarray(ratios + self._log_guide(part))

        images = [
            np.hstack([estimate(part) for part in np.array_split(offsets + turn, n_parts)])
            for turn in self._turns
        ]
        return np.logaddexp.reduce(images), images[0] - self._log_guide(offsets)

    def _overlap(self, offset: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points x (n, d) and their log terms (variants, n) of p_Δ at one offset.

        Where the guides miss the overlap, as far along a curved arm, half of the points are drawn
        again from a mixture that is moved towards it in steps.
        """
        x, norm = self._draw(offset[None], _DRAWS, rng), self._log_guide(offset[None])
        terms = self._log_products(x, offset) - self._log_guides(x, offset) + norm
        kept, white = x[::2], self.a.frame.white
        for _ in range(_ADAPTATIONS):
            weights = _tempered(terms[0])
            if weights is None:
                break
            size = _ADAPTED_SIZE if len(offset) <= _FEW_PARAMETERS else 1
            moved = fit_mixture(
                x @ white.T, weights, n_components=size, rng=rng, dof=_ADAPTED_DOF, steps=8
            )
            x = np.vstack([kept, moved.draw(len(kept), rng) @ self._colour.T])
            both = self._log_guides(x, offset) - norm, moved.mapped(self._colour).log_pdf(x)
            terms = self._log_products(x, offset) - log_mean_exp(np.array(both))
        return x, terms

    def _draw(self, offsets: Floats, n: int, rng: np.random.Generator) -> Floats:
        """n rows x from the guides' overlap at each offset (m, d); the offsets vary fastest."""
        m, d = offsets.shape
        framed = offsets @ self.a.frame.white.T
        intercepts, slopes, roots = self._conditionals
        cumulative = np.cumsum(self._guide.shares(framed), axis=0).T + np.arange(m)[:, None]
        position = np.arange(m) + (np.arange(n)[:, None] + rng.random(m)) / n
        k = np.searchsorted(cumulative.ravel(), position.ravel()) % len(roots)
        z = intercepts[k] + np.einsum("nij,nj->ni", slopes[k], np.tile(framed, (n, 1)))
        z += np.einsum("nij,nj->ni", roots[k], rng.normal(size=(n * m, d)))
        return np.asarray(self.a.frame.centre + z @ self._colour.T)

    def _log_products(self, x: Floats, offsets: Floats) -> Floats:
        """The variants of ln p_a(x) p_b(x − δ)."""
        log_a, log_b = _log_variants(self.a, x), _log_variants(self.b, x - offsets)
        return np.vstack([log_a + log_b[0], log_a[0] + log_b[1:]])

    def _log_guides(self, x: Floats, offsets: Floats) -> Floats:
        return self.guide_a.log_pdf(x) + self.guide_b.log_pdf(x - offsets)

    def _log_guide(self, offsets: Floats) -> Floats:
        white = self.a.frame.white
        return np.asarray(self._guide.log_pdf(offsets @ white.T) + np.linalg.slogdet(white)[1])

    @cached_property
    def _turns(self) -> Floats:
        """The whole periods by which an offset can differ from itself, starting with none."""
        steps = [(0, -period, period) if period else (0,) for period in self.periods]
        return np.array(list(itertools.product(*steps)), dtype=float)

    @cached_property
    def _colour(self) -> Floats:
        return np.linalg.inv(self.a.frame.white)

    @cached_property
    def _guide(self) -> Mixture:
        """The difference of the guides. Like the conditionals, it is whitened as a is."""
        a, b = self.guide_a, self.guide_b
        d = len(self.periods)
        return Mixture(
            np.outer(a.weights, b.weights).ravel(),
            (a.means[:, None] - b.means).reshape(-1, d),
            (a.covs[:, None] + b.covs).reshape(-1, d, d),
        ).mapped(self.a.frame.white)

    @cached_property
    def _conditionals(self) -> tuple[Floats, Floats, Floats]:
        """For each pair of components, the Gaussian of x given δ: intercept, slope and root."""
        white = self.a.frame.white
        a, b = self.guide_a.mapped(white), self.guide_b.mapped(white)
        means = np.repeat(a.means - white @ self.a.frame.centre, len(b.weights), axis=0)
        precision_a = np.repeat(np.linalg.inv(a.covs), len(b.weights), axis=0)
        precision_b = np.tile(np.linalg.inv(b.covs), (len(a.weights), 1, 1))
        roots = transpose(np.linalg.inv(np.linalg.cholesky(precision_a + precision_b)))
        slopes = roots @ transpose(roots) @ precision_b
        return means - np.einsum("kij,kj->ki", slopes, self._guide.means), slopes, roots


def _log_variants(density: Density, x: Floats) -> Floats:
    """ln density at rows: of the average, then of each member's variant."""
    members = density.member_log_pdfs(x)
    top = members.max(axis=0)
    ratios = np.exp(np.maximum(members - np.maximum(top, -1e300), _SMALLEST_RATIO))
    mean = ratios.mean(axis=0)
    return np.asarray(np.log(np.vstack([mean, mean + _MEMBER_SHARE * (ratios - mean)])) + top)


def _tempered(log_weights: Floats) -> Floats | None:
    """Weights flattened until enough rows share them; None if they need no help or are past it."""
    if np.isfinite(log_weights).sum() < 2 * _FITTED_ROWS:
        return None
    weights = np.exp(log_weights - log_weights.max())
    if kish_size(weights) > _ENOUGH_ROWS:
        return None
    powers = (np.exp(power * (log_weights - log_weights.max())) for power in 0.7 ** np.arange(60))
    return next((weights for weights in powers if kish_size(weights) > _FITTED_ROWS), None)
