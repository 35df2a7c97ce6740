"""Which parameters two runs are compared on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.io.derive import derivable, with_derived
from cosmoconcord.io.names import COSMOLOGICAL, common_name
from cosmoconcord.measures.information import information_gain
from cosmoconcord.measures.recognition import is_cosmological, names_cosmology
from cosmoconcord.measures.sectors import adds_dimension

LEAST_INFORMATION = 0.1  # nats
_LARGE_SHIFT = 3.0  # σ
_UNRECOGNIZED = "not a recognized cosmological parameter"


@dataclass(frozen=True)
class Selection:
    """The parameters to compare, and why each other one is left out."""

    names: tuple[str, ...]
    left_out: dict[str, str] = field(default_factory=dict)


def requested(params: Sequence[str], posteriors: Sequence[Posterior]) -> Selection:
    """The user's own list, in common names. A file's own spelling is accepted."""
    words = [word.strip() for word in params.split(",")] if isinstance(params, str) else params
    names = tuple(_resolve(word, posteriors) for word in words if word)
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"params is {list(words)}, which must name each parameter once. "
            "Remove the repeats, or leave it out to use the default choice."
        )
    for posterior in posteriors:
        if len(names) > 1 and (alone := [n for n in names if n in _marginal_only(posterior)]):
            raise InputError(
                f"{posterior.label} gives no correlations for {listing(alone)}. Compare each of "
                "those on its own, or use the chain or a covariance that includes them."
            )
    return Selection(names)


def shared_dimensions(a: Posterior, b: Posterior) -> Selection:
    """The cosmological parameters that both runs have, none of them a function of the others."""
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
    for name in _by_preference(recognized or sorted(shared), a, b):
        uncorrelated = [r for r in (a, b) if _marginal_only(r) & {name, *chosen}]
        if chosen and uncorrelated:
            left_out[name] = f"{uncorrelated[0].label} lacks the correlations needed"
        elif _adds_dimension(name, chosen, a, b, is_recognized=bool(recognized)):
            chosen.append(name)
        else:
            left_out[name] = "derived, and adds no dimension"
    for name in shared:
        if recognized and name not in recognized:
            left_out[name] = _UNRECOGNIZED
    left_out = {n: why for n, why in left_out.items() if n in a.names or n in b.names}
    for run, other in ((a, b), (b, a)):
        for name in run.sampled:
            if name not in shared:
                left_out[name] = _why_unshared(name, run, other)
    return Selection(tuple(name for name in shared if name in chosen), left_out)


def unconstrained(runs: Sequence[Marginal], prior: Marginal | None) -> dict[str, str]:
    """The parameters about which one run says nothing, which could only dilute a tension."""
    found = {}
    for run in runs:
        for name in () if run.is_exact else run.names:
            if information_gain(run, name, prior, LEAST_INFORMATION) < LEAST_INFORMATION:
                found[name] = f"{run.label} leaves it at its prior"
    return found


def model_differences(a: Posterior, b: Posterior) -> tuple[str, ...]:
    """A sentence for each run that fixes a cosmological parameter which the other varies."""
    return tuple(
        f"{fixing.label} fixes {listing(names)}, which {varying.label} varies: the two runs use "
        "different models, and are compared in the other parameters."
        for fixing, varying in ((a, b), (b, a))
        if (names := [n for n in varying.sampled if n in COSMOLOGICAL and _fixes(fixing, n)])
    )


def overlooked_shifts(a: Posterior, b: Posterior, left_out: Mapping[str, str]) -> tuple[str, ...]:
    """A sentence for each sampled parameter that was taken for a nuisance, but differs a lot."""
    sentences = []
    for name in (n for n in a.sampled if n in b.sampled and left_out.get(n) == _UNRECOGNIZED):
        first, second = Marginal(a, (name,)), Marginal(b, (name,))
        gap, width = abs(first.mean - second.mean).item(), (first.cov + second.cov).item() ** 0.5
        if gap > _LARGE_SHIFT * width > 0:
            sentences.append(
                f"{name} differs by {gap / width:.1f}σ but was left out as a nuisance parameter; "
                "if it means the same in both runs, name it in --params."
            )
    return tuple(sentences)


def available(posterior: Posterior) -> tuple[str, ...]:
    """The parameters that a run has or can derive exactly."""
    return (*posterior.names, *derivable(posterior))


def _rank(name: str) -> tuple[int, str]:
    place = "sigma8" if name == "S8" else name  # S8 goes first, as it straightens lensing's curve
    return COSMOLOGICAL.index(place) if place in COSMOLOGICAL else len(COSMOLOGICAL), name


def _marginal_only(posterior: Posterior) -> set[str]:
    return set(posterior.marginal_only) if isinstance(posterior, Gaussian) else set()


def _fixes(run: Posterior, name: str) -> bool:
    return name in run.run.fixed and name not in run.names


def _why_unshared(name: str, run: Posterior, other: Posterior) -> str:
    return f"fixed in {other.label}" if _fixes(other, name) else f"only in {run.label}"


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
            state = "fixes" if _fixes(run, name) else "has no parameter"
            raise InputError(f"{run.label} {state} {word}. Choose from {listing(run.names, 40)}.")
    return name


def _adds_dimension(
    name: str, chosen: list[str], a: Posterior, b: Posterior, *, is_recognized: bool
) -> bool:
    if not chosen:
        return True
    if is_recognized:
        return all(adds_dimension(name, chosen, run) for run in (a, b))
    return len(chosen) < min(len(a.sampled), len(b.sampled))


def _by_preference(names: list[str], a: Posterior, b: Posterior) -> list[str]:
    """Sampled in both first. Then the wider run's own, in which its prior is simple."""
    is_mixed = any((name in a.sampled) != (name in b.sampled) for name in names)
    if is_mixed and _log_width(b, names) > _log_width(a, names):
        a, b = b, a
    return sorted(names, key=lambda name: (name not in a.sampled, name not in b.sampled))


def _log_width(run: Posterior, names: list[str]) -> float:
    variances = np.diag(Marginal(with_derived(run, names), tuple(names)).cov)
    return float(np.log(np.maximum(variances, np.finfo(float).tiny)).sum())
