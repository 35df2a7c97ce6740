"""Running tasks here, on local cores, or on any executor, with the same results."""

import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from cosmoconcord.core.errors import InputError
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation.dask_jobs import resident
from cosmoconcord.simulation.limits import MOST_WORKERS, checked_count
from cosmoconcord.simulation.model_calls import Tally, counting

Item = TypeVar("Item")
Value = TypeVar("Value")
Engine: TypeAlias = Executor | int | None

_WORTH_PROCESSES = 6.0  # seconds of work; starting a process takes about one
_WORTH_SHARING = 0.2  # seconds of work, once processes are running
_TASK_SECONDS = 1.0
_FEWEST_TASKS = 8
_MOST_PENDING = 256
_MOST_RESTARTS = 3
_IDLE_SECONDS = 20  # after which a process exits, even if its parent was killed
_ROWS_AN_ITEM = 4


class Workers:
    """`engine` is an executor, a number of local processes, or None for as many as pay off."""

    def __init__(self, engine: Engine) -> None:
        import loky

        self._client: Any = engine if hasattr(engine, "get_executor") else None  # Dask's
        if self._client is not None:
            engine = self._client.get_executor(pure=False)
        self._executor = engine if isinstance(engine, Executor) else None
        self._is_automatic = engine is None
        self._n_processes: int = loky.cpu_count()
        if engine is not None and self._executor is None:
            self._n_processes = checked_count(engine, "The number of workers", 1, MOST_WORKERS)
        self._own: Any = None
        self._seconds_alone = 0.0

    def map(
        self, function: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[int, Value]]:
        """(index, value) for each item, in any order. The first is timed here, to size tasks."""
        job, started = _Portable(function), time.perf_counter()
        for done, item in enumerate(items, 1):
            yield done - 1, function(item)
            each = (time.perf_counter() - started) / done
            self._seconds_alone += each
            if done < len(items) and self._should_share(job, each * (len(items) - done)):
                length = max(int(min(_TASK_SECONDS / each, len(items) / _FEWEST_TASKS)), 1)
                tasks = {i: items[i : i + length] for i in range(done, len(items), length)}
                yield from self._share(job, tasks)
                return

    def spread(self, function: Callable[[Floats], Floats], rows: Floats) -> Floats:
        """Apply a slow function of single rows to an array of them."""
        pieces = [rows[i : i + _ROWS_AN_ITEM] for i in range(0, len(rows), _ROWS_AN_ITEM)]
        started = time.perf_counter()
        head = function(pieces[0])
        if (time.perf_counter() - started) * len(pieces) < _WORTH_SHARING:
            return np.vstack([head, function(rows[len(head) :])]) if pieces[1:] else head
        values = dict(self.map(function, pieces[1:]))
        return np.vstack([head, *(values[index] for index in sorted(values))])

    def close(self) -> None:
        if self._own is not None:
            self._own.shutdown(wait=True, kill_workers=True)
            self._own = None

    def _should_share(self, job: "_Portable[Item, Value]", seconds_left: float) -> bool:
        if self._executor is not None:
            return True
        if not self._is_automatic:
            return self._n_processes > 1
        pays = seconds_left > _WORTH_PROCESSES or (
            seconds_left > _WORTH_SHARING
            and (self._own is not None or self._seconds_alone > _WORTH_PROCESSES)
        )
        return pays and self._n_processes > 1 and job.can_travel

    def _share(
        self, job: "_Portable[Item, Value]", tasks: dict[int, Sequence[Item]]
    ) -> Iterator[tuple[int, Value]]:
        """A dead worker breaks its pool, so what is left then goes to fresh local processes."""
        for _ in range(_MOST_RESTARTS):
            try:
                with (
                    resident(self._client, job)
                    if self._client is not None
                    else nullcontext(job) as sent
                ):
                    yield from _completed(self._executor or self._processes(), sent, tasks)
                return
            except BrokenExecutor:
                self.close()
                self._executor = self._client = None
            except pickle.PicklingError as error:
                raise InputError(
                    f"The model cannot be sent to other processes ({error}). Create such objects "
                    "inside its functions, or use one worker."
                ) from error
        raise InputError(
            f"Worker processes died {_MOST_RESTARTS} times. The model may crash, or memory may "
            "have run out. Use one worker to see the cause."
        )

    def _processes(self) -> Executor:
        import loky

        threads = str(max(loky.cpu_count() // self._n_processes, 1))
        environment = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", threads)}
        self._own = self._own or loky.ProcessPoolExecutor(
            self._n_processes, timeout=_IDLE_SECONDS, env=environment
        )
        executor: Executor = self._own
        return executor


@contextmanager
def working(engine: Engine) -> Iterator[tuple[Workers, Tally]]:
    """Workers and a count of model calls. One BLAS thread makes sums the same everywhere."""
    workers = Workers(engine)
    try:
        with threadpool_limits(1, "blas"), counting(workers.spread) as tally:
            yield workers, tally
    finally:
        workers.close()


@dataclass(frozen=True, eq=False)
class _Portable(Generic[Item, Value]):
    """A function that any process pool can pickle, even if it holds lambdas or closures."""

    function: Callable[[Item], Value]

    @property
    def can_travel(self) -> bool:
        try:
            return bool(self._pickled)
        except pickle.PicklingError:
            return False

    @cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        try:
            return bytes(cloudpickle.dumps(self.function))
        except Exception as error:
            raise pickle.PicklingError(str(error)) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._pickled,)


def _unpacked(pickled: bytes) -> _Portable[Any, Any]:
    return _Portable(pickle.loads(pickled))


def _run(job: _Portable[Item, Value], items: Sequence[Item]) -> list[Value]:
    with threadpool_limits(1, "blas"):
        return [job.function(item) for item in items]


def _completed(
    executor: Executor, job: _Portable[Item, Value], tasks: dict[int, Sequence[Item]]
) -> Iterator[tuple[int, Value]]:
    """Each task is removed from `tasks` as its values are given."""
    waiting = sorted(tasks, reverse=True)
    pending: dict[Future[list[Value]], int] = {}
    try:
        while waiting or pending:
            while waiting and len(pending) < _MOST_PENDING:
                start = waiting.pop()
                pending[executor.submit(_run, job, tasks[start])] = start
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                start = pending.pop(future)
                yield from enumerate(future.result(), start)
                del tasks[start]
    finally:
        for future in pending:
            future.cancel()
