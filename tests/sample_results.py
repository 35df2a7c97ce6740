"""One small result of every kind, made once."""

from functools import cache

import numpy as np
from linear_models import random_model, three_chains
from scipy.stats import uniform
from synthetic import names_for, random_covariance

import cosmoconcord as cc
from cosmoconcord.simulation.calibration import Calibration

AWKWARD = '=1+<b id="x">&_%$\\frac{'


def summaries(n_runs, d, *, names=None, labels=None):
    rng = np.random.default_rng(d)
    cov = random_covariance(d, rng)
    return [
        cc.Gaussian(
            rng.multivariate_normal(np.zeros(d), cov),
            cov / (1 + i),
            names=names or names_for(d),
            label=labels[i] if labels else f"run {i}",
        )
        for i in range(n_runs)
    ]


@cache
def linear_chains():
    rng = np.random.default_rng(3)
    model = random_model(3, rng, prior_width=10)
    data = model.mock(rng)
    return model, data, three_chains(model, data, rng, n=3000)


@cache
def comparison():
    model, _, (a, b, joint) = linear_chains()
    return cc.compare(a, b, joint=joint, prior=model.prior)


@cache
def model_comparison():
    chain = linear_chains()[2][0]
    return cc.compare_models({"simple": chain, AWKWARD: chain}, method="samples")


@cache
def simulations():
    x, prior = np.linspace(0, 1, 5), {"slope": uniform(-5, 10)}
    first, second = (
        cc.Dataset(slope * x, 0.04 * np.eye(5), lambda theta: theta * x, name=name)
        for name, slope in (("early", 1.0), ("late", 1.3))
    )
    options = {"prior": prior, "n_mocks": 300}
    measures = {
        "simulate_surprise": cc.simulate_surprise(first, second, relation="update", **options),
        "best_fit_comparison": cc.compare_best_fits(first, second, **options),
        "goodness_of_fit_first": cc.goodness_of_fit(first, **options),
    }
    models = {"wide": (first, prior), "narrow": (first, {"slope": uniform(0, 2)})}
    return Calibration.of(measures, {}), cc.evidence_distribution(models, n_mocks=3000)


@cache
def every_result():
    model, data, (a, b, _) = linear_chains()
    return [
        comparison(),
        model_comparison(),
        *simulations(),
        cc.matrix([*summaries(2, 2), cc.Gaussian(0, 1, names=["y"])], in_order=True),
        cc.inspect(a),
        cc.relative_entropy(a, b),
        cc.hyperparameters(model, data=data),
    ]
