"""The exact relations between common parameters."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """One parameter as a function of others."""

    output: str
    inputs: tuple[str, ...]
    function: Callable[..., Any]

    def apply(self, values: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):
            return self.function(*(np.asarray(values[name]) for name in self.inputs))


def _product(whole: str, part: str, by: str, unit: float, power: float) -> Iterator[Rule]:
    """whole = part · (by / unit)^power, solved for each of the three."""
    yield Rule(whole, (part, by), lambda p, b: p * (b / unit) ** power)
    yield Rule(part, (whole, by), lambda w, b: w / (b / unit) ** power)
    yield Rule(by, (whole, part), lambda w, p: unit * (w / p) ** (1 / power))


RULES = (
    *_product("S8", "sigma8", "omegam", 0.3, 0.5),
    *_product("ombh2", "omegab", "H0", 100, 2),
    *_product("omch2", "omegac", "H0", 100, 2),
    *_product("omegamh2", "omegam", "H0", 100, 2),
    *_product("hrdrag", "rdrag", "H0", 100, 1),
    Rule("S8", ("s8omegamp5",), lambda s: s / math.sqrt(0.3)),
    Rule("logA", ("As",), lambda amplitude: np.log(1e10 * amplitude)),
    Rule("As", ("logA",), lambda log_a: 1e-10 * np.exp(log_a)),
    Rule("omegamh2", ("ombh2", "omch2", "omnuh2"), lambda b, c, nu: b + c + nu),
    Rule("omch2", ("omegamh2", "ombh2", "omnuh2"), lambda m, b, nu: m - b - nu),
)


def rules_from(known: Collection[str]) -> dict[str, Rule]:
    """Everything else that follows from these names, with each rule after those that it needs."""
    found: dict[str, Rule] = {}
    have = set(known)
    while ready := [r for r in RULES if r.output not in have and have.issuperset(r.inputs)]:
        found |= {rule.output: rule for rule in reversed(ready)}
        have |= set(found)
    return found


def roots_of(name: str, rules: Mapping[str, Rule]) -> tuple[str, ...]:
    """The known names from which these rules give `name`."""
    if name not in rules:
        return (name,)
    return tuple(dict.fromkeys(r for part in rules[name].inputs for r in roots_of(part, rules)))
