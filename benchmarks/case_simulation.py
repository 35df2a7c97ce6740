"""The cost of one mock, against one dynesty run or one SciPy fit of the same model."""

from functools import partial

from harness import Case

MOCKS = 10_000
SCIPY_FITS = 200
HALF_WIDTH = 5.0  # of each parameter's flat prior


def experiments(d, tightness=1.0):
    """Two (data, error, predict) of a non-linear model; the second's error is 1 / tightness."""
    import numpy as np

    rng = np.random.default_rng(d)
    truth = rng.uniform(-1, 1, d)

    def experiment(error):
        linear, curved = rng.normal(size=(2, d, 2 * d + 6))

        def predict(theta):
            return theta @ linear + 0.1 * theta**2 @ curved

        return predict(truth) + error * rng.normal(size=2 * d + 6), error, predict

    return experiment(1.0), experiment(1 / tightness)


def datasets(d, tightness=1.0):
    import numpy as np
    from scipy.stats import uniform

    from cosmoconcord import Dataset

    sets = [Dataset(y, s**2 * np.eye(len(y)), f) for y, s, f in experiments(d, tightness)]
    return sets, {f"x{i}": uniform(-HALF_WIDTH, 2 * HALF_WIDTH) for i in range(d)}


def nested_run(d, parts, seed=0, n_live=500):
    """dynesty on these experiments together; ln L is −χ²/2."""
    import dynesty
    import numpy as np

    def log_likelihood(theta):
        residuals = [(f(theta) - y) / s for y, s, f in parts]
        return -0.5 * sum(r @ r for r in residuals)

    sampler = dynesty.NestedSampler(
        log_likelihood,
        lambda unit: HALF_WIDTH * (2 * unit - 1),
        d,
        nlive=n_live,
        rstate=np.random.default_rng(seed),
    )
    sampler.run_nested(print_progress=False)
    return sampler.results


def our_surprise(d, tightness, n_mocks, folder):
    from cosmoconcord import simulate_surprise

    sets, prior = datasets(d, tightness)
    options = {"prior": prior, "relation": "update", "n_mocks": n_mocks}
    return lambda: simulate_surprise(*sets, **options).sigma.value


def dynesty_mock(d, tightness, folder):
    import dynesty  # noqa: F401

    parts = experiments(d, tightness)
    return lambda: float(nested_run(d, parts).logz[-1])


def our_refits(d, n_mocks, folder):
    from cosmoconcord import goodness_of_fit

    sets, prior = datasets(d)
    return lambda: goodness_of_fit(sets[0], prior=prior, n_mocks=n_mocks).effective_dof.value


def scipy_refits(d, folder):
    import numpy as np
    from scipy.optimize import least_squares

    data, _, predict = experiments(d)[0]

    def fit(y, start):
        return least_squares(lambda t: predict(t) - y, start, bounds=(-HALF_WIDTH, HALF_WIDTH))

    best = fit(data, np.zeros(d)).x
    mocks = predict(best) + np.random.default_rng(0).normal(size=(SCIPY_FITS, len(data)))
    return lambda: float(np.mean([2 * fit(y, best).cost for y in mocks]))


def surprise_case(d, tightness, n_mocks, target):
    tight = f", second set {tightness:g} times tighter" * (tightness > 1)
    return Case(
        f"simulate_surprise, a mock: {d} parameters{tight}, {n_mocks:,} mocks",
        ours=partial(our_surprise, d, tightness, n_mocks),
        peer=partial(dynesty_mock, d, tightness),
        peer_name="dynesty",
        target=target,
        repeats=1 if n_mocks > MOCKS else 2,
        our_units=n_mocks,
        memory_limit_mb=1000,
    )


CASES = [
    surprise_case(2, 1, MOCKS, 5000),
    surprise_case(4, 1, MOCKS, 5000),
    surprise_case(4, 100, MOCKS, 5000),
    surprise_case(10, 1, MOCKS, 500),
    surprise_case(2, 1, 1_000_000, 5000),
    *(
        Case(
            f"goodness_of_fit, a refit: {d} parameters, {MOCKS:,} mocks",
            ours=partial(our_refits, d, MOCKS),
            peer=partial(scipy_refits, d),
            peer_name="SciPy least_squares",
            target=20,
            environment="ours",
            our_units=MOCKS,
            peer_units=SCIPY_FITS,
        )
        for d in (2, 4, 10)
    ),
]
