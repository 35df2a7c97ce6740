"""The whole default comparison against tensiometer's parameter shift alone, reading included."""

import os

from harness import DATA, Case

RUNS = DATA / "planck18-des-y1"
SIX = ["omegabh2", "omegach2", "theta", "tau", "logA", "ns"]
TWO = ["omegam", "sigma8"]


def comparison(params=None):
    def side(scratch):
        import cosmoconcord as cc

        def run():
            roots = ("Planck18TTTEEE", "DES", "Planck18TTTEEE_DES", "prior")
            planck, des, joint, prior = (cc.read_chain(RUNS / root) for root in roots)
            result = cc.compare(planck, des, joint=joint, prior=prior, params=params)
            return result.verdict.sigma.value

        return run

    return side


def tensiometer(method, params):
    def side(scratch):
        os.environ["TF_USE_LEGACY_KERAS"] = "1"  # under Keras 3 the flow fails, or gives 0.3σ
        import getdist
        from scipy import special
        from tensiometer import mcmc_tension

        def run():
            roots = (str(RUNS / root) for root in ("Planck18TTTEEE", "DES"))
            chains = [getdist.loadMCSamples(root, no_cache=True) for root in roots]
            difference = mcmc_tension.parameter_diff_chain(*chains, param_names=params)
            if method == "flow":
                (inside, _, _), _ = mcmc_tension.flow_parameter_shift(
                    difference, pop_size=1, feedback=0
                )
            else:
                names = [f"delta_{name}" for name in params]  # by default it omits derived ones
                inside, _, _ = mcmc_tension.kde_parameter_shift(difference, names, feedback=0)
            return float(2**0.5 * special.erfinv(inside))

        return run

    return side


CASES = [
    Case(
        f"Planck and DES, whole comparison, against the six-parameter {name}",
        comparison(),
        tensiometer(method, SIX),
        peer_name=f"tensiometer {name}",
        target=target,
        memory_limit_mb=500,
    )
    for method, name, target in (("flow", "flow", 25), ("kde", "KDE", 2.5))
] + [
    Case(
        "Planck and DES, whole comparison in Ωm and σ8, against the KDE",
        comparison(TWO),
        tensiometer("kde", TWO),
        peer_name="tensiometer KDE",
    )
]
