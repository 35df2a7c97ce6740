"""Mocks in blocks of a fixed size, each with its own random stream.

A block's result depends only on its number, so workers, crashes and resumes cannot change it.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.marginal import seed_from, stream
from cosmoconcord.numerics.arrays import Floats, Seed
from cosmoconcord.simulation.checkpoint import Checkpoint
from cosmoconcord.simulation.model_calls import counting
from cosmoconcord.simulation.workers import Workers

Progress: TypeAlias = Callable[[int, int], None]  # mocks done, mocks in all
Job: TypeAlias = Callable[[int, int, np.random.Generator], Floats]  # block, size: (size, columns)

_SECONDS_BETWEEN_SAVES = 1.0
_WORK_A_SAVE = 20  # at most a twentieth of the time goes on checkpoints


def seeded(rng: Seed) -> tuple[int, np.random.Generator]:
    """The seed of the blocks, and a stream apart from theirs for the work that precedes them."""
    seed = seed_from(rng)
    return seed, stream(seed, "preparation")


@dataclass(frozen=True, eq=False)
class Blocks:
    """`n_mocks` rows from `job`, in blocks of `size`."""

    job: Job
    n_mocks: int
    size: int
    seed: int

    def __call__(self, index: int) -> tuple[Floats, int]:
        """One block's rows, and the model calls that it made."""
        size = min(self.size, self.n_mocks - index * self.size)
        with counting() as tally:
            return self.job(index, size, np.random.default_rng([self.seed, index])), tally.calls

    def run(
        self,
        workers: Workers,
        *,
        progress: Progress | None,
        checkpoint: str | Path | None,
        inputs: Sequence[ArrayLike],
    ) -> tuple[Floats, int]:
        """Every row, and the model calls made. A checkpoint must match `inputs` and block 0."""
        calls = np.full(-(-self.n_mocks // self.size), -1)
        first, calls[0] = self(0)
        rows = np.zeros((self.n_mocks, first.shape[1]))
        rows[: len(first)] = first
        fingerprint = _fingerprint([self.n_mocks, self.seed, first, *inputs])
        store = None if checkpoint is None else Checkpoint(Path(checkpoint), fingerprint)
        if store:
            store.restore(rows, calls)
        report = progress or (lambda done, total: None)
        todo = np.flatnonzero(calls < 0).tolist()
        next_save = 0.0
        try:
            report(min((len(calls) - len(todo)) * self.size, self.n_mocks), self.n_mocks)
            for position, (block, n_calls) in workers.map(self, todo):
                start = todo[position] * self.size
                rows[start : start + len(block)], calls[todo[position]] = block, n_calls
                if store and (now := time.monotonic()) >= next_save:
                    store.save(rows, calls)
                    pause = _WORK_A_SAVE * (time.monotonic() - now)
                    next_save = now + max(pause, _SECONDS_BETWEEN_SAVES)
                report(min(int((calls >= 0).sum()) * self.size, self.n_mocks), self.n_mocks)
        finally:
            if store:
                store.save(rows, calls)
        return rows, int(calls.sum())


def _fingerprint(inputs: Sequence[ArrayLike]) -> str:
    digest = hashlib.sha256()
    for values in inputs:
        digest.update(np.asarray(values).tobytes())
    return digest.hexdigest()
