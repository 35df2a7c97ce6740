"""A problem whose models are replaced by their tangents at one point."""

from dataclasses import replace
from functools import partial

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.simulation import model_calls
from cosmoconcord.simulation.curvature import inward, stencil
from cosmoconcord.simulation.modes import difference_steps, find_modes
from cosmoconcord.simulation.problem import Problem
from cosmoconcord.simulation.term import Term


def linearized(problem: Problem, x: Floats) -> Problem:
    """`problem` is over the prior's support, and x (d,) is its best fit."""
    space, point = problem.space, x[None]
    hessian = find_modes(problem, point, problem.observed).hessian
    steps = inward(space, point, difference_steps(hessian))
    theta = stencil(space, point, steps, np.eye(space.size + 1, space.size, -1))
    terms: list[Term] = []
    for term in problem.terms:
        values = model_calls.predict(term.dataset, theta[:, term.columns], term.names)
        slopes = ((values[1:] - values[0]) / (steps * space.scale).T)[term.columns]
        tangent = partial(_tangent, theta[0, term.columns], values[0], slopes)
        terms.append(
            replace(
                term, dataset=replace(term.dataset, predict=tangent), given=term.given and terms[0]
            )
        )
    return replace(problem, terms=tuple(terms))


def _tangent(origin: Floats, value: Floats, slopes: Floats, theta: Floats) -> Floats:
    return np.asarray(value + (theta - origin) @ slopes)
