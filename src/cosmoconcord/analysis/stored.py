"""Loading a result that was saved as JSON."""

import json
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

import msgspec
import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.result import SCHEMA, Result
from cosmoconcord.numerics.arrays import frozen

_PACKAGES = ("measures", "simulation", "analysis")
_REMEDY = "Give a file saved from --json or from a result's to_dict()."


def load_result(path: str | Path) -> Result:
    """The result saved by `--json`, or by `json.dump(result.to_dict(), file)`.

    It prints, plots and reports like the original. Nothing in the file is run.
    """
    try:
        return _result(json.loads(Path(path).expanduser().read_bytes()))
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not a result that can be loaded: {error}. {_REMEDY}") from None


@cache
def result_classes() -> dict[str, type[Result]]:
    """Every kind of result, by its name in JSON."""
    for name in _PACKAGES:
        package = import_module(f"cosmoconcord.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")
    return {cls.kind: cls for cls in _descendants(Result) if "kind" in vars(cls)}


def _descendants(cls: type[Result]) -> Iterator[type[Result]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)


def _result(saved: Any) -> Result:
    if not isinstance(saved, dict) or not {"schema", "kind"} <= set(saved):
        raise ValueError('it has no "schema" and "kind"')
    if saved["schema"] != SCHEMA:
        raise ValueError(f"its schema is {saved['schema']!r}, and this version reads {SCHEMA}")
    if (cls := result_classes().get(str(saved["kind"]))) is None:
        raise ValueError(f"this version has no result of the kind {saved['kind']!r}")
    return msgspec.convert(saved, cls, dec_hook=_decoded)


def _decoded(wanted: Any, saved: Any) -> Any:
    if wanted is Result:
        return _result(saved)
    if get_origin(wanted) is np.ndarray:
        return frozen(saved)
    raise NotImplementedError(wanted)
