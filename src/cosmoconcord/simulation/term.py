"""One data set's factor in a likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Floats, Ints
from cosmoconcord.simulation import model_calls
from cosmoconcord.simulation.dataset import Dataset

EVERY_POINT = slice(None)


@dataclass(frozen=True, eq=False)
class Term:
    """A data set tied to the columns of a parameter space.

    With Gaussian noise, data and predictions are whitened, so χ² is their squared distance. A term
    whose noise is correlated with that of `given` is the likelihood conditional on those data.
    """

    dataset: Dataset
    columns: list[int]
    names: tuple[str, ...]
    whitener: Floats | None  # lower triangular; None where the user gives the likelihood
    given: "Term | None" = None
    gain: Floats | None = None  # what the whitened values of `given` add to this term's

    @property
    def is_gaussian(self) -> bool:
        return self.whitener is not None

    @property
    def size(self) -> int:
        return len(self.dataset.data)

    @property
    def log_norm(self) -> float:
        """ln L where χ² = 0."""
        if self.whitener is None:
            return 0.0
        return float(np.log(np.diag(self.whitener)).sum()) - self.size * math.log(2 * math.pi) / 2

    def predict(self, theta: Floats) -> Floats:
        """Predictions (n, k) at rows (n, d) of the whole space."""
        values = model_calls.predict(self.dataset, theta[:, self.columns], self.names)
        return self.whiten(values, None if self.given is None else self.given.predict(theta))

    def whiten(self, values: Floats, given: Floats | None = None) -> Floats:
        white = values if self.whitener is None else values @ self.whitener.T
        return white if self.gain is None or given is None else white + given @ self.gain.T

    def unwhiten(self, white: Floats, given: Floats | None = None) -> Floats:
        from scipy.linalg import solve_triangular

        if self.gain is not None and given is not None:
            white = white - given @ self.gain.T
        if self.whitener is None:
            return white
        return np.asarray(solve_triangular(self.whitener, white.T, lower=True).T)

    def simulate(self, predictions: Floats, theta: Floats, rng: np.random.Generator) -> Floats:
        """Mock data (n, k) around rows of predictions."""
        if self.is_gaussian and self.dataset.simulate is None:
            return predictions + rng.normal(size=predictions.shape)
        means, points = self.unwhiten(predictions), theta[:, self.columns]
        return self.whiten(model_calls.simulate(self.dataset, means, points, self.names, rng))

    def log_likelihood(self, data: Floats, predictions: Floats, theta: Floats) -> Floats:
        """ln L (n,) of rows of data, each at its own row of predictions and parameters."""
        if self.is_gaussian:
            residuals = predictions - data
            return np.asarray(self.log_norm - 0.5 * np.einsum("ij,ij->i", residuals, residuals))
        rows = np.broadcast_to(data, (len(theta), self.size))
        points = theta[:, self.columns]
        return model_calls.log_likelihood(self.dataset, rows, predictions, points, self.names)


@dataclass(frozen=True, eq=False)
class Table:
    """A term's ln L, plus an offset for each point, for any mocks at fixed points.

    With Gaussian noise this is one matrix product, and no model is called.
    """

    term: Term
    theta: Floats
    offsets: Floats
    centre: Floats
    factors: Floats  # Gaussian: centred predictions and two rows for the squares, (k + 2, points)

    @classmethod
    def of(cls, term: Term, theta: Floats, predictions: Floats, offsets: Floats) -> "Table":
        centre = np.median(predictions[:256], axis=0)
        if not term.is_gaussian:
            return cls(term, theta, offsets, centre, np.array(predictions.T))
        centred = (predictions - centre).T
        constant = offsets + term.log_norm - 0.5 * np.einsum("ij,ij->j", centred, centred)
        factors = np.ascontiguousarray(np.vstack([centred, constant, np.ones(len(theta))]))
        return cls(term, theta, offsets, centre, factors)

    def predictions(self, points: Ints) -> Floats:
        rows = self.factors[:, points].T
        return np.asarray(rows[:, :-2] + self.centre if self.term.is_gaussian else rows)

    def __call__(self, data: Floats, points: slice = EVERY_POINT) -> Floats:
        """(mocks, points) for data (mocks, k)."""
        factors, theta = self.factors[:, points], self.theta[points]
        if not self.term.is_gaussian:
            rows = [self.term.log_likelihood(row, factors.T, theta) for row in data]
            return np.asarray(rows + self.offsets[points])
        left = np.ones((len(data), len(self.factors)))
        left[:, :-2] = centred = data - self.centre
        left[:, -1] = -0.5 * np.einsum("ij,ij->i", centred, centred)
        return np.asarray(left @ factors)
