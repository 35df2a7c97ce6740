"""Run every measure that the inputs allow, and record why the others were skipped."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from cosmoconcord.analysis.comparison import Comparison, Constraint
from cosmoconcord.analysis.omissions import hidden_tension, model_differences, overlooked_shifts
from cosmoconcord.analysis.plan import MEASURES, Request, measures_to_run
from cosmoconcord.analysis.verdict import deciding_measure, disagreements, headline, verdict_from
from cosmoconcord.core.diagnostics import diagnose
from cosmoconcord.core.errors import InputError, NotApplicable, listing
from cosmoconcord.core.marginal import Marginal
from cosmoconcord.core.posterior import RELATIONS, Posterior, Relation
from cosmoconcord.core.result import Result
from cosmoconcord.core.validation import check_choice
from cosmoconcord.measures.cross_covariance import aligned_cross_covariance
from cosmoconcord.measures.pair import Pair, prepare_pair
from cosmoconcord.numerics.arrays import DEFAULT_SEED, Floats, Seed


def compare(
    a: Posterior,
    b: Posterior,
    *,
    joint: Posterior | None = None,
    prior: Posterior | None = None,
    params: Sequence[str] | None = None,
    relation: str | None = None,
    only: Sequence[str] | None = None,
    cross_cov: ArrayLike | PathLike[str] | None = None,
    rng: Seed = DEFAULT_SEED,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Do two data sets agree, and if not, where?

    The verdict is the parameter shift for independent runs, and the Surprise for an update or for
    correlated runs. Each input may also be a path, `"H0=73.04+-1.04"` or a sampler's own object.

    Parameters
    ----------
    joint : the run on both data sets, which suspiciousness, R and Q_UDM need
    prior : the prior that the runs share, as samples or a `Gaussian`
    params : the parameters to compare; by default the cosmological ones that both constrain
    relation : "update" if b's data include a's. "independent" is assumed unless the runs list the
        same likelihood, in which case the relation must be given.
    only : the measures to run, by their keys in `measures`
    cross_cov : the covariance between the means of a and b, as in `surprise`
    progress : called with the number of measures done and their total
    """
    pair = prepare_pair(a, b, joint=joint, prior=prior, params=params, rng=rng)
    cross = aligned_cross_covariance(cross_cov, pair, relation, explicit_order=params is not None)
    return compare_pair(pair, relation=relation, only=only, cross=cross, progress=progress)


def compare_pair(
    pair: Pair,
    *,
    relation: str | None = None,
    only: Sequence[str] | None = None,
    cross: Floats | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """`compare` for a prepared pair."""
    settled = settle_relation(pair, relation, is_correlated=cross is not None)
    request = Request(pair, settled, cross)
    wanted = measures_to_run(only)
    measures: dict[str, Result] = {}
    skipped: dict[str, str] = {}
    for done, kind in enumerate(wanted):
        if progress:
            progress(done, len(wanted))
        try:
            measures[kind] = MEASURES[kind](request)
        except NotApplicable as refusal:
            skipped[kind] = str(refusal)
    deciding = deciding_measure(settled, is_correlated=cross is not None)
    verdict = verdict_from(measures.get(deciding))
    why_absent = skipped.get(deciding, f"it is set by {deciding}, which was not asked for.")
    result = measures.get(deciding)
    if objection := hidden_tension(pair, verdict):
        verdict, result, why_absent = None, None, objection
    overlooked = overlooked_shifts(pair)
    return Comparison(
        headline=" ".join([headline(pair, result, why_absent), *overlooked[:1]]),
        verdict=verdict,
        labels=(pair.a.label, pair.b.label),
        relation=settled,
        parameters=pair.names,
        constraints={m.label: _constraints(m) for m in (pair.a, pair.b, pair.joint) if m},
        left_out=dict(pair.left_out),
        measures=dict(sorted(measures.items(), key=lambda item: item[0] != deciding)),
        skipped=skipped,
        inputs=tuple(diagnose(m) for m in pair.marginals),
        notes=(
            *pair.cautions,
            *overlooked,
            *_overlap_note(request),
            *model_differences(pair.a.source, pair.b.source),
            *disagreements(pair, verdict, measures),
        ),
    )


def settle_relation(pair: Pair, relation: str | None, *, is_correlated: bool) -> Relation:
    """The relation that was given; or "independent", unless the runs share data."""
    if relation is not None:
        check_choice(relation, RELATIONS, "relation")
    if relation == "update":
        if pair.joint is not None:
            raise InputError(
                "In an update the second run is the joint one. Leave out --joint, or give two "
                "separate runs with it."
            )
        return "update"
    shared = _shared_likelihoods(pair)
    if relation is None and shared and not is_correlated:
        first, second = (set(m.source.run.likelihoods) for m in (pair.a, pair.b))
        earlier, later = (pair.b, pair.a) if second < first else (pair.a, pair.b)
        raise InputError(
            f"{pair.a.label} and {pair.b.label} both use {listing(shared)}, so they are not "
            f"independent. If the data of {later.label} include those of {earlier.label}, give "
            f"{earlier.label} first, with --relation update. If the shared name stands for "
            "different data, use --relation independent."
        )
    return "independent"


def _shared_likelihoods(pair: Pair) -> list[str]:
    return [n for n in pair.a.source.run.likelihoods if n in pair.b.source.run.likelihoods]


def _overlap_note(request: Request) -> list[str]:
    pair = request.pair
    if request.is_separate and (shared := _shared_likelihoods(pair)):
        return [f"Both runs list {listing(shared)}; if those are the same data, σ is too low."]
    first, second = (m.source.run.likelihoods for m in (pair.a, pair.b))
    if request.relation == "update" and second and (lost := [n for n in first if n not in second]):
        return [f"{pair.b.label} does not list {listing(lost)}; check that it is an update."]
    return []


def _constraints(marginal: Marginal) -> dict[str, Constraint]:
    columns = zip(marginal.names, marginal.mean, np.sqrt(np.diag(marginal.cov)), strict=True)
    return {name: Constraint(float(mean), float(std)) for name, mean, std in columns}
