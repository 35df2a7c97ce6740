"""Tail probabilities of a generalized χ², against the gx2 package with its default method."""

from functools import partial

from harness import Case

# name: (weights, noncentralities)
LAWS = {
    "6 positive weights": ([2.0, 1.3, 0.9, 0.5, 0.3, 0.2], [0.0] * 6),
    "mixed signs, non-central": ([1.0, -5.0, 2.0, 0.3], [2.0, 3.0, 7.0, 0.0]),
    "30 weights over 3 decades": ([10 ** (-i / 10) for i in range(30)], [0.0] * 30),
}


def points(weights, shifts, n):
    """From a little below the mean to six standard deviations above it."""
    import numpy as np

    w, shifts = np.array(weights), np.array(shifts)
    return w @ (1 + shifts) + np.sqrt(2 * w**2 @ (1 + 2 * shifts)) * np.linspace(-1, 6, n)


def evaluation(sf, x, singly):
    return lambda: float(sum(map(sf, x)) if singly else sf(x).sum())


def ours(weights, shifts, n, singly, scratch):
    from cosmoconcord import GeneralizedChi2

    def sf(x):
        return GeneralizedChi2(weights, shifts).sf(x)

    return evaluation(sf, points(weights, shifts, n), singly)


def peer(weights, shifts, n, singly, scratch):
    import gx2

    def sf(x):
        return gx2.cdf(x, weights, [1] * len(weights), shifts, 0, 0, side="upper")

    return evaluation(sf, points(weights, shifts, n), singly)


CASES = [
    Case(
        f"generalized χ², {name}, {f'{n} single values' if singly else f'an array of {n:,}'}",
        partial(ours, *law, n, singly),
        partial(peer, *law, n, singly),
        peer_name="gx2",
        target=5 if singly else 25,
        repeats=7,
    )
    for name, law in LAWS.items()
    for n, singly in [(30, True), (2000, False)]
]
