"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from cosmoconcord.core.words import words_of

_OUTPUT, _INPUT = "Output", "Reading"

Json = Annotated[
    bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel=_OUTPUT)
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Write a report with figures.", rich_help_panel=_OUTPUT),
]
Plots = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Save the figures in this folder.", rich_help_panel=_OUTPUT),
]
Tables = Annotated[
    list[Path] | None,
    typer.Option(
        "--table",
        metavar="FILE",
        help="Write the table as .tex, .md or .csv. May be repeated.",
        rich_help_panel=_OUTPUT,
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random numbers.")]
Params = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B,...",
        help="Parameters to compare. By default, the cosmological ones that both runs constrain.",
    ),
]
RelationName = Annotated[
    str | None,
    typer.Option(
        "--relation",
        metavar="independent|update",
        help="'update' if the later run's data include the earlier one's.",
    ),
]
BurnIn = Annotated[
    str,
    typer.Option(
        metavar="auto|FRACTION",
        help="The share of each Markov chain to drop.",
        rich_help_panel=_INPUT,
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="NAME", help="The format, if it is not found.", rich_help_panel=_INPUT
    ),
]
Names = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="Parameter names, for files without any.", rich_help_panel=_INPUT
    ),
]
WeightColumn = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A plain table's column of weights.", rich_help_panel=_INPUT),
]


def words(text: str | list[str] | None) -> list[str] | None:
    """A comma-separated option, which may have been repeated, as a list."""
    text = ",".join(text) if isinstance(text, list) else text
    return None if text is None else words_of(text)
