"""The Bayesian update that Q_UDM and the best-fit percentile are read from."""

from cosmoconcord.core.errors import NotApplicable
from cosmoconcord.core.estimate import Significance
from cosmoconcord.core.marginal import once
from cosmoconcord.core.posterior import Relation
from cosmoconcord.measures.gaussianity import departure, why_not_gaussian_update
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise import NO_CALIBRATION
from cosmoconcord.measures.surprise_gaussian import gaussian_surprise
from cosmoconcord.numerics.linalg import log_det


def as_update(pair: Pair, relation: Relation, purpose: str) -> Pair:
    """A pair whose b is an update of its a: this one, or one run and the joint run."""
    if relation == "update":
        return pair
    if pair.joint is None:
        raise NotApplicable(f"{purpose} needs the run on both data sets; give --joint.")
    return _base_and_joint(pair)


@once
def shift_significance(update: Pair) -> Significance:
    """That of ΔᵀΣ⁻¹Δ under Δ ~ N(0, Σ − Σ_updated), or why the update does not follow that law."""
    if fault := why_not_gaussian_update(update.a, update.b):
        return Significance.declined(f"{fault}, {NO_CALIBRATION}")
    return gaussian_surprise(update, "update").significance


@once
def _base_and_joint(pair: Pair) -> Pair:
    """The base is the run that is Gaussian enough; of two, the wider, whose update is measured
    best; of none, the nearer to Gaussian. The size of the tension plays no part."""
    joint, runs = pair.joint, (pair.a, pair.b)
    assert joint is not None
    if usable := [run for run in runs if not why_not_gaussian_update(run, joint)]:
        base = max(usable, key=lambda run: float(log_det(run.cov)))
    else:
        base = min(runs, key=lambda run: departure(run).value)
    return Pair(base, joint, seed=pair.seed)
