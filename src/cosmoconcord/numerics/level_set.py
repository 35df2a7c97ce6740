"""The mass of a difference's density that lies below its value at zero."""

import math
from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.convolution import Difference, variant_error
from cosmoconcord.numerics.density import log_mean_exp
from cosmoconcord.numerics.sigma import sigma_from_log_p

_OFFSETS, _DRAWS_AN_OFFSET = 6000, 8
_BLUR = 0.2  # the typical noise in ln density of so few draws
_FEWEST_BEYOND = 20  # offsets below the level, for the mass there to be measured


@dataclass(frozen=True)
class Tail:
    """The mass as a σ, with the errors of the chains, their fits and the integration."""

    sigma: float
    error: float
    is_bound: bool  # zero lies beyond nearly all of the offsets that were surveyed


def tail_beyond_zero(difference: Difference, rng: np.random.Generator) -> Tail:
    heights, log_weights = difference.survey(_OFFSETS, _DRAWS_AN_OFFSET, rng)
    terms = difference.terms(np.zeros(len(difference.periods)), rng)
    lowest = np.sort(heights[0, np.isfinite(log_weights[0])])[_FEWEST_BEYOND]
    at_zero = log_mean_exp(terms)
    levels = np.maximum(at_zero, lowest)
    weights = np.exp(log_weights)
    weights /= weights.sum(axis=1, keepdims=True)
    is_below = heights <= levels[:, None]
    sigmas = _sigma((weights * is_below).sum(axis=1))
    if at_zero[0] <= lowest:
        return Tail(float(sigmas[0]), 0.0, is_bound=True)

    mass = weights[0] @ is_below[0]
    mass_noise = np.linalg.norm(weights[0] * (is_below[0] - mass))
    level_noise = np.exp(terms[:, 0] - at_zero[0]).std() / math.sqrt(len(terms))
    higher = weights[0] @ (heights[0] <= levels[0] + level_noise)
    noise = np.linalg.norm(_sigma(np.array([mass + mass_noise, higher])) - sigmas[0])
    # Near the peak, noisy heights of the offsets lift σ above zero, most of all in few parameters.
    lift = math.sqrt(_BLUR) / 2 / len(difference.periods) * np.exp(-(sigmas[0] ** 2) / (2 * _BLUR))
    return Tail(float(sigmas[0]), math.hypot(variant_error(sigmas), noise, lift), is_bound=False)


def _sigma(mass: Floats) -> Floats:
    return sigma_from_log_p(np.log(np.maximum(mass, np.finfo(float).tiny)))
