"""Control variates: the part of a statistic that is quadratic in the data has a known mean."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmoconcord.core.estimate import Estimate
from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.numerics.mixture import quadratic_features
from cosmoconcord.simulation.bank import Bank
from cosmoconcord.simulation.null import mock_mean
from cosmoconcord.simulation.sampler import jackknife_error

_MOST_AXES = 10
_MOCKS_A_FEATURE = 30
_MOST_FITTED = 20_000
_MOCKS_A_PASS = 1 << 15


@dataclass(frozen=True, eq=False)
class Controls:
    """The data along the axes in which the model's predictions vary most."""

    centre: Floats
    axes: Floats  # (k, axes); none unless the noise is Gaussian
    expected: Floats  # means of the quadratic features, in jackknife rows

    @classmethod
    def of(cls, bank: Bank, rng: np.random.Generator) -> Self:
        term, base = bank.table.term, bank.base
        if not term.is_gaussian or term.dataset.simulate is not None:
            return cls(np.zeros(term.size), np.empty((term.size, 0)), np.ones((2, 1)))
        some = bank.table.predictions(bank.truths(0, 256, rng))
        centre = some.mean(axis=0)
        _, spread, axes = np.linalg.svd((some - centre) / math.sqrt(len(some)), full_matrices=False)
        n_axes = min(base.x.shape[1] + 1, _MOST_AXES)
        axes = axes[:n_axes].T / np.hypot(spread[:n_axes], 1)
        signal = (bank.table.predictions(np.arange(len(base.x))) - centre) @ axes
        expected = base.jackknife[0] @ quadratic_features(signal.T).T
        expected[:, 1 + axes.shape[1] :] += (axes.T @ axes)[np.triu_indices(axes.shape[1])]
        return cls(centre, axes, expected)

    def __call__(self, data: Floats) -> Floats:
        return np.asarray((data - self.centre) @ self.axes)

    def mean(self, values: Floats, projected: Floats, groups: Ints) -> Estimate:
        """The mean of a statistic over mocks, given each mock's projected data."""
        plain = mock_mean(values, groups)
        if len(values) < _MOCKS_A_FEATURE * self.expected.shape[1]:
            return plain
        features = quadratic_features(projected[:_MOST_FITTED].T)
        slopes = np.linalg.lstsq(features.T, values[:_MOST_FITTED], rcond=None)[0]
        parts = np.split(projected, range(_MOCKS_A_PASS, len(values), _MOCKS_A_PASS))
        fitted = np.concatenate([slopes @ quadratic_features(part.T) for part in parts])
        rest, known = mock_mean(values - fitted, groups), self.expected @ slopes
        return Estimate(known[0] + rest.value, math.hypot(rest.error or 0, jackknife_error(known)))
