"""Every measure of agreement, exactly, in the linear Gaussian model.

Posterior means are linear in the data, so each null distribution is found here by carrying the
data's covariance through that map. The measures use identities between posterior covariances
instead, which makes each an independent check of the other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cosmoconcord.core.errors import InputError
from cosmoconcord.core.estimate import BITS_A_NAT, Significance
from cosmoconcord.models.linear_fit import LinearFit
from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.generalized_chi2 import GeneralizedChi2
from cosmoconcord.numerics.linalg import log_det, mahalanobis_squared, whitener
from cosmoconcord.numerics.sigma import chi2_log_sf

_NO_VARIANCE = 1e-7  # a standard deviation below this share of a posterior's is round-off
_NODES, _ZOOMS, _NEGLIGIBLE = 160, 3, 25.0  # of the quadrature over hyperparameters


@dataclass(frozen=True)
class Statistic:
    """An observed value, and its distribution when the data sets agree."""

    value: float
    null: GeneralizedChi2

    @property
    def significance(self) -> Significance:
        return Significance(float(self.null.logsf(self.value)))


@dataclass(frozen=True)
class ChiSquare:
    """A statistic that is read on the χ² distribution."""

    value: float
    dof: float

    @property
    def significance(self) -> Significance:
        if self.dof <= 0:
            return Significance.declined("the data sets constrain no direction in common.")
        return Significance(float(chi2_log_sf(self.value, self.dof)))


@dataclass(frozen=True)
class ExactSurprise:
    """D, ⟨D⟩, S and σ(D), in bits."""

    relative_entropy_bits: float
    expected_bits: float
    surprise_bits: float
    scatter_bits: float
    significance: Significance


@dataclass(frozen=True)
class ExactHyperparameters:
    """⟨α⟩ of a and of b, and ln Z with the weights minus ln Z without."""

    weights: tuple[float, float]
    log_bayes_factor: float


@dataclass(frozen=True, eq=False)
class ClosedForms:
    """The measures between data sets a and b. Equations are those of arXiv:1510.08483."""

    a: LinearFit
    b: LinearFit
    joint: LinearFit

    def surprise(self, relation: Literal["update", "independent", "correlated"]) -> ExactSurprise:
        """From a to the joint posterior ("update") or to b's, over the prediction of b from a.

        "correlated" is from a to b over realizations of both, as when their noise is shared.
        """
        if relation not in {"update", "independent", "correlated"}:
            raise InputError(f"relation is {relation!r}. Give update, independent or correlated.")
        later = self.joint if relation == "update" else self.b
        shift = self._shift(relation)
        white = whitener(self.a.cov)
        spread = ((white @ later.root) ** 2).sum() - len(white)
        fixed = float(spread + log_det(self.a.cov) - log_det(later.cov))
        expected, bits = shift.null.mean(), BITS_A_NAT / 2
        return ExactSurprise(
            (fixed + shift.value) * bits,
            (fixed + expected) * bits,
            (shift.value - expected) * bits,
            shift.null.std() * bits,
            shift.significance,
        )

    @property
    def mean_cross_cov(self) -> Floats:
        """The covariance between the two posterior means that shared noise causes."""
        return self.a.gain @ self._cross.T @ self.b.gain.T

    @property
    def parameter_shift(self) -> ChiSquare:
        """Δᵀ(Σa + Σb)⁻¹Δ, with no correction for the prior."""
        difference = self.b.mean - self.a.mean
        value = float(mahalanobis_squared(difference, self.a.cov + self.b.cov))
        return ChiSquare(value, len(difference))

    @property
    def log_t(self) -> float:
        """Verde's ln T (eq. 41), whose calibration is that of `parameter_shift`."""
        return self.parameter_shift.value / 2

    @property
    def log_r(self) -> float:
        """Eq. 37."""
        return self.joint.log_evidence - self.a.log_evidence - self.b.log_evidence

    @property
    def expected_log_r(self) -> float:
        """Eq. 38: the mutual information of the two data sets."""
        return float(_log_volume(self.b.residual_root) - _log_volume(self._predicted[1]))

    @property
    def evidence_ratio(self) -> Statistic:
        """−ln R, over data drawn from the prior. Its weights are ± half the canonical
        correlations between the two data sets."""
        n, root = len(self.a.residual), self.joint.residual_root
        basis_a, basis_b = (np.linalg.qr(part.T)[0] for part in (root[:n], root[n:]))
        rho = np.linalg.svd(basis_a.T @ basis_b, compute_uv=False)
        rho = rho[rho > _NO_VARIANCE]
        null = GeneralizedChi2(np.concatenate([rho, -rho]) / 2, offset=-self.expected_log_r)
        return Statistic(-self.log_r, null)

    @property
    def log_s(self) -> float:
        """ln of the suspiciousness."""
        return self._excess("mean_log_likelihood")

    @property
    def suspiciousness(self) -> ChiSquare:
        """d − 2 ln S on d degrees of freedom."""
        dimension = -self._excess("dimension")
        return ChiSquare(dimension - 2 * self.log_s, dimension)

    @property
    def q_dm(self) -> ChiSquare:
        """The difference of the means in units of its own covariance."""
        return self._standardized(self.b.mean - self.a.mean, self._difference_root)

    @property
    def q_udm(self) -> ChiSquare:
        """The update from a to the joint posterior, in every direction that it constrains."""
        return self._standardized(self.joint.mean - self.a.mean, self._mean_given_a("update")[1])

    @property
    def q_dmap(self) -> Statistic:
        """The rise in χ² at the posterior's peak when the data sets must share parameters.

        The mean of its `null` is the number of degrees of freedom that Raveri and Hu give it.
        """
        n, root = len(self.a.residual), self.joint.residual_root
        value, form = 0.0, np.zeros((root.shape[1], root.shape[1]))
        for sign, fit, part in (
            (1, self.joint, root),
            (-1, self.a, root[:n]),
            (-1, self.b, root[n:]),
        ):
            misfit = whitener(fit.noise) @ (part - fit.design @ fit.gain @ part)
            value, form = value + sign * float(fit.chi2(fit.mean)), form + sign * misfit.T @ misfit
        weights = np.linalg.eigvalsh(form)
        return Statistic(value, GeneralizedChi2(weights[np.abs(weights) > _NO_VARIANCE]))

    @property
    def best_fit_percentile(self) -> Statistic:
        """The squared distance of the joint best fit from a's, calibrated by eq. 45."""
        return self._shift("update")

    @property
    def raw_percentile(self) -> float:
        """The share of a's posterior that is less probable than the joint best fit."""
        return float(np.exp(chi2_log_sf(self.best_fit_percentile.value, len(self.a.mean))))

    def hyperparameters(self) -> ExactHyperparameters:
        """Hobson's weights for independent noises, by quadrature over the two ln α."""
        fits = (self.a, self.b)
        axes: list[Floats] = [np.linspace(-40, np.log(len(f.residual) + 60), _NODES) for f in fits]
        for _ in range(_ZOOMS):
            log_z = np.array([_weighted_log_evidence(*fits, u, axes[1]) for u in axes[0]])
            grid, matters = axes, log_z > log_z.max() - _NEGLIGIBLE
            axes = [_zoom(u, matters.any(axis=1 - i)) for i, u in enumerate(grid)]
        mass = np.exp(log_z - log_z.max())
        total = mass.sum() * np.diff(grid[0])[0] * np.diff(grid[1])[0]
        a, b = (mass.sum(axis=1 - i) @ np.exp(u) / mass.sum() for i, u in enumerate(grid))
        log_factor = log_z.max() + np.log(total) - self.joint.log_evidence
        return ExactHyperparameters((float(a), float(b)), float(log_factor))

    def _excess(self, quantity: str) -> float:
        a, b, joint = (float(getattr(fit, quantity)) for fit in (self.a, self.b, self.joint))
        return joint - a - b

    @property
    def _cross(self) -> Floats:
        n = len(self.a.residual)
        return self.joint.noise[n:, :n]

    @cached_property
    def _predicted(self) -> tuple[Floats, Floats]:
        return self.a.predict(self.b.design, self.b.noise, self._cross)

    @property
    def _difference_root(self) -> Floats:
        return np.hstack([-self.a.gain, self.b.gain]) @ self.joint.residual_root

    def _mean_given_a(self, relation: str) -> tuple[Floats, Floats]:
        """The mean of the later posterior's shift from a's, and a root of its covariance."""
        if relation == "correlated":
            return np.zeros(len(self.a.mean)), self._difference_root
        mean, root = self._predicted
        if relation == "update":
            return np.zeros(len(self.a.mean)), self.joint.gain[:, len(self.a.residual) :] @ root
        return self.b.gain @ mean - self.a.gain @ self.a.residual, self.b.gain @ root

    def _shift(self, relation: str) -> Statistic:
        """ΔᵀΣa⁻¹Δ."""
        white, later = whitener(self.a.cov), self.joint if relation == "update" else self.b
        mean, root = self._mean_given_a(relation)
        axes, spread, _ = np.linalg.svd(white @ root, full_matrices=False)
        centre, varies = axes.T @ white @ mean, spread > _NO_VARIANCE
        null = GeneralizedChi2(
            spread[varies] ** 2,
            (centre[varies] / spread[varies]) ** 2,
            float((centre[~varies] ** 2).sum()),
        )
        return Statistic(float(((white @ (later.mean - self.a.mean)) ** 2).sum()), null)

    def _standardized(self, difference: Floats, root: Floats) -> ChiSquare:
        white = whitener(self.a.cov)
        axes, spread, _ = np.linalg.svd(white @ root, full_matrices=False)
        varies = spread > _NO_VARIANCE
        pulls = (axes.T @ white @ difference)[varies] / spread[varies]
        return ChiSquare(float(pulls @ pulls), len(pulls))


def _log_volume(root: Floats) -> float:
    """½ ln det of root rootᵀ."""
    return float(np.log(np.abs(np.diag(np.linalg.qr(root.T, mode="r")))).sum())


def _weighted_log_evidence(a: LinearFit, b: LinearFit, log_a: float, log_b: Floats) -> Floats:
    """ln of the evidence with the noises divided by α, times the prior density of both ln α."""
    log_z, blocks = np.zeros(len(log_b)), []
    for fit, log_alpha in ((a, np.full_like(log_b, log_a)), (b, log_b)):
        log_z += fit.log_normalization + (len(fit.residual) / 2 + 1) * log_alpha - np.exp(log_alpha)
        blocks.append(np.exp(log_alpha / 2)[:, None, None] * fit.compressed)
    d = len(a.prior.mean)
    blocks.append(np.broadcast_to(np.eye(d, d + 1), (len(log_b), d, d + 1)))
    diagonal = np.abs(np.einsum("rii->ri", np.linalg.qr(np.hstack(blocks), mode="r")))
    return np.asarray(log_z - np.log(diagonal[:, :d]).sum(axis=1) - diagonal[:, d] ** 2 / 2)


def _zoom(nodes: Floats, matters: Bools) -> Floats:
    step = nodes[1] - nodes[0]
    return np.linspace(nodes[matters][0] - step, nodes[matters][-1] + step, len(nodes))
