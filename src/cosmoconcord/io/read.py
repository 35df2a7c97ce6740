"""Reading a posterior from whatever names it."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.io.assemble import assemble
from cosmoconcord.io.draft import BurnIn, Options, checked_options
from cosmoconcord.io.locate import locate
from cosmoconcord.io.summary import parse_inline, read_margestats


def read_chain(
    path: str | os.PathLike[str],
    *,
    burn_in: BurnIn = "auto",
    names: Iterable[str] | None = None,
    weight_column: str | None = None,
    format: str | None = None,
) -> Chain:
    """Read a run from its root, its folder or any of its files, in common names and units.

    Parameters
    ----------
    burn_in : "auto" cuts from each Markov chain the start that is not stationary; a number is the
        fraction of each chain's rows to cut. Nothing is cut from nested runs, nor from runs that
        say that their burn-in is gone.
    names : one for each column of parameters, where the files have none
    weight_column : the column of a plain table that holds the weights
    format : "getdist", "cobaya", "cosmosis", "montepython", "polychord", "multinest",
        "ultranest", "emcee", "bilby", "arviz" or "table"; by default it is recognized

    `chain.run` lists the files read, the rows cut and what was assumed.
    """
    posterior = _read(path, format, checked_options(burn_in, names, weight_column))
    if not isinstance(posterior, Chain):
        raise InputError(f"{path} is a summary without samples. Read it with `read_posterior`.")
    return posterior


def read_posterior(
    source: object,
    *,
    burn_in: BurnIn = "auto",
    names: Iterable[str] | None = None,
    weight_column: str | None = None,
    format: str | None = None,
) -> Posterior:
    """A chain or a Gaussian from a path, a summary file, `"H0=73.04+-1.04"` or a sampler's object.

    The options are those of `read_chain`.
    """
    if isinstance(source, Chain | Gaussian):
        return source
    if not isinstance(source, str | os.PathLike):
        from cosmoconcord.io.objects import as_chain

        return as_chain(source, burn_in=burn_in, names=names, weight_column=weight_column)
    options = checked_options(burn_in, names, weight_column)
    if isinstance(source, str) and _is_inline(source):
        return parse_inline(source)
    return _read(source, format, options)


def _is_inline(text: str) -> bool:
    """Paths may hold "=" too, as in chains/w=-1/run."""
    if "=" not in text:
        return False
    return not glob.glob(f"{glob.escape(text)}*")  # noqa: PTH207


def _read(source: str | os.PathLike[str], format: str | None, options: Options) -> Posterior:
    if source == "":
        raise InputError("The path is empty. Give a run's root, folder or file.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (pathlib raises for unknown users)
    with _reporting(path):
        format, where = locate(path, format)
        if format == "margestats":
            return read_margestats(where)
        if format == "yaml":
            from cosmoconcord.io.yaml_summary import read_yaml_summary

            return read_yaml_summary(where)
        reader = import_module(f"cosmoconcord.io.formats.{format}")
        return assemble(reader.read(where, options), options.burn_in)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """Damaged numbers are reported by their place, not by NumPy's warnings."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MemoryError:
        raise InputError(f"{path} does not fit in the memory available. Thin the chain.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
