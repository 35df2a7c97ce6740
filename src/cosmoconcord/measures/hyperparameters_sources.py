"""The joint posterior with each data set's weight α marginalized, from each kind of input.

With a prior e^(−α), n Gaussian data have the likelihood
Γ(n/2 + 1) (χ²/2 + 1)^(−n/2 − 1) in place of e^(−χ²/2), under the same normalization.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError, NotApplicable, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.models.linear_gaussian import Data, LinearGaussianModel
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import log_det, whitener
from cosmoconcord.numerics.moments import kish_size
from cosmoconcord.simulation.dataset import Constraint, Dataset, Priors
from cosmoconcord.simulation.posterior import sample_posterior
from cosmoconcord.simulation.problem import named

_FEWEST_SAMPLES = 200
_OUTERMOST_SAMPLES = 10  # effective ones, whose weight stands for what the chain never visited
_LARGEST_OUTER_SHARE = 0.05
_ODD_CHI2 = 5.0  # standard deviations
_REMEDY = "Sample it afresh: give the data sets as `Dataset`s, or as a `LinearGaussianModel`."


@dataclass(frozen=True, eq=False)
class Weighted:
    """`chain.chi2` holds the plain χ² of each data set in `counts`."""

    chain: Chain
    counts: Mapping[str, float]
    log_bayes_factor: Estimate
    unweighted: Marginal
    trimmed: Chain | None = None  # a reweighted chain without its outermost samples


def from_chain(joint: Chain, counts: Mapping[str, int], seed: int) -> Weighted:
    """Reweight the ordinary joint chain, if it reaches as far as the weighted posterior."""
    _check_columns(joint, counts)
    unweighted = Marginal.whole(joint, seed)
    log_ratio = np.sum([_log_ratio(joint.chi2[name], n) for name, n in counts.items()], axis=0)
    peak = log_ratio[unweighted.rows].max()
    ratio = np.exp(np.minimum(log_ratio - peak, 0))
    kept = ratio[unweighted.rows]
    outer_ratio, outer_share = _check_reach(unweighted, kept)
    noise = np.log(unweighted.resampling.means(kept)).std()
    value = peak + np.log(unweighted.weights @ kept)
    run = replace(
        joint.run,
        sampling="mcmc" if joint.run.sampling == "mcmc" else "independent",
        cautions=(*joint.run.cautions, *_odd_columns(unweighted, counts)),
        log_evidence=None,
        dead_points=None,
        best_fit=None,
    )
    chain = replace(
        joint,
        weights=joint.weights * ratio,
        log_likelihood=None if joint.log_likelihood is None else joint.log_likelihood + log_ratio,
        label=_label(joint.label),
        run=run,
    )
    trimmed = replace(chain, weights=chain.weights * (ratio <= outer_ratio))
    factor = Estimate(value, math.hypot(noise, outer_share))
    return Weighted(chain, counts, factor, unweighted, trimmed)


def from_datasets(
    datasets: Dataset | Sequence[Dataset], prior: Priors, constraint: Constraint | None, seed: int
) -> Weighted:
    """Sample the posterior twice, with weights and without."""
    sets = named(datasets)
    chain = _sample_weighted(sets, prior, constraint, seed)
    plain = sample_posterior(sets, prior=prior, constraint=constraint, rng=seed + 1)
    counts = {dataset.name: len(dataset.data) for dataset in sets}
    return _compared(chain, counts, Marginal(plain, plain.names, seed))


def from_linear_model(model: LinearGaussianModel, data: Data, seed: int) -> Weighted:
    """Sample in the coordinates that make the model's prior a product of unit Gaussians."""
    from scipy.stats import norm

    exact, prior = model.posterior(data), model.prior
    if not model.are_independent(*data):
        raise NotApplicable(
            f"{exact.label}: hyperparameters weight independent data sets, but the noises of these "
            "are correlated. Join the correlated ones in one data set."
        )
    fits = {name: model.fit(data, name) for name in data}
    sets = [
        Dataset(
            fit.residual, fit.noise, partial(_times, (fit.design @ fit.prior_root).T), name=name
        )
        for name, fit in fits.items()
    ]
    white = _sample_weighted(sets, dict.fromkeys(prior.names, norm()), None, seed)
    assert white.log_prior is not None
    chain = replace(
        white,
        samples=prior.mean + white.samples @ np.linalg.cholesky(prior.cov).T,
        log_prior=white.log_prior - log_det(prior.cov) / 2,
        prior=model.prior_shapes,
    )
    counts = {name: len(fit.residual) for name, fit in fits.items()}
    return _compared(chain, counts, Marginal(exact, exact.names))


def _label(unweighted: str) -> str:
    return f"{unweighted}, weighted"


def _times(matrix: Floats, rows: Floats) -> Floats:
    return rows @ matrix


def _log_kernel(chi2: Floats, n: float) -> Floats:
    return np.asarray(math.lgamma(n / 2 + 1) - (n / 2 + 1) * np.log1p(chi2 / 2))


def _log_ratio(chi2: Floats, n: float) -> Floats:
    return _log_kernel(np.maximum(chi2, 0), n) + chi2 / 2


@dataclass(frozen=True, eq=False)
class _WeightedLikelihood:
    white: Floats
    log_normalization: float

    def __call__(self, data: Floats, predictions: Floats) -> Floats:
        chi2 = (((data - predictions) @ self.white.T) ** 2).sum(axis=-1)
        return self.log_normalization + _log_kernel(chi2, len(self.white))

    def chi2(self, log_likelihood: Floats) -> Floats:
        """The χ² that gives this ln L."""
        power = len(self.white) / 2 + 1
        return 2 * np.expm1((self.log_normalization + math.lgamma(power) - log_likelihood) / power)


def _sample_weighted(
    sets: Sequence[Dataset], prior: Priors, constraint: Constraint | None, seed: int
) -> Chain:
    likelihoods = {}
    for dataset in sets:
        if dataset.cov is None:
            raise NotApplicable(
                f"{dataset.name}: hyperparameters rescale Gaussian noise. Give its covariance."
            )
        log_normalization = -float(log_det(2 * np.pi * dataset.cov)) / 2
        likelihoods[dataset.name] = _WeightedLikelihood(whitener(dataset.cov), log_normalization)
    weighted = [
        replace(s, cov=None, log_likelihood=likelihoods[s.name], simulate=None) for s in sets
    ]
    chain = sample_posterior(weighted, prior=prior, constraint=constraint, rng=seed)
    chi2 = {name: likelihoods[name].chi2(-column / 2) for name, column in chain.chi2.items()}
    return replace(chain, chi2=chi2, label=_label(chain.label))


def _compared(chain: Chain, counts: Mapping[str, int], unweighted: Marginal) -> Weighted:
    first, second = chain.run.log_evidence, unweighted.source.run.log_evidence
    assert first is not None
    assert second is not None
    factor = Estimate(first.value - second.value, math.hypot(first.error or 0, second.error or 0))
    return Weighted(chain, counts, factor, unweighted)


def _check_columns(joint: Chain, counts: Mapping[str, int]) -> None:
    if not joint.chi2:
        raise NotApplicable(
            f"{joint.label} has no χ² column for each data set, which hyperparameters need. "
            "Give a joint chain that holds them (`chi2=` in Python)."
        )
    for name, n in counts.items():
        if name not in joint.chi2:
            raise InputError(
                f"{joint.label} has no χ² column for {name}. Choose from {listing(joint.chi2, 40)}."
            )
        if not (isinstance(n, Real) and 1 <= n < math.inf):
            raise InputError(f"The count of {name} is {n!r}. Give its number of data points.")
        if joint.chi2[name][joint.weights > 0].min() < -1e-6:
            raise NotApplicable(
                f"{joint.label}: the χ² of {name} is negative, so it holds the likelihood's "
                "normalization. Subtract that constant, or leave this data set out of `counts`."
            )


def _check_reach(unweighted: Marginal, ratio: Floats) -> tuple[float, float]:
    """The ratio at which the outermost samples begin, and their share of the new weight."""
    old, size = unweighted.weights, unweighted.effective_size
    new = old * ratio / (old @ ratio)
    left = size * kish_size(new) / kish_size(old)
    if left < _FEWEST_SAMPLES:
        raise NotApplicable(
            f"{unweighted.label}: reweighting leaves {left:.0f} effective samples, and "
            f"{_FEWEST_SAMPLES} are needed for the weighted posterior. {_REMEDY}"
        )
    order = np.argsort(-ratio)
    edge = ratio[order[np.searchsorted(np.cumsum(old[order]), _OUTERMOST_SAMPLES / size)]]
    share = new @ (ratio > edge)
    if share > _LARGEST_OUTER_SHARE:
        raise NotApplicable(
            f"{unweighted.label}: its outermost samples would carry {share:.0%} of the weighted "
            f"posterior, which therefore reaches beyond the chain. {_REMEDY}"
        )
    return float(edge), float(share)


def _odd_columns(unweighted: Marginal, counts: Mapping[str, int]) -> list[str]:
    means = {k: unweighted.weights @ unweighted.chain.chi2[k][unweighted.rows] for k in counts}
    return [
        f"the χ² of {name} is about {means[name]:.4g} for {n} data. If the count is wrong, or the "
        "column holds a normalization, so is its weight."
        for name, n in counts.items()
        if abs(means[name] - n) > _ODD_CHI2 * math.sqrt(2 * n)
    ]
