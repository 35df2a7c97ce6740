"""The solution of one linear Gaussian problem, from which the model's answers are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.numerics.arrays import Floats
from cosmoconcord.numerics.linalg import log_det, whitener


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Data whose departure from the prediction at the prior's mean is `residual` (n,).

    The sums run in parameters whitened by the prior and data whitened by the noise, so they keep
    their digits under any units and any width of prior.
    """

    design: Floats  # (n, d)
    noise: Floats  # (n, n)
    residual: Floats
    prior: Gaussian

    @cached_property
    def prior_root(self) -> Floats:
        return np.linalg.cholesky(self.prior.cov)

    @cached_property
    def white_design(self) -> Floats:
        return self._whitener @ self.design @ self.prior_root

    @cached_property
    def white_residual(self) -> Floats:
        return self._whitener @ self.residual

    @cached_property
    def compressed(self) -> Floats:
        """At most d + 1 rows [design, residual] with the same χ² as all the whitened data."""
        rows = np.column_stack([self.white_design, self.white_residual])
        return np.asarray(np.linalg.qr(rows, mode="r"))

    @cached_property
    def root(self) -> Floats:
        """(d, d): the posterior covariance is root rootᵀ."""
        return self.prior_root @ np.linalg.inv(self._qr[1])

    @cached_property
    def gain(self) -> Floats:
        """(d, n): the change in the posterior mean for a change in the data."""
        return self.root @ self._data_basis.T @ self._whitener

    @property
    def mean(self) -> Floats:
        return self.prior.mean + self.gain @ self.residual

    @property
    def cov(self) -> Floats:
        return self.root @ self.root.T

    @cached_property
    def log_normalization(self) -> float:
        """ln L at χ² = 0."""
        return float(-(len(self.noise) * np.log(2 * np.pi) + log_det(self.noise)) / 2)

    def chi2(self, theta: Floats) -> Floats:
        """χ² at parameters (..., d), at a cost for each point that does not grow with the data."""
        at_mean = self._misfit
        step = np.linalg.solve(self.root, (theta - self.mean).T).T
        curvature = self._data_basis.T @ self._data_basis
        slope = step @ curvature - 2 * at_mean @ self._data_basis
        return np.asarray(at_mean @ at_mean + (slope * step).sum(axis=-1))

    def log_likelihood(self, theta: Floats) -> Floats:
        return self.log_normalization - self.chi2(theta) / 2

    def predict(self, design: Floats, noise: Floats, cross: Floats) -> tuple[Floats, Floats]:
        """The mean of other data's residual, given these, and a root of its covariance.

        `cross` (other, n) is the covariance between their noise and this one.
        """
        regression = cross @ self._whitener.T @ self._whitener
        response = design - regression @ self.design
        mean = regression @ self.residual + response @ self.gain @ self.residual
        own_noise = np.linalg.cholesky(noise - regression @ cross.T)
        return mean, np.hstack([response @ self.root, own_noise])

    @cached_property
    def residual_root(self) -> Floats:
        """(n, d + n): a root of the covariance of `residual` over the prior and the noise."""
        return np.hstack([self.design @ self.prior_root, np.linalg.cholesky(self.noise)])

    @property
    def log_evidence(self) -> float:
        return self.mean_log_likelihood - self.information

    @property
    def effective_parameters(self) -> float:
        """The sum over directions of the share of the posterior's precision that the data give."""
        return float((self._data_basis**2).sum())

    @property
    def mean_log_likelihood(self) -> float:
        return float(self.log_likelihood(self.mean)) - self.effective_parameters / 2

    @property
    def information(self) -> float:
        """D_KL of the posterior from the prior, in nats."""
        shift = self._qr[0][len(self.noise) :] @ self._data_basis.T @ self.white_residual
        compression = np.log(np.abs(np.diag(self._qr[1]))).sum()
        return float(compression + (shift @ shift - self.effective_parameters) / 2)

    @property
    def dimension(self) -> float:
        """Twice the posterior variance of ln L."""
        pull = self._misfit @ self._data_basis
        return float(((self._data_basis.T @ self._data_basis) ** 2).sum() + 2 * pull @ pull)

    @cached_property
    def _whitener(self) -> Floats:
        return whitener(self.noise)

    @cached_property
    def _qr(self) -> tuple[Floats, Floats]:
        return np.linalg.qr(np.vstack([self.white_design, np.eye(len(self.prior.mean))]))

    @property
    def _data_basis(self) -> Floats:
        return self._qr[0][: len(self.noise)]

    @property
    def _misfit(self) -> Floats:
        return self.white_residual - self._data_basis @ (self.white_residual @ self._data_basis)
