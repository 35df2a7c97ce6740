"""ln Z from samples against harmonic, and nested statistics against anesthetic."""

import sys
from functools import partial

from harness import ROOT, Case

WALKERS = 8
PRIOR_HALF_WIDTH = 400.0


def write_chain(d, n, folder):
    import numpy as np

    sys.path.append(str(ROOT / "tests"))
    from curved import curved_chain

    chain, truth = curved_chain("every pair bent", d, np.random.default_rng(1), n=n, thin=5)
    np.savez(folder / "chain.npz", x=chain.samples, lnl=chain.log_likelihood, truth=truth)


def load_chain(folder):
    """Samples, ln L, ln π and the true ln Z."""
    import numpy as np

    with np.load(folder / "chain.npz") as file:
        x, lnl, truth = file["x"], file["lnl"], float(file["truth"])
    return x, lnl, np.full(len(x), -x.shape[1] * np.log(2 * PRIOR_HALF_WIDTH)), truth


def our_evidence(folder):
    import cosmoconcord as cc
    from cosmoconcord.measures.evidence import evidence

    x, lnl, log_prior, truth = load_chain(folder)
    names = [f"x{i}" for i in range(x.shape[1])]

    def miss():
        chain = cc.Chain(x, names=names, log_likelihood=lnl, log_prior=log_prior)
        return evidence(chain).log_evidence.value - truth

    return miss


def harmonic_evidence(folder):
    import harmonic as hm

    x, lnl, log_prior, truth = load_chain(folder)
    d, log_posterior = x.shape[1], lnl + log_prior
    level = log_posterior.mean()  # harmonic works in single precision

    def miss():
        chains = hm.Chains(d)
        chains.add_chains_3d(
            x.reshape(WALKERS, -1, d), (log_posterior - level).reshape(WALKERS, -1)
        )
        train, infer = hm.utils.split_data(chains, training_proportion=0.5)
        model = hm.model.RealNVPModel(d, standardize=True, temperature=0.8)
        model.fit(train.samples, epochs=20)
        estimate = hm.Evidence(infer.nchains, model)
        estimate.add_chains(infer)
        return float(level - estimate.ln_evidence_inv - truth)

    return miss


def write_dead_points(n_live, folder):
    import numpy as np

    sys.path.append(str(ROOT / "tests"))
    from nested_runs import dead_points

    np.save(folder / "dead.npy", dead_points(6, n_live, np.random.default_rng(1), depth=24))


def our_statistics(folder):
    import numpy as np

    from cosmoconcord.numerics.nested import nested_statistics

    log_likelihood, birth = np.load(folder / "dead.npy")
    return lambda: nested_statistics(log_likelihood, birth).log_evidence[1]


def anesthetic_statistics(folder):
    import anesthetic
    import numpy as np

    log_likelihood, birth = np.load(folder / "dead.npy")
    run = anesthetic.NestedSamples(logL=log_likelihood, logL_birth=birth)
    return lambda: float(run.stats(1000)["logZ"].std())


CASES = [
    *(
        Case(
            f"ln Z from {n:,} samples in {d} parameters (value: the miss)",
            our_evidence,
            harmonic_evidence,
            peer_name="harmonic",
            target=10,
            prepare=partial(write_chain, d, n),
            environment="harmonic",
        )
        for d, n in ((6, 20_000), (20, 20_000), (6, 200_000))
    ),
    *(
        Case(
            f"nested statistics of {25 * n_live:,} points (value: the error of ln Z)",
            our_statistics,
            anesthetic_statistics,
            peer_name="anesthetic stats(1000)",
            target=10,
            prepare=partial(write_dead_points, n_live),
            memory_limit_mb=200,
        )
        for n_live in (200, 2000)
    ),
]
