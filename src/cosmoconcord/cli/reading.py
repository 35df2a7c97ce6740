"""Reading the runs that a command names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cosmoconcord.cli.options import words
from cosmoconcord.cli.output import progress_bar

if TYPE_CHECKING:
    from cosmoconcord.core.posterior import Posterior


def read_all(
    sources: Sequence[str | None],
    burn_in: str,
    file_format: str | None,
    names: str | None,
    weight_column: str | None,
) -> dict[str, "Posterior"]:
    """Each distinct source, read once."""
    from cosmoconcord.io.read import read_posterior

    distinct = [source for source in dict.fromkeys(sources) if source is not None]
    posteriors = {}
    with progress_bar("Reading") as advance:
        for done, source in enumerate(distinct):
            advance(done, len(distinct))
            posteriors[source] = read_posterior(
                source,
                burn_in=burn_in,
                format=file_format,
                names=words(names),
                weight_column=weight_column,
            )
    return posteriors
