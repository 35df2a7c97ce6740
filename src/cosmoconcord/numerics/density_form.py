"""How complex a density the samples support, judged on blocks that the fit has not seen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.bends import Bend, excess_moments, fit_bend, least_gaussian_axes, whiten
from cosmoconcord.numerics.density import BentMixture
from cosmoconcord.numerics.frame import Frame
from cosmoconcord.numerics.mixture_fit import fit_mixture

_MOST_BENDS = 3
_SIZES = (2, 4, 8, 16)
_TRIAL_SIZE = 6  # of the mixtures that compare numbers of bends
_STEPS, _TRIAL_STEPS = 30, 24
_CLEARLY = 2.5  # standard errors of a held-out gain
_SIGNAL_TO_NOISE = 3.0
_SMALLEST_GAIN = 1e-3  # nats
_STILL_GAINING = 0.015  # nats; at the last size, it earns twice as many components untried
_ENOUGH_FOR_BENDS_ALONE = 3000  # effective samples in half of a chain


@dataclass(frozen=True, eq=False)
class Form:
    """The make-up of a `BentMixture`; by default, one Gaussian."""

    n_bends: int = 0
    rank: int = 0
    n_components: int = 1
    focus: Floats | None = None  # (rank, d): the mixture's axes, if not left to the cumulants


@dataclass(frozen=True, eq=False)
class Half:
    """Columns (d, n) from half of a chain's blocks, after the bends made so far."""

    frame: Frame
    z: Floats
    log_jacobian: Floats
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
    def axes(self) -> Floats:
        return least_gaussian_axes(self.whitened[2], self.share)

    def fit(self, form: Form, rng: np.random.Generator, steps: int = _STEPS) -> BentMixture:
        """The fit of this form, for columns that already have its bends."""
        centre, white, unit = self.whitened
        if not form.rank:
            return BentMixture(self.bends, centre, white, None)
        axes: Floats = np.eye(len(unit))
        if form.focus is not None:
            axes = np.linalg.svd(np.linalg.solve(white.T, form.focus.T).T)[2]
        elif form.rank < len(unit):
            axes = self.axes
        mixture = fit_mixture(
            (axes[: form.rank] @ unit).T,
            self.share,
            n_components=form.n_components,
            rng=rng,
            dof=None,
            steps=steps,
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
        return self.fit.log_pdf(self.test.z.astype(np.float32)) + self.test.log_jacobian

    @property
    def score(self) -> float:
        return float(self.test.share @ self.scores)

    def beats(self, other: "Trial", by: float = _CLEARLY) -> bool:
        """Whether the score is higher by this many errors, taken from the scatter of blocks.

        Heavy tails inflate that scatter, so a likelihood ratio that is as decisive also counts.
        """
        gain = self.score - other.score
        sums = np.bincount(self.test.block, self.test.share * (self.scores - other.scores - gain))
        return bool(
            gain > min(by * float(np.linalg.norm(sums)), by**2 / self.test.effective_size) + 1e-5
        )


@dataclass(frozen=True, eq=False)
class _Stage:
    """One frame and number of bends, ready for mixtures to be tried in it."""

    train: Half
    test: Half  # not bent
    rank: int

    def trial(
        self, rank: int, n_components: int, rng: np.random.Generator, focus: Floats | None = None
    ) -> Trial:
        form = Form(len(self.train.bends), rank, n_components, focus)
        return Trial(form, self.train.fit(form, rng, _TRIAL_STEPS), self.test)


def choose_form(splits: Iterator[tuple[Half, Half]], rng: np.random.Generator) -> Trial:
    """The best form, given the same two halves in each frame, of which the plainest is first.

    The frame is chosen first, then the bends, then the mixture. Ties go to the simpler.
    """
    stages = _stages(*next(splits), rng)
    gaussian = stages[0].trial(0, 1, rng)
    if stages[-1].rank:  # bends alone do not suffice, so other coordinates may be more natural
        d = len(stages[0].train.z)
        for split in splits:
            other = _Stage(*split, d).trial(d, _TRIAL_SIZE, rng)
            if other.beats(stages[0].trial(d, _TRIAL_SIZE, rng), by=1):
                stages = _stages(*split, rng)
    stage = stages[0]
    if len(stages) > 1:
        trials = [s.trial(s.rank, _TRIAL_SIZE, rng) for s in stages]
        top = max(trials, key=lambda t: t.score)
        # Of those as good, the fewest bends but one: a bend carries a curve on into the tails.
        preferred = [*range(1, len(stages)), 0]
        stage = stages[next(n for n in preferred if not top.beats(trials[n], by=1.5))]
    best = _grow(stage, rng)
    if not best.beats(gaussian):
        return gaussian
    if best.form.n_bends and best.form.n_components == 1:
        return _with_slack(best, stage, stages[0], rng)
    return best


def _with_slack(bent: Trial, stage: _Stage, unbent: _Stage, rng: np.random.Generator) -> Trial:
    """Two components over the curved directions, unless a long chain shows that bends suffice.

    No real curve is quite a parabola. Bends alone would carry one into the tails with the small
    error of its few coefficients, whatever else the samples allow.
    """
    rank = max(bent.form.rank, unbent.rank, 2)
    slack = stage.trial(rank, 2, rng, unbent.train.axes[:rank] @ unbent.train.whitened[1])
    is_long = stage.test.effective_size > _ENOUGH_FOR_BENDS_ALONE
    return bent if is_long and bent.beats(slack, by=1) else slack


def _stages(train: Half, test: Half, rng: np.random.Generator) -> list[_Stage]:
    """No bend, then one more for as long as each clearly helps a Gaussian."""
    stages, bent_test = [_Stage(train, test, _rank(train, test))], test
    while len(train.z) > 1 and len(stages) <= _MOST_BENDS and stages[-1].rank:
        train = train.with_bends(1)
        bent_test = bent_test.bent(train.bends[-1])
        # Bends throw out stray rows whose noise hides directions, so the first count stands.
        rank = _rank(train, bent_test)
        stage = _Stage(train, test, rank and max(rank, stages[0].rank))
        if not stage.trial(0, 1, rng).beats(stages[-1].trial(0, 1, rng)):
            break
        stages.append(stage)
    return stages


def _grow(stage: _Stage, rng: np.random.Generator) -> Trial:
    """A Gaussian, a Student-t, then ever larger mixtures until they stop gaining."""
    d, rank = len(stage.train.z), stage.rank
    best, heavy = stage.trial(0, 1, rng), stage.trial(d, 1, rng)
    if math.isfinite(heavy.fit.dof) and heavy.beats(best, by=1):
        best = heavy
    previous, gain = -math.inf, 0.0
    for size in _SIZES if rank else ():
        larger = stage.trial(rank, size, rng)
        if larger.beats(best, by=1 if best.form.n_components == 1 else 0):
            best = larger
        previous, gain = larger.score, larger.score - previous
        if gain < _SMALLEST_GAIN:
            break
    if 0 < best.form.rank < d:  # the cumulants may have missed a direction
        full = stage.trial(d, best.form.n_components, rng)
        best = full if full.beats(best) else best
    if gain > _STILL_GAINING:
        return replace(best, form=replace(best.form, n_components=2 * _SIZES[-1]))
    return best


def _rank(train: Half, test: Half) -> int:
    """The number of directions whose cumulants stand above the difference between the halves."""
    (_, white, first), (_, own, second) = train.whitened, test.whitened
    left, _, right = np.linalg.svd(white @ np.linalg.inv(own))
    one = excess_moments(first, train.share)
    other = excess_moments(left @ right @ second, test.share)
    signal, noise = one + other, one - other
    strengths, axes = np.linalg.eigh(signal @ signal.T)
    floor = np.median(((axes.T @ noise) ** 2).sum(axis=1))
    rank = int((strengths > _SIGNAL_TO_NOISE * floor).sum())
    return rank + 1 if 1 < rank == len(first) - 1 else rank  # one axis more costs little
