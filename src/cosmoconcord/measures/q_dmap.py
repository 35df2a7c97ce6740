"""Q_DMAP: how much worse the best fit gets when two data sets must share their parameters."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Estimate, Significance
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_covariance
from cosmoconcord.measures.effective_parameters import (
    count_constrained,
    counted_names,
    precision_of,
    prior_precision,
)
from cosmoconcord.measures.evidence_likelihoods import (
    check_joint,
    likelihood_moments,
    with_likelihood,
)
from cosmoconcord.measures.gaussianity import why_not_gaussian
from cosmoconcord.measures.pair import Pair, prepare_pair
from cosmoconcord.measures.q_modes import QStatistic
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed
from cosmoconcord.numerics.generalized_chi2 import log_sf_rows
from cosmoconcord.numerics.linalg import transpose, whitener

_SIGNS = np.array([1, 1, -1])  # a, b, joint
_FLAT = 1e-10  # the precision of an unbounded prior, as a share of a posterior's
_FEWEST_DOF = 0.2
_IMPOSSIBLY_LOW = -10.0  # an informative prior can take Q somewhat below zero


@dataclass(frozen=True, kw_only=True, eq=False)
class QDMAP(QStatistic):
    """Q_DMAP, and whether the best fits came from a minimizer or from the samples."""

    kind: ClassVar[str] = "q_dmap"
    title: ClassVar[str] = "Loss of goodness of fit, Q_DMAP"
    how_to_read: ClassVar[str] = (
        "The best-fit χ² of the joint run minus those of the separate runs. For Gaussian "
        "posteriors that agree it is a χ² with a degree of freedom for each parameter that both "
        "constrain."
    )

    from_minimizer: bool

    def rows(self) -> list[tuple[str, str]]:
        source = "a minimizer" if self.from_minimizer else "the mean ln L of the samples"
        return [*super().rows(), ("best fits from", source)]


def q_dmap(
    a: Posterior,
    b: Posterior,
    *,
    joint: Posterior,
    prior: Posterior | None = None,
    rng: Seed = DEFAULT_SEED,
) -> QDMAP:
    """Q_DMAP = 2 (ln L_a + ln L_b − ln L_joint), each at its posterior's peak (Raveri and Hu 2019).

    Under a wide prior it is a χ² with N_eff,a + N_eff,b − N_eff,joint degrees of freedom. The
    p-value comes from its exact distribution, which is broader under an informative one; `prior`
    is as in `effective_parameters`. The peaks are a minimizer's if every run has one, and otherwise
    ⟨ln L⟩ + N_eff/2, which is exact for Gaussians. Only Gaussian posteriors get a σ.
    """
    return q_dmap_of(prepare_pair(a, b, joint=joint, prior=prior, rng=rng))


def q_dmap_of(pair: Pair) -> QDMAP:
    """`q_dmap` for a prepared pair; it covers all the parameters, whichever the pair holds."""
    if pair.joint is None:
        raise NotApplicable("Q_DMAP needs the run on both data sets; give --joint.")
    runs = [pair.a, pair.b, pair.joint]
    shared = tuple(name for name in pair.a.source.sampled if name in pair.b.source.sampled)
    if not shared or not set(shared) <= set(pair.joint.source.sampled):
        raise NotApplicable(
            f"Q_DMAP needs {pair.a.label}, {pair.b.label} and {pair.joint.label} to sample their "
            "common parameters under the same names. Give three runs of one model."
        )
    prior = pair.prior if pair.prior and set(shared) <= set(pair.prior.source.names) else None
    dof = _SIGNS @ [_count(run, prior) for run in runs]
    if not any(run.is_exact for run in runs):
        check_joint([pair.a.chain, pair.b.chain], pair.joint.chain)
    peaks = [_minimized_log_likelihood(run) for run in runs]
    if None in peaks:
        q = 2 * _SIGNS @ [_mean_log_likelihood(run) for run in runs] + dof
    else:
        q = np.full_like(dof, 2 * _SIGNS @ np.array(peaks))
    return QDMAP(
        q=Estimate.from_replicates(q[0], q),
        dof=Estimate.from_replicates(dof[0], dof),
        significance=_refusal(pair, q, dof) or _significance(pair, prior, shared, q - dof),
        from_minimizer=None not in peaks,
        notes=pair.cautions,
    )


def _count(run: Marginal, prior: Marginal | None) -> Floats:
    """N_eff. A run's own parameters, which nearly cancel, count only if the prior covers them."""
    names = counted_names(run.source, None if prior is None else prior.source)
    return count_constrained(_in(run, names), prior and _in(prior, names))


def _in(run: Marginal, names: tuple[str, ...]) -> Marginal:
    marginal = run if names == run.names else replace(run, names=names, memo={})
    check_covariance(marginal.cov, names, run.label)
    return marginal


def _minimized_log_likelihood(run: Marginal) -> float | None:
    """None also for a minimizer that stopped short, at a worse fit than the average sample."""
    best = run.source.run.best_fit
    if best is None or best.log_likelihood is None or best.maximizes != "posterior":
        return None
    if not run.is_exact and run.chain.log_likelihood is not None:
        values = run.chain.log_likelihood[run.rows]
        if best.log_likelihood < run.weights @ values - 0.1:
            return None
    return best.log_likelihood


def _mean_log_likelihood(run: Marginal) -> Floats:
    with_likelihood(run.source, "Q_DMAP")
    moments = likelihood_moments(run)
    return np.append(moments.values[0], moments.replicates[:, 0])


def _refusal(pair: Pair, q: Floats, dof: Floats) -> Significance | None:
    if fault := why_not_gaussian(pair):
        return Significance.declined(
            f"{fault}, so N_eff does not give the degrees of freedom. Use the parameter shift."
        )
    if dof[0] < _FEWEST_DOF + 2 * dof.std():
        return Significance.declined(
            f"the data sets constrain only {dof[0]:.2f} parameters in common. "
            "Use the parameter shift."
        )
    if q[0] < _IMPOSSIBLY_LOW - 3 * q.std():
        return Significance.declined(
            "the joint run fits better than the separate ones allow. Check that the minimizers "
            "converged, and that the runs use the same data, model and normalization."
        )
    return None


def _significance(
    pair: Pair, prior: Marginal | None, shared: tuple[str, ...], excess: Floats
) -> Significance:
    """That of Q's `excess` over its mean, in its exact distribution under a Gaussian prior."""
    a, b = _in(pair.a, shared), _in(pair.b, shared)
    precision = prior_precision(a, prior and _in(prior, shared))
    to_prior = whitener(precision + _FLAT * precision_of(a))
    signals = []
    for run in (a, b):
        gains, axes = np.linalg.eigh(to_prior @ precision_of(run) @ transpose(to_prior))
        signals.append(np.sqrt(np.maximum(gains - 1, 0))[:, :, None] * transpose(axes))
    weights = _null_weights(np.hstack(signals))
    log_p = log_sf_rows(excess + weights.sum(axis=1), weights)
    return Significance.from_replicates(log_p[0], log_p)


def _null_weights(signal: Floats) -> Floats:
    """Q as a quadratic form, for data = signal θ + noise with unit normal θ and noise.

    `signal` is (replicates, 2d, d), a's rows above b's. The weights tend to d ones as the prior
    widens; an informative prior lowers those and adds negative ones.
    """
    d = signal.shape[2]
    form = np.zeros((len(signal), 3 * d, 3 * d))
    for sign, rows in zip(_SIGNS, (slice(d), slice(d, None), slice(None)), strict=True):
        left, strength, right = np.linalg.svd(signal[:, rows], full_matrices=False)
        shrunk = left * (strength / (1 + strength**2))[:, None, :]
        noise = np.eye(2 * d)[rows]
        fitted_noise = (shrunk * strength[:, None, :]) @ transpose(left) @ noise
        misfit = np.concatenate([shrunk @ right, noise - fitted_noise], axis=2)
        form -= sign * transpose(misfit) @ misfit
    return np.linalg.eigvalsh(form)
