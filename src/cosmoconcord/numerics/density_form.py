"""How complex a density the samples support, judged on blocks that the fit has not seen."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.bends import Bend, excess_moments, fit_bend, whiten
from cosmoconcord.numerics.density import BentMixture
from cosmoconcord.numerics.mixture_fit import fit_mixture

_MOST_BENDS = 4
_SIZES = (2, 4, 8, 16, 24)
_TRIAL_SIZE = 6  # of the mixtures that compare numbers of bends
_STEPS = 30
_CLEARLY = 2.5  # standard errors of a held-out gain
_SIGNAL_TO_NOISE = 3.0
_SMALLEST_GAIN = 1e-3  # nats
DEBUG = False


@dataclass(frozen=True, eq=False)
class Form:
    """The make-up of a `BentMixture`; by default, one Gaussian."""

    n_bends: int = 0
    rank: int = 0
    n_components: int = 1
    focus: Floats | None = None  # the mixture's first axis, if it is not left to the cumulants


@dataclass(frozen=True, eq=False)
class Half:
    """Columns (d, n) from half of a chain's blocks, after the bends made so far."""

    z: Floats
    share: Floats
    block: Ints
    effective_size: float
    bends: tuple[Bend, ...] = ()

    def bent(self, bend: Bend) -> "Half":
        return replace(self, z=self.z - bend.displacement(self.z), bends=(*self.bends, bend))

    def with_bends(self, count: int) -> "Half":
        return self.bent(fit_bend(self.z, self.share)).with_bends(count - 1) if count else self

    @cached_property
    def whitened(self) -> tuple[Floats, Floats, Floats]:
        return whiten(self.z, self.share)

    @cached_property
    def excess(self) -> Floats:
        return excess_moments(self.whitened[2], self.share)

    def fit(self, form: Form, rng: np.random.Generator) -> BentMixture:
        """The fit of this form, for columns that already have its bends."""
        centre, white, unit = self.whitened
        if not form.rank:
            return BentMixture(self.bends, centre, white, None)
        axes = np.eye(len(unit))
        if form.focus is not None:
            axes = np.linalg.svd(np.linalg.solve(white.T, form.focus)[None])[2]
        elif form.rank < len(unit):
            axes = np.linalg.eigh(self.excess @ self.excess.T)[1].T[::-1]
        mixture = fit_mixture(
            (axes[: form.rank] @ unit).T,
            self.share,
            n_components=form.n_components,
            rng=rng,
            dof=None,
            steps=_STEPS,
            effective_size=self.effective_size,
        )
        return BentMixture(self.bends, centre, axes @ white, mixture)


@dataclass(frozen=True, eq=False)
class Trial:
    """A form fitted to one half, with its ln density at the columns of the other."""

    form: Form
    fit: BentMixture
    test: Half

    @cached_property
    def scores(self) -> Floats:
        return self.fit.log_pdf(self.test.z.astype(np.float32))

    @property
    def score(self) -> float:
        return float(self.test.share @ self.scores)

    def beats(self, other: "Trial", by: float = _CLEARLY) -> bool:
        """Whether the score is higher by this many errors, taken from the scatter of blocks."""
        gain = self.score - other.score
        sums = np.bincount(self.test.block, self.test.share * (self.scores - other.scores - gain))
        return bool(gain > by * np.linalg.norm(sums) + 1e-5)


def choose_form(train: Half, test: Half, rng: np.random.Generator) -> Trial:
    """The best form: first the number of bends, then of components. Ties go to the simpler."""
    d = len(train.z)

    def trial(half: Half, rank: int = 0, n_components: int = 1) -> Trial:
        form = Form(len(half.bends), rank, n_components)
        t = Trial(form, half.fit(form, rng), test)
        if DEBUG:
            print(form, round(t.score, 4))
        return t

    stages, plain = [(train, _rank(train, test))], [trial(train)]
    bent_test = test
    while d > 1 and len(stages) <= _MOST_BENDS and stages[-1][1]:
        bent = stages[-1][0].with_bends(1)
        if not (straighter := trial(bent)).beats(plain[-1]):
            break
        bent_test = bent_test.bent(bent.bends[-1])
        stages.append((bent, _rank(bent, bent_test)))
        plain.append(straighter)

    n_bends = 0
    if len(stages) > 1:
        trials = [trial(half, rank, _TRIAL_SIZE) for half, rank in stages]
        top = max(trials, key=lambda t: t.score)
        n_bends = next(n for n, t in enumerate(trials) if not top.beats(t, by=1))
    half, rank = stages[n_bends]

    best, heavy = plain[n_bends], trial(half, d)
    if math.isfinite(heavy.fit.dof) and heavy.beats(best, by=1):
        best = heavy
    previous = -math.inf
    for size in _SIZES if rank else ():
        larger = trial(half, rank, size)
        if larger.beats(best, by=1 if best.form.n_components == 1 else 0):
            best = larger
        if larger.score < previous + _SMALLEST_GAIN:
            break
        previous = larger.score
    return best if best.beats(plain[0]) else plain[0]


def _rank(train: Half, test: Half) -> int:
    """The number of directions whose cumulants stand above the difference between the halves."""
    (_, white, _), (_, own, unit) = train.whitened, test.whitened
    left, _, right = np.linalg.svd(white @ np.linalg.inv(own))
    other = excess_moments(left @ right @ unit, test.share)
    signal, noise = train.excess + other, train.excess - other
    strengths, axes = np.linalg.eigh(signal @ signal.T)
    floor = np.median(((axes.T @ noise) ** 2).sum(axis=1))
    rank = int((strengths > _SIGNAL_TO_NOISE * floor).sum())
    return rank + 1 if 1 < rank == len(unit) - 1 else rank  # one axis more costs little
