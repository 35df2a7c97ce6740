"""Renaming parameters, and adding those that follow from others."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.posterior import Posterior
from cosmoconcord.core.validation import check_known
from cosmoconcord.io.identities import Rule, roots_of, rules_from
from cosmoconcord.io.names import COSMOLOGICAL
from cosmoconcord.numerics.arrays import Floats

AnyPosterior = TypeVar("AnyPosterior", bound=Posterior)
Edges = dict[str, tuple[float, float]]

_MNU_OVER_OMNUH2 = 93.14  # eV; codes differ by 0.1%, which is 1e-6 in Ωm h² for 0.06 eV
_OTHER_MATTER = ("sterile", "ncdm", "dcdm", "idm", "axion")


def rename(posterior: AnyPosterior, mapping: Mapping[str, str]) -> AnyPosterior:
    """A copy whose parameters have new names, {old: new}. Values and units do not change."""
    run = posterior.run
    new = {o if o in posterior.names else run.spellings.get(o, o): n for o, n in mapping.items()}
    check_known(new, posterior.names, "the renaming", posterior.label)

    def names(old: Iterable[str]) -> tuple[str, ...]:
        return tuple(new.get(name, name) for name in old)

    def keyed(old: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(names(old), old.values(), strict=True))

    fit = run.best_fit and replace(run.best_fit, parameters=keyed(run.best_fit.parameters))
    spellings = dict(zip(run.spellings, names(run.spellings.values()), strict=True)) | new
    fixed = {name: value for name, value in run.fixed.items() if name not in new.values()}
    latex = {name: text for name, text in run.latex.items() if name not in new}
    changes: dict[str, Any] = {
        "names": names(posterior.names),
        "bounds": keyed(posterior.bounds),
        "derived": names(posterior.derived),
        "run": replace(run, spellings=spellings, latex=latex, fixed=fixed, best_fit=fit),
    }
    if isinstance(posterior, Chain):
        prior = replace(posterior.prior, parameters=keyed(posterior.prior.parameters))
        changes |= {"periodic": names(posterior.periodic), "prior": prior}
    elif isinstance(posterior, Gaussian):
        changes["marginal_only"] = names(posterior.marginal_only)
    return replace(posterior, **changes)


def derive(chain: Chain, /, **definitions: Callable[..., ArrayLike]) -> Chain:
    """A copy with new derived parameters, each a function of the columns that its arguments name.

        derive(chain, Sigma8=lambda sigma8, omegam: sigma8 * (omegam / 0.3) ** 0.58)

    A function of one argument that names no column gets the chain: `lambda c: c["a--b"] ** 2`.
    """
    if not isinstance(chain, Chain):
        raise InputError("Parameters can be derived only from samples. Give a chain.")
    for name, function in definitions.items():
        signature = inspect.signature(function).parameters.values()
        arguments = [p.name for p in signature if p.default is p.empty]
        source = with_derived(chain, arguments)
        takes_chain = len(arguments) == 1 and not {*source.names, *source.run.spellings} & {
            *arguments
        }
        column = function(chain) if takes_chain else function(*(source[a] for a in arguments))
        if np.shape(column) != (len(chain),):
            raise InputError(
                f"{chain.label}: the definition of {name} gave shape {np.shape(column)}. "
                f"Return one value for each of the {len(chain)} rows."
            )
        chain = _appended(chain, {name: np.asarray(column, dtype=float)}, {})
    return chain


def derivable(posterior: Posterior) -> tuple[str, ...]:
    """The common parameters that `with_derived` adds by default.

    A summary gains none: a non-linear function of a Gaussian is not Gaussian.
    """
    if not isinstance(posterior, Chain):
        return ()
    fixed = posterior.run.fixed
    rules = rules_from([*posterior.names, *_neutrino_density(posterior.names, fixed)])
    return tuple(name for name in COSMOLOGICAL if name in rules and name not in fixed)


def with_derived(posterior: AnyPosterior, wanted: Iterable[str] | None = None) -> AnyPosterior:
    """The posterior with those of the wanted parameters that follow exactly from its columns.

    By default these are the `derivable` ones, which use no fixed value but the neutrino density:
    with Ωb held fixed, Ωb h² would pass for a measurement. A parameter that is asked for by name
    may use any fixed value.
    """
    if not isinstance(posterior, Chain):
        return posterior
    columns = {name: posterior[name] for name in posterior.names}
    fixed, free = posterior.run.fixed, derivable(posterior)
    names = free if wanted is None else tuple(wanted)
    new, edges = following(columns, posterior.bounds, fixed, [n for n in names if n in free])
    rest = [name for name in names if name not in free and name not in fixed]
    constants = {name: value for name, value in fixed.items() if name not in columns}
    new |= following(columns | constants, {}, fixed, rest)[0]
    result: Any = _appended(posterior, new, edges) if new else posterior
    return result  # type: ignore[no-any-return]


def inputs_of(posterior: Posterior, name: str) -> tuple[str, ...]:
    """The other columns from which `name` follows exactly, sampled ones if they suffice; or ()."""
    fixed = posterior.run.fixed
    constants = [*fixed, *_neutrino_density(posterior.names, fixed)]
    for columns in (posterior.sampled, posterior.names):
        rules = rules_from([n for n in (*columns, *constants) if n != name])
        if name in rules:
            return tuple(root for root in roots_of(name, rules) if root in columns)
    return ()


def following(
    columns: Mapping[str, Any],
    bounds: Mapping[str, tuple[float, float]],
    fixed: Mapping[str, float],
    wanted: Iterable[str],
) -> tuple[dict[str, Floats], Edges]:
    """The wanted columns that follow and are finite, and the bounds that they inherit."""
    values = _neutrino_density(columns, fixed) | dict(columns)
    rules = rules_from(values)
    new = {name: _value_of(name, values, rules) for name in wanted if name in rules}
    new = {name: v for name, v in new.items() if np.ndim(v) and np.isfinite(v).all()}
    edges: Edges = {}
    for name in new:
        first, *others = rules[name].inputs
        if not others and first in bounds:  # these rules all rise
            low, high = rules[name].apply({first: bounds[first]})
            edges[name] = (-math.inf if math.isnan(low) else low, high)
    return new, edges


def _value_of(name: str, values: Mapping[str, Any], rules: Mapping[str, Rule]) -> Any:
    if name in values:
        return values[name]
    return rules[name].apply({part: _value_of(part, values, rules) for part in rules[name].inputs})


def _neutrino_density(varied: Iterable[str], fixed: Mapping[str, float]) -> dict[str, Any]:
    """Ων h², where it is constant and the only matter besides baryons and cold dark matter."""
    varied = set(varied)
    species = varied | {name for name, value in fixed.items() if value and "ncdm" not in name}
    if varied & {"mnu", "omnuh2"} or any(word in n for n in species for word in _OTHER_MATTER):
        return {}
    if "omnuh2" in fixed:
        return {"omnuh2": fixed["omnuh2"]}
    return {"omnuh2": fixed["mnu"] / _MNU_OVER_OMNUH2} if "mnu" in fixed else {}


def _appended(chain: Chain, columns: Mapping[str, Floats], bounds: Edges) -> Chain:
    samples = np.vstack([chain.samples.T, *columns.values()]).T
    samples.flags.writeable = False
    return replace(
        chain,
        samples=samples,
        names=(*chain.names, *columns),
        derived=(*chain.derived, *columns),
        bounds={**chain.bounds, **bounds},
    )
