"""What Dask needs beyond an ordinary executor."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cosmoconcord.core.errors import InputError


@contextmanager
def resident(client: Any, job: object) -> Iterator[Any]:
    """A future of `job`, so that its bank goes to the cluster once and not with every task.

    Unlike scattered data, it is made again if the workers that hold it die.
    """
    from distributed import KilledWorker

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        future = client.submit(_same, job, pure=False)
    try:
        yield future
    except KilledWorker as error:
        raise InputError(
            "Dask workers kept dying on these mocks. The model may crash, or memory may have run "
            "out. Use one local worker to see the cause."
        ) from error
    except ImportError as error:
        raise InputError(f"A Dask worker lacks a module ({error}). Install it there.") from error
    finally:
        future.release()


def _same(job: object) -> object:
    return job
