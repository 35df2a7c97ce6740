"""The Surprise of separate runs, in coordinates where the first is a unit Gaussian."""

from dataclasses import replace

import numpy as np

from cosmoconcord.core.estimate import Significance
from cosmoconcord.measures.directions import Standardization, split_surprise
from cosmoconcord.measures.gaussianized import gaussianize
from cosmoconcord.measures.moment_stacks import Moments
from cosmoconcord.measures.pair import Pair
from cosmoconcord.measures.surprise_gaussian import surprise_from_terms
from cosmoconcord.measures.surprise_null import SurpriseTerms, independent_null
from cosmoconcord.measures.surprise_result import Surprise
from cosmoconcord.measures.surprise_tails import Tails, exact_tails


def gaussianized_surprise(pair: Pair) -> Surprise:
    """Eq. 17 of Seehars et al. (2016) after a non-linear standardization, under a wide prior."""
    image = gaussianize(pair)
    b, identity = image.moments, np.eye(len(pair.names))
    a = Moments(np.zeros_like(b.mean), np.broadcast_to(identity, b.cov.shape))
    null = independent_null(a, b)
    terms = SurpriseTerms.of(a, b, null)
    frame = Standardization(a.mean[0], identity, image.loadings, image.inverse_eigenvalues)
    directions = split_surprise(frame, pair.names, b.mean[0], b.cov[0], null.cov[0])
    if image.problem is None:
        tails = exact_tails(terms)
    else:
        is_wider = np.linalg.det(b.cov[0]) > 1
        remedy = f"Give {pair.b.label} first, or use" if is_wider else "Use"
        tails = Tails(Significance.declined(f"{image.problem}. {remedy} the parameter shift."))
    result = surprise_from_terms(pair, "gaussianized", "independent", terms, tails, directions)
    if pair.prior is None:
        return result
    note = "The Gaussianized Surprise takes the prior as wide, which makes it conservative."
    return replace(result, notes=(*result.notes, note))
