"""`cosmoconcord inspect`."""

from typing import Annotated

import typer

from cosmoconcord.cli import options
from cosmoconcord.cli.output import deliver
from cosmoconcord.cli.reading import read_all


def inspect(
    chain: Annotated[str, typer.Argument(help="A chain's root, file or folder, or a summary.")],
    burn_in: options.BurnIn = "auto",
    file_format: options.Format = None,
    names: options.Names = None,
    weight_column: options.WeightColumn = None,
    json: options.Json = False,
) -> None:
    """Show what was read, whether it has converged, and what it supports."""
    from cosmoconcord.analysis.inspection import inspect as run

    read = read_all([chain], burn_in, file_format, names, weight_column)
    deliver(run(read[chain]), json=json)
