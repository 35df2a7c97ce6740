"""Which parameters two runs are compared on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.words import words_of
from cosmoconcord.io.derive import derivable, with_derived
from cosmoconcord.io.names import AMBIGUOUS, COSMOLOGICAL, common_name
from cosmoconcord.measures.recognition import is_cosmological, names_cosmology
from cosmoconcord.measures.sectors import adds_dimension

NO_CORRELATIONS = "its correlations with the others are not known"
UNRECOGNIZED = "not a recognized cosmological parameter"


@dataclass(frozen=True)
class Selection:
    """The parameters to compare, and why each other one is left out."""

    names: tuple[str, ...]
    left_out: dict[str, str]


def requested(params: Sequence[str], posteriors: Sequence[Posterior]) -> tuple[str, ...]:
    """The user's own list, in common names. A file's own spelling is accepted."""
    words = words_of(params)
    names = tuple(_resolve(word, posteriors) for word in words)
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"params is {words}, which must name each parameter once. "
            "Remove the repeats, or leave it out to use the default choice."
        )
    for posterior in posteriors:
        if len(names) > 1 and (alone := [n for n in names if n in _marginal_only(posterior)]):
            raise InputError(
                f"{posterior.label} gives no correlations for {listing(alone)}. Compare each of "
                "those on its own, or use the chain or a covariance that includes them."
            )
    return names


def shared_dimensions(a: Posterior, b: Posterior) -> Selection:
    """The cosmological parameters that both runs have, none of them a function of the others."""
    _check_unambiguous(a, b)
    _check_unambiguous(b, a)
    in_b = set(available(b))
    shared = [name for name in available(a) if name in in_b]
    if not shared:
        raise InputError(
            f"{a.label} and {b.label} share no parameter: one has {listing(a.names)}, the other "
            f"{listing(b.names)}. Give matching parameters the same name (cosmoconcord.rename)."
        )
    is_cosmology = any(names_cosmology(run) for run in (a, b))
    recognized = sorted(filter(is_cosmological, shared), key=_rank) if is_cosmology else []
    chosen: list[str] = []
    left_out = {}
    constants = {n: run for run in (a, b) for n in shared if _is_constant(run, n)}
    varied = min(
        len(run.run.missing_sampled) + sum(not _is_constant(run, n) for n in run.sampled)
        for run in (a, b)
    )
    for name in _by_preference(recognized or sorted(shared), a, b):
        uncorrelated = [r for r in (a, b) if _marginal_only(r) & {name, *chosen}]
        if name in constants and not {*(recognized or shared)} <= {*constants}:
            left_out[name] = f"fixed in {constants[name].label}"
        elif chosen and uncorrelated:
            left_out[name] = NO_CORRELATIONS
        elif len(chosen) < max(varied, 1) and (
            not recognized or all(adds_dimension(name, chosen, run) for run in (a, b))
        ):
            chosen.append(name)
        else:
            left_out[name] = "derived, and adds no dimension"
    for name in shared:
        if recognized and name not in recognized:
            left_out[name] = UNRECOGNIZED
    left_out = {n: why for n, why in left_out.items() if n in a.names or n in b.names}
    for run, other in ((a, b), (b, a)):
        for name in run.sampled:
            if name not in shared:
                left_out[name] = _why_unshared(name, run, other)
    return Selection(tuple(name for name in shared if name in chosen), left_out)


def available(posterior: Posterior) -> tuple[str, ...]:
    """The parameters that a run has or can derive exactly."""
    return (*posterior.names, *derivable(posterior))


def _rank(name: str) -> tuple[int, str]:
    place = "sigma8" if name == "S8" else name  # S8 goes first, as it straightens lensing's curve
    return COSMOLOGICAL.index(place) if place in COSMOLOGICAL else len(COSMOLOGICAL), name


def _check_unambiguous(run: Posterior, other: Posterior) -> None:
    for name, meanings in AMBIGUOUS.items():
        is_unmatched = name in run.names and name not in other.names
        if is_unmatched and {*meanings} & {*available(other)} - {*run.names}:
            raise InputError(
                f"{run.label}: {name} is ambiguous, being {meanings[0]} in CosmoSIS and "
                f"{meanings[1]} in CLASS. Give it one of those names, or leave it out (--params)."
            )


def _is_constant(run: Posterior, name: str) -> bool:
    if isinstance(run, Gaussian) or name not in run.names:
        return False
    column = run[name]
    return bool(column[0] == column[-1] and np.ptp(column) == 0)


def _marginal_only(posterior: Posterior) -> set[str]:
    return set(posterior.marginal_only) if isinstance(posterior, Gaussian) else set()


def fixes(run: Posterior, name: str) -> bool:
    return name in run.run.fixed and name not in run.names


def _why_unshared(name: str, run: Posterior, other: Posterior) -> str:
    return f"fixed in {other.label}" if fixes(other, name) else f"only in {run.label}"


def _resolve(word: str, posteriors: Sequence[Posterior]) -> str:
    spelt = {run.run.spellings[word] for run in posteriors if word in run.run.spellings}
    if all(word in available(run) for run in posteriors):
        return word
    if len(spelt) > 1:
        raise InputError(f"{word} means {listing(sorted(spelt))} in these runs. Use one of those.")
    is_own = any(word in run.names for run in posteriors)
    name = spelt.pop() if spelt else word if is_own else common_name(word) or word
    for run in posteriors:
        if name not in available(run) and name not in with_derived(run, [name]).names:
            state = "fixes" if fixes(run, name) else "has no parameter"
            raise InputError(f"{run.label} {state} {word}. Choose from {listing(run.names, 40)}.")
    return name


def _by_preference(names: list[str], a: Posterior, b: Posterior) -> list[str]:
    """Sampled in both first. Then the wider run's own, in which its prior is simple."""
    is_mixed = any((name in a.sampled) != (name in b.sampled) for name in names)
    if is_mixed and _log_width(b, names) > _log_width(a, names):
        a, b = b, a
    return sorted(names, key=lambda name: (name not in a.sampled, name not in b.sampled))


def _log_width(run: Posterior, names: list[str]) -> float:
    variances = np.diag(Marginal(with_derived(run, names), tuple(names)).cov)
    return float(np.log(np.maximum(variances, np.finfo(float).tiny)).sum())
