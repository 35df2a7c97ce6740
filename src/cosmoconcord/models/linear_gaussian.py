"""Data sets that depend linearly on the parameters, with Gaussian noise and a Gaussian prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.errors import InputError, listing
from cosmoconcord.core.estimate import Estimate
from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.core.prior import ParameterPrior, Prior
from cosmoconcord.core.run import BestFit, Run
from cosmoconcord.core.validation import numbers
from cosmoconcord.models.closed_forms import ClosedForms
from cosmoconcord.models.linear_fit import LinearFit
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Ints, Seed, frozen
from cosmoconcord.numerics.linalg import correlation, log_det, mahalanobis_squared

Data: TypeAlias = Mapping[str, ArrayLike]

_LABEL = "LinearGaussianModel"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LinearGaussianModel:
    """data = offset + design θ + noise, for any number of named data sets (Seehars et al. 2016,
    arXiv:1510.08483, Appendix A). Everything about it is known exactly.

    Methods take `data`, a mapping {data set: vector}, and then the names of the data sets to use;
    with no names they use all in `data`.

    Parameters
    ----------
    designs : {data set: (data, parameters) derivatives of its prediction}
    covs : {data set: (data, data) noise covariance, or (data,) variances}
    prior : its names are those of the designs' columns
    offsets : {data set: (data,) prediction at θ = 0}; zero by default
    cross_covs : {(data set, data set): covariance between their noises}; zero by default

    >>> wide = Gaussian(70, 100**2, names=["H0"])
    >>> model = LinearGaussianModel({"a": [[1]], "b": [[1]]}, {"a": [1], "b": [1]}, prior=wide)
    >>> model.posterior({"a": [68], "b": [72]})
    Gaussian(H0 = 70 ± 0.707)
    """

    prior: Gaussian
    design: Floats  # of all data sets, stacked
    noise: Floats
    offset: Floats
    rows: Mapping[str, Ints]  # where each data set stands in the stack

    def __init__(
        self,
        designs: Data,
        covs: Data,
        *,
        prior: Gaussian,
        offsets: Data | None = None,
        cross_covs: Mapping[tuple[str, str], ArrayLike] | None = None,
    ) -> None:
        if not isinstance(prior, Gaussian):
            raise InputError(f"{_LABEL}: give the prior as Gaussian(mean, cov, names=...).")
        if not all(isinstance(m, Mapping) and m for m in (designs, covs)) or {*designs} != {*covs}:
            raise InputError(f"{_LABEL}: give designs and covs as dicts with the same data sets.")
        d = len(prior.names)
        blocks = [_array(m, (-1, d), f"the design of {name}") for name, m in designs.items()]
        edges = np.cumsum([0, *map(len, blocks)])
        rows = {name: np.arange(edges[i], edges[i + 1]) for i, name in enumerate(designs)}
        self.__dict__.update(prior=prior, design=frozen(np.vstack(blocks)), rows=rows)
        offset = np.zeros(edges[-1])
        if offsets:
            offset[self._index(list(offsets))] = self._stack(offsets, list(offsets), "offset")
        noise = self._checked_noise(covs, cross_covs or {})
        self.__dict__.update(offset=frozen(offset), noise=frozen(noise))

    def __repr__(self) -> str:
        return f"{_LABEL}(data sets {listing(self.rows)}; parameters {listing(self.prior.names)})"

    def mock(
        self, rng: Seed = DEFAULT_SEED, *, truth: ArrayLike | Data | None = None
    ) -> dict[str, Floats]:
        """One realization of every data set, at parameters drawn from the prior or at `truth`.

        For data sets in tension, give each its own: truth={data set: parameters}.
        """
        generator, d = np.random.default_rng(rng), len(self.prior.names)
        drawn = self.prior.mean + np.linalg.cholesky(self.prior.cov) @ generator.normal(size=d)
        noisy = self.offset + np.linalg.cholesky(self.noise) @ generator.normal(
            size=len(self.noise)
        )
        if not isinstance(truth, Mapping):
            truth = dict.fromkeys(self.rows, drawn if truth is None else truth)
        rows = {name: self._index([name]) for name in truth}
        return {
            name: noisy[index] + self.design[index] @ _array(truth[name], (d,), "the truth")
            for name, index in rows.items()
        }

    def fit(self, data: Data, *sets: str) -> LinearFit:
        """The solution, with `information`, `dimension`, `effective_parameters` and more."""
        used = sets or list(data)
        index = self._index(used)
        design = self.design[index]
        residual = self._stack(data, used, "data") - self.offset[index] - design @ self.prior.mean
        return LinearFit(design, self.noise[np.ix_(index, index)], residual, self.prior)

    def posterior(self, data: Data, *sets: str) -> Gaussian:
        """Eqs. 30 and 31. The covariance, a forecast, does not depend on the data's values."""
        fit, used = self.fit(data, *sets), sets or tuple(data)
        run = Run(
            format="summary",
            sampling="independent",
            likelihoods=used,
            log_evidence=Estimate(fit.log_evidence),
            best_fit=self._best_fit(fit),
        )
        return Gaussian(fit.mean, fit.cov, names=self.prior.names, label=_label(used), run=run)

    def log_evidence(self, data: Data, *sets: str) -> float:
        """Eq. 32."""
        return self.fit(data, *sets).log_evidence

    def predictive(self, name: str, given: Data | None = None) -> Gaussian:
        """The distribution of one data set, given others (eq. 35) or only the prior (eq. 36)."""
        known = [other for other in given or {} if other != name]
        fit = self.fit({other: (given or {})[other] for other in known})
        index = self._index([name])
        cross = self.noise[np.ix_(index, self._index(known))]
        shift, root = fit.predict(self.design[index], self.noise[np.ix_(index, index)], cross)
        mean = self.offset[index] + self.design[index] @ self.prior.mean + shift
        names = [f"{name}[{i}]" for i in range(len(index))]
        return Gaussian(mean, root @ root.T, names=names, label=f"prediction of {name}")

    def chain(
        self,
        data: Data,
        *sets: str,
        n: int = 20_000,
        autocorrelation: float = 0.0,
        rng: Seed = DEFAULT_SEED,
    ) -> Chain:
        """n samples of a posterior, or of the prior for data = {}, as a sampler would give them.

        They carry ln L, ln prior, the best fit and, unless their noises are correlated, each data
        set's χ². `autocorrelation` is that of neighbouring rows. Use another `rng` for each chain.
        """
        if n < 1 or not 0 <= autocorrelation < 1:
            raise InputError(f"{_LABEL}: give n ≥ 1, and an autocorrelation from 0 to under 1.")
        fit, used, prior = self.fit(data, *sets), sets or tuple(data), self.prior
        unit = _markov_normals(n, len(prior.names), autocorrelation, np.random.default_rng(rng))
        theta = fit.mean + unit @ fit.root.T
        distance = mahalanobis_squared(theta - prior.mean, prior.cov)
        separate = used if self.are_independent(*used) else ()
        return Chain(
            theta,
            names=prior.names,
            log_likelihood=fit.log_likelihood(theta),
            log_prior=-(distance + log_det(2 * np.pi * prior.cov)) / 2,
            chi2={name: self.fit(data, name).chi2(theta) for name in separate},
            prior=self.prior_shapes,
            label=_label(used),
            run=Run(
                sampling="mcmc" if autocorrelation else "independent",
                likelihoods=used,
                best_fit=self._best_fit(fit),
            ),
        )

    def closed_forms(self, data: Data, a: str, b: str) -> ClosedForms:
        """The exact value and distribution of every measure of agreement between a and b."""
        return ClosedForms(self.fit(data, a), self.fit(data, b), self.fit(data, a, b))

    def are_independent(self, *sets: str) -> bool:
        """Whether the noises of these data sets are uncorrelated."""
        pairs = [(a, b) for i, a in enumerate(sets) for b in sets[:i]]
        return not any(self.noise[np.ix_(self.rows[a], self.rows[b])].any() for a, b in pairs)

    @property
    def prior_shapes(self) -> Prior:
        """A correlated prior is no product of shapes, so only `log_prior` describes it."""
        prior = self.prior
        is_alone = np.count_nonzero(correlation(prior.cov), axis=1) == 1
        shapes = [
            ParameterPrior("gaussian" if alone else "other", loc=float(mean), scale=float(std))
            for alone, mean, std in zip(is_alone, prior.mean, prior.std, strict=True)
        ]
        return Prior(dict(zip(prior.names, shapes, strict=True)))

    def _best_fit(self, fit: LinearFit) -> BestFit:
        point = dict(zip(self.prior.names, fit.mean.tolist(), strict=True))
        return BestFit(point, float(fit.log_likelihood(fit.mean)))

    def _index(self, sets: Sequence[str]) -> Ints:
        if len(set(sets) & set(self.rows)) < len(sets):
            raise InputError(
                f"{_LABEL}: cannot use the data sets {listing(sets)}. "
                f"Choose from {listing(self.rows)}, each at most once."
            )
        return np.concatenate([np.empty(0, int), *(self.rows[name] for name in sets)])

    def _stack(self, vectors: Data, sets: Sequence[str], what: str) -> Floats:
        if missing := [name for name in sets if name not in vectors]:
            raise InputError(f"{_LABEL}: there is no {what} for {listing(missing)}. Add it.")
        parts = [_array(vectors[s], self.rows[s].shape, f"the {what} of {s}") for s in sets]
        return np.concatenate([np.empty(0), *parts])

    def _checked_noise(self, covs: Data, cross: Mapping[tuple[str, str], ArrayLike]) -> Floats:
        noise = np.zeros((len(self.design), len(self.design)))
        for name, index in self.rows.items():
            what = f"the covariance of {name}"
            cov = np.atleast_1d(numbers(covs[name], what, _LABEL))
            cov = np.diag(cov) if cov.ndim == 1 else cov
            noise[np.ix_(index, index)] = _array(cov, (len(index), len(index)), what)
        for a, b in cross:
            first, second = np.split(self._index([a, b]), [len(self._index([a]))])
            block = _array(
                cross[a, b], (len(first), len(second)), f"the covariance of {a} with {b}"
            )
            noise[np.ix_(first, second)], noise[np.ix_(second, first)] = block, block.T
        names = [f"{name}[{i}]" for name, index in self.rows.items() for i in range(len(index))]
        return Gaussian(np.zeros(len(noise)), noise, names=names, label=_LABEL).cov


def _array(values: ArrayLike, shape: tuple[int, ...], what: str) -> Floats:
    """Finite numbers in this shape, where −1 stands for any length."""
    array = np.array(numbers(values, what, _LABEL), ndmin=len(shape))
    wanted = tuple(max(len(array), 1) if length < 0 else length for length in shape)
    if array.shape != wanted:
        raise InputError(f"{_LABEL}: {what} has shape {array.shape}. Give {wanted}.")
    if not np.isfinite(array).all():
        raise InputError(f"{_LABEL}: {what} holds a value that is not finite. Correct it.")
    return array


def _label(sets: Sequence[str]) -> str:
    return " + ".join(sets) or "prior"


def _markov_normals(n: int, d: int, memory: float, rng: np.random.Generator) -> Floats:
    """Unit normal rows with x[i] = memory x[i − 1] + noise, summed by doubling the lag."""
    x = rng.normal(size=(n, d))
    x[1:] *= np.sqrt(1 - memory**2)
    lag = 1
    while lag < n and memory**lag > np.finfo(float).eps:
        x[lag:] += memory**lag * x[:-lag]
        lag *= 2
    return x
