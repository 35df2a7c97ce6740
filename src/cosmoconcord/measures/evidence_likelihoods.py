"""A run's ln L: its moments, and whether a joint run's is the sum of the separate runs'."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import NotApplicable, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.marginal import Marginal, once
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.quadratic_fit import evenly_weighted_rows, fit_quadratic, n_coefficients

_ROWS_FITTED = 2000
_MOST_PARAMETERS_FITTED = 24
_EXACT_MATCH = 0.1  # nats; rounding in the files stays far below this
_CONFIRMED_WITHIN = 1.0  # nats


@dataclass(frozen=True, eq=False)
class LikelihoodMoments:
    """⟨ln L⟩ and the dimensionality 2 Var(ln L), as a pair and in each replicate."""

    values: Floats  # (2,)
    replicates: Floats  # (replicates, 2)

    @property
    def mean(self) -> Estimate:
        return Estimate.from_replicates(self.values[0], self.replicates[:, 0])

    @property
    def dimension(self) -> Estimate:
        return Estimate.from_replicates(self.values[1], self.replicates[:, 1])

    def __sub__(self, other: "LikelihoodMoments") -> "LikelihoodMoments":
        return LikelihoodMoments(self.values - other.values, self.replicates - other.replicates)


def with_likelihood(posterior: Posterior, purpose: str) -> Chain:
    """The posterior, if it is a chain that holds ln L."""
    if isinstance(posterior, Chain) and posterior.log_likelihood is not None:
        return posterior
    raise NotApplicable(
        f"{posterior.label} has no log-likelihood for each sample, which {purpose} needs. "
        "Give a chain that holds ln L apart from the prior (`log_likelihood=` in Python)."
    )


@once
def likelihood_moments(run: Marginal) -> LikelihoodMoments:
    """The replicates use blocks that are long against the autocorrelation of ln L itself."""
    chain = run.chain
    assert chain.log_likelihood is not None
    series = Chain(
        chain.log_likelihood,
        names=["lnL"],
        weights=chain.weights,
        log_likelihood=chain.log_likelihood,
        chain_ids=chain.chain_ids,
        label=chain.label,
        run=chain.run,
    )
    marginal = Marginal(series, series.names, run.seed)
    means, variances = marginal.replicate_moments
    return LikelihoodMoments(
        np.array([marginal.mean[0], 2 * marginal.cov[0, 0]]),
        np.column_stack([means[:, 0], 2 * variances[:, 0, 0]]),
    )


def check_joint(parts: Sequence[Chain], joint: Chain) -> None:
    """Refuse a joint run whose likelihood is not the product of the separate runs'.

    The runs' lists of likelihoods must agree, unless the numbers show that only the names differ.
    """
    chains = [*parts, joint]
    offset, doubt = 0.0, np.inf
    if all(chain.log_likelihood is not None for chain in chains):
        offset, doubt = _offset(parts, joint)
    is_confirmed = abs(offset) <= doubt < _CONFIRMED_WITHIN
    if all(chain.run.likelihoods for chain in chains) and not is_confirmed:
        _check_lists(parts, joint)
        if doubt > _CONFIRMED_WITHIN:  # the lists are better evidence than a poor fit
            return
    if abs(offset) > doubt:
        raise NotApplicable(
            f"The ln L of {joint.label} differs by about {offset:+.3g} from the sum of those of "
            f"{listing(part.label for part in parts)} at the same parameters, so the runs "
            "normalize their likelihoods differently or use different data. Give the run on "
            "exactly these data together, made with the same likelihood code."
        )


def _check_lists(parts: Sequence[Chain], joint: Chain) -> None:
    separate = Counter(name for part in parts for name in set(part.run.likelihoods))
    together = set(joint.run.likelihoods)
    faults = {
        "more than one of them uses {}": [name for name, runs in separate.items() if runs > 1],
        "it lacks {}": sorted(set(separate) - together),
        "it adds {}": sorted(together - set(separate)),
    }
    if found := [text.format(listing(names)) for text, names in faults.items() if names]:
        raise NotApplicable(
            f"{joint.label} is not the joint run of {listing(part.label for part in parts)}: "
            f"{'; '.join(found)}. Give separate runs that share no data, and the run on exactly "
            "their likelihoods together."
        )


def _offset(parts: Sequence[Chain], joint: Chain) -> tuple[float, float]:
    """The joint ln L minus the sum of the others at its samples, and how far that can be off."""
    assert joint.log_likelihood is not None
    rows = typical_rows(joint)
    offset, doubt = float(joint.log_likelihood[rows].mean()), _EXACT_MATCH
    for part in parts:
        assert part.log_likelihood is not None
        predicted, error = extrapolate(part, part.log_likelihood, joint, rows)
        offset, doubt = offset - float(predicted.mean()), doubt + error
    return offset, doubt


def typical_rows(chain: Chain) -> Ints:
    return np.unique(evenly_weighted_rows(chain.weights, _ROWS_FITTED))


def extrapolate(source: Chain, values: Floats, target: Chain, wanted: Ints) -> tuple[Floats, float]:
    """A column of `source` at the `wanted` rows of `target`, and a generous bound on its error.

    The fit is quadratic, so it is exact for Gaussians. Otherwise the bound grows with the misfit
    and with the distance from the source's samples.
    """
    names = [name for name in source.sampled if name in target.names][:_MOST_PARAMETERS_FITTED]
    fitted = typical_rows(source)
    if not names or len(fitted) < 2 * n_coefficients(len(names)):
        return np.zeros(len(wanted)), np.inf
    x = np.column_stack([source[name][fitted] for name in names])
    y = np.column_stack([target[name][wanted] for name in names])
    centre, scale = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
    _, widths, axes = np.linalg.svd((x - centre) / scale, full_matrices=False)
    real = widths > 1e-6 * widths[0]
    white = (axes[real] / scale).T * np.sqrt(len(x)) / widths[real]
    fit, z = fit_quadratic((x - centre) @ white, values[fitted]), (y - centre) @ white
    distance = float(np.linalg.norm(z.mean(axis=0)))
    return fit(z), fit.residual * (3 + distance**3) + 40 * min(fit.residual, 1.0) ** 2
