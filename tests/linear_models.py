"""Random linear Gaussian models of two data sets, "a" and "b"."""

import numpy as np
from synthetic import names_for, random_covariance

from cosmoconcord.core.gaussian import Gaussian
from cosmoconcord.models.linear_gaussian import LinearGaussianModel


def random_model(d, rng, *, prior_width=100.0, sizes=None, shared_noise=False, b_strength=1.0):
    """Posteriors are about 0.5 wide. `b_strength` scales the signal of b."""
    n_a, n_b = sizes or (d + 4, d + 6)
    noise = random_covariance(n_a + n_b, rng) + 0.5 * np.eye(n_a + n_b)
    return LinearGaussianModel(
        {"a": rng.normal(size=(n_a, d)), "b": b_strength * rng.normal(size=(n_b, d))},
        {"a": noise[:n_a, :n_a], "b": noise[n_a:, n_a:]},
        prior=Gaussian(rng.normal(size=d), prior_width**2 * np.eye(d), names=names_for(d)),
        offsets={"a": rng.normal(size=n_a)},
        cross_covs={("a", "b"): noise[:n_a, n_a:]} if shared_noise else None,
    )


def three_chains(model, data, rng, **options):
    """Chains of a, b and the joint posterior."""
    return [model.chain(data, *sets, rng=rng, **options) for sets in ("a", "b", "ab")]
