"""Recognizing cosmological parameters, also in posteriors that were built in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.io.common import rescaled, translation_of
from cosmoconcord.io.derive import rename
from cosmoconcord.io.names import AMBIGUOUS, COSMOLOGICAL, COSMOSIS_SECTION, EVERYDAY, common_name

# Cosmological parameters that have no common spelling.
_EXTENSIONS = frozenset(
    {"fEDE", "f_EDE", "log10z_c", "thetai_scf", "meffsterile", "fNL", "f_NL"}
    | {"mu0", "mu_0", "Sigma0", "Sigma_0", "fsigma8", "s8"}
)


def is_cosmological(name: str) -> bool:
    """Whether a name means the same quantity in every survey."""
    is_listed = name in AMBIGUOUS or name in _EXTENSIONS or common_name(name) is not None
    return is_listed or name.lower().startswith(COSMOSIS_SECTION)


def names_cosmology(posterior: Posterior) -> bool:
    """Whether a run is clearly of a cosmological model, and not of a toy one."""
    spellings = {*posterior.names, *posterior.run.spellings} - EVERYDAY
    return any(map(is_cosmological, spellings)) or not {*posterior.run.fixed}.isdisjoint(
        COSMOLOGICAL
    )


def in_common_names(posteriors: Sequence[Posterior]) -> list[Posterior]:
    """The posteriors, with the names that a reader would have given those built in memory.

    A unit is changed (h to H0) only where the runs differ in it.
    """
    if not any(map(names_cosmology, posteriors)):
        return list(posteriors)
    in_all = set.intersection(*(set(run.names) for run in posteriors))
    runs = [run if run.run.files else _translated(run, in_all) for run in posteriors]
    return [_disambiguated(run, runs) for run in runs]


def _disambiguated(run: Posterior, runs: Sequence[Posterior]) -> Posterior:
    """A typed `omega_m` means what the other runs' files mean by it."""
    for name in {*AMBIGUOUS} & {*run.names}:
        meanings = {other.run.spellings.get(name) for other in runs} - {None}
        if len(meanings) == 1 and not meanings & {*run.names} and not run.run.files:
            run = rename(run, {name: str(meanings.pop())})
    return run


def _translated(run: Posterior, in_all: set[str]) -> Posterior:
    row = run.mean if isinstance(run, Gaussian) else run.samples[run.weights.argmax()]
    common = translation_of(dict(zip(run.names, row.tolist(), strict=True)), run.derived)
    changed = {
        old: new
        for old, new in common.names.items()
        if new not in run.names and (common.factors[old] == 1 or old not in in_all)
    }
    factors = {old: common.factors[old] for old in changed if common.factors[old] != 1}
    scaled = _scaled(run, factors) if factors else run
    return rename(scaled, changed) if changed else run


def _scaled(run: Posterior, factors: dict[str, float]) -> Posterior:
    scale = np.array([factors.get(name, 1.0) for name in run.names])
    bounds = {
        n: (lo * factors.get(n, 1), hi * factors.get(n, 1)) for n, (lo, hi) in run.bounds.items()
    }
    if isinstance(run, Gaussian):
        return replace(
            run, mean=run.mean * scale, cov=run.cov * np.outer(scale, scale), bounds=bounds
        )
    priors = {n: rescaled(prior, factors.get(n, 1)) for n, prior in run.prior.parameters.items()}
    log_jacobian = sum(np.log(factors.get(name, 1)) for name in run.sampled)
    return replace(
        run,
        samples=run.samples * scale,
        bounds=bounds,
        prior=replace(run.prior, parameters=priors),
        log_prior=None if run.log_prior is None else run.log_prior - log_jacobian,
    )
