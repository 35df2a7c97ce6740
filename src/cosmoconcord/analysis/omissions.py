"""What a verdict does not cover: parameters that were left out, and differences of model."""

import math

from cosmoconcord.analysis.comparison import Verdict
from cosmoconcord.core.errors import listing
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.io.derive import with_derived
from cosmoconcord.io.names import COSMOLOGICAL
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.selection import NO_CORRELATIONS, UNRECOGNIZED, fixes

_NOTABLE_SHIFT, _LARGE_SHIFT = 2.0, 3.0  # σ
_MODEL_CHOICES = ("omk", "w", "wa", "mnu", "nnu", "r", "nrun", "Alens")


def hidden_tension(pair: Pair, verdict: Verdict | None) -> str | None:
    """Why the verdict must be withheld: a cosmological parameter outside it differs by more."""
    shifts = {n: _own_shift(pair, n) for n, why in pair.left_out.items() if why == NO_CORRELATIONS}
    if verdict is None or not shifts:
        return None
    name = max(shifts, key=shifts.__getitem__)
    if shifts[name] < max(_NOTABLE_SHIFT, verdict.sigma.value):
        return None
    return (
        f"{name} alone differs by about {shifts[name]:.1f}σ, but a summary lacks its correlations, "
        f"so it cannot be compared with the others. Use the chain, or --params {name}."
    )


def overlooked_shifts(pair: Pair) -> tuple[str, ...]:
    """A sentence for each sampled parameter that was taken for a nuisance, but differs a lot."""
    sampled = [name for name in pair.a.source.sampled if name in pair.b.source.sampled]
    return tuple(
        f"{name} differs by {shift:.1f}σ but was left out as a nuisance parameter; if it means the "
        "same in both runs, name it in --params."
        for name in sampled
        if pair.left_out.get(name) == UNRECOGNIZED
        and (shift := _own_shift(pair, name)) > _LARGE_SHIFT
    )


def model_differences(a: Posterior, b: Posterior) -> tuple[str, ...]:
    """A sentence for each way in which the runs fix cosmological parameters differently."""
    sentences = [
        f"{fixing.label} fixes {listing(names)}, which {varying.label} varies: the runs use "
        "different models, and are compared in the other parameters."
        for fixing, varying in ((a, b), (b, a))
        if (names := [n for n in varying.sampled if n in COSMOLOGICAL and fixes(fixing, n)])
    ]
    for name in (n for n in _MODEL_CHOICES if fixes(a, n) and fixes(b, n)):
        first, second = a.run.fixed[name], b.run.fixed[name]
        if not math.isclose(first, second, rel_tol=0.01):
            sentences.append(
                f"{a.label} fixes {name} at {first:g} and {b.label} at {second:g}: the runs use "
                "different models."
            )
    return tuple(sentences)


def _own_shift(pair: Pair, name: str) -> float:
    a, b = (Marginal(with_derived(m.source, [name]), (name,)) for m in (pair.a, pair.b))
    width = math.sqrt((a.cov + b.cov).item())
    return abs((a.mean - b.mean).item()) / width if width else 0.0
