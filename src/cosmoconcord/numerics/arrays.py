"""Array types and seeds."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = "int | np.random.Generator"

DEFAULT_SEED = 0


def frozen(values: ArrayLike, dtype: type = float) -> NDArray[Any]:
    """A read-only array. One that already is gets shared, so large tables are not copied."""
    if isinstance(values, np.ndarray) and not values.flags.writeable:
        array: NDArray[Any] = np.asarray(values, dtype=dtype)
    else:
        array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array
