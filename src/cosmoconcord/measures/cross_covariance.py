"""The covariance between the means of two correlated runs."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.validation import check_known, numbers
from cosmoconcord.io.names import common_name
from cosmoconcord.measures.pair import Pair
from cosmoconcord.numerics.arrays import Floats


def aligned_cross_covariance(
    cross_cov: ArrayLike | PathLike[str] | None,
    pair: Pair,
    relation: str | None,
    *,
    explicit_order: bool,
) -> Floats | None:
    """The matrix in the order of `pair.names`.

    A file's header gives its order. Without one the order is that of `params`, or of the
    posteriors' own columns if no `params` were given.
    """
    if cross_cov is None:
        return None
    if relation == "update" or pair.prior is not None:
        raise InputError(
            "A cross-covariance is for separate runs under a wide prior. Leave out either it, or "
            "the prior and the relation 'update' (an update's correlation is already known)."
        )
    source, header = "cross_cov", None
    if isinstance(cross_cov, str | PathLike):
        from cosmoconcord.io.matrix import read_matrix

        source = str(cross_cov)
        header, matrix = read_matrix(Path(cross_cov))
    else:
        matrix = np.atleast_2d(numbers(cross_cov, "the cross-covariance", source))
    rows, columns = pair.a.source.names, pair.b.source.names
    if header is not None:
        rows = columns = tuple(n if n in pair.names else common_name(n) or n for n in header)
        check_known(pair.names, rows, "the comparison", source)
    elif matrix.shape == (len(pair.names),) * 2 and (explicit_order or len(pair.names) == 1):
        rows = columns = pair.names
    elif rows != columns:
        raise InputError(
            f"{source}: the order of its rows is unclear, as the runs have different columns. "
            f"List the parameters in its order (--params {','.join(pair.names)})."
        )
    if matrix.shape != (len(rows), len(columns)) or not np.isfinite(matrix).all():
        raise InputError(
            f"{source}: expected {len(rows)} × {len(columns)} finite numbers for {listing(rows)}, "
            f"but found shape {matrix.shape}. Give one row and column for each parameter."
        )
    return matrix[np.ix_(*([order.index(n) for n in pair.names] for order in (rows, columns)))]
