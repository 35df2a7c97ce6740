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

_GUIDE_ROWS = 2000  # at each temperature
_GUIDE_SIZE, _GUIDE_STEPS = 16, 15
_HEAVY_DOF = 12
_HALOS = 4.0 ** np.arange(1, 6)  # the variances of a heavy-tailed guide's outer components
_HALO_WEIGHT = 0.25
_NUMBERS_A_PASS = 1 << 20
_DRAWS = 8000  # for one precise value
_MEMBER_SHARE = 0.7  # in a variant; the rest is the average, so no variant falls to nothing
_SMALLEST_RATIO = -600.0


def fit_guide(density: Density, rng: np.random.Generator) -> Mixture:
    """A Gaussian mixture that follows the density and reaches well beyond it."""
    centre, colour = density.frame.centre, np.linalg.inv(density.frame.white)
    temperatures = np.geomspace(1, 1 + 12 / len(centre) ** 0.8, 3)

    def concentric(scales: Floats) -> Mixture:
        covs = scales[:, None, None] * (colour @ colour.T)
        return Mixture(
            np.full(len(scales), 1 / len(scales)), np.tile(centre, (len(scales), 1)), covs
        )

    if density.is_gaussian:
        return concentric(temperatures)
    x = np.vstack([density.draw(_GUIDE_ROWS, rng, t) for t in temperatures])
    z = (x - centre) @ density.frame.white.T
    weights = 1 / (1 + ((z**2).mean(axis=1) / 100) ** 2)  # a few wild draws must not set the scale
    core = fit_mixture(x, weights, n_components=_GUIDE_SIZE, rng=rng, steps=_GUIDE_STEPS)
    if density.dof > _HEAVY_DOF:
        return core
    halo = concentric(_HALOS)
    return Mixture(
        np.concatenate([(1 - _HALO_WEIGHT) * core.weights, _HALO_WEIGHT * halo.weights]),
        np.concatenate([core.means, halo.means]),
        np.concatenate([core.covs, halo.covs]),
    )


def variant_error(values: Floats) -> float:
    """The error that the two chains and their fits give to a statistic, from its variants."""
    return float(np.linalg.norm(values[1:].reshape(2, -1).std(axis=1))) / _MEMBER_SHARE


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
        """(draws, variants): logs of independent terms whose mean is p_Δ at one offset."""
        images = [self._sample((offset + turn)[None], _DRAWS, rng)[1] for turn in self._turns]
        return np.logaddexp.reduce(images)[:, :, 0].T

    def log_overlaps(
        self, log_factor: Callable[[Floats], Floats], rng: np.random.Generator
    ) -> Floats:
        """The variants of ln ∫ p_a p_b f, given ln f of rows (n, d)."""
        x, terms = self._sample(np.zeros((1, len(self.periods))), _DRAWS, rng)
        terms = terms[:, :, 0]
        inside = np.isfinite(terms[0])
        terms[:, inside] += log_factor(x[inside])
        return log_mean_exp(terms.T)

    def survey(self, n: int, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """ln p_Δ and ln of an importance weight, each (variants, n), at offsets far and near."""
        framed = self._guide.draw(n, rng)
        offsets = framed @ self._colour.T
        step = max(_NUMBERS_A_PASS // (draws * max(len(self.periods) ** 2, 64)), 1)

        def estimate(points: Floats) -> Floats:
            parts = [self._sample(points[i : i + step], draws, rng)[1] for i in range(0, n, step)]
            return np.hstack([log_mean_exp(terms.swapaxes(0, 1)) for terms in parts])

        images = [estimate(offsets + turn) for turn in self._turns]
        return np.logaddexp.reduce(images), images[0] - self._log_guide(framed)

    def _sample(self, offsets: Floats, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """n points x for each offset (m, d), and the log terms (variants, n, m) of p_Δ."""
        m, d = offsets.shape
        framed = offsets @ self.a.frame.white.T
        intercepts, slopes, roots = self._conditionals
        cumulative = np.cumsum(self._guide.shares(framed), axis=0).T + np.arange(m)[:, None]
        position = np.arange(m) + (np.arange(n)[:, None] + rng.random(m)) / n
        k = np.searchsorted(cumulative.ravel(), position.ravel()) % len(roots)
        x = intercepts[k] + np.einsum("nij,nj->ni", slopes[k], np.tile(framed, (n, 1)))
        x += np.einsum("nij,nj->ni", roots[k], rng.normal(size=(n * m, d)))
        x = self.a.frame.centre + x @ self._colour.T
        log_a = _log_ratios(self.a, self.guide_a, x)
        log_b = _log_ratios(self.b, self.guide_b, x - np.tile(offsets, (n, 1)))
        terms = np.vstack([log_a + log_b[0], log_a[0] + log_b[1:]])
        return x, terms.reshape(-1, n, m) + self._log_guide(framed)

    def _log_guide(self, framed: Floats) -> Floats:
        return np.asarray(self._guide.log_pdf(framed) + np.linalg.slogdet(self.a.frame.white)[1])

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


def _log_ratios(density: Density, guide: Mixture, x: Floats) -> Floats:
    """ln of density over guide at rows: for the average, then for each member's variant."""
    members = density.member_log_pdfs(x)
    top = np.maximum(members.max(axis=0), -1e300)
    ratios = np.exp(np.maximum(members - top, _SMALLEST_RATIO))
    mean = ratios.mean(axis=0)
    variants = np.vstack([mean, mean + _MEMBER_SHARE * (ratios - mean)])
    return np.asarray(np.log(variants) + (members.max(axis=0) - guide.log_pdf(x)))
