"""`cosmoconcord models`."""

from typing import Annotated

import typer

from cosmoconcord.cli import options
from cosmoconcord.cli.output import check_outputs, deliver, progress_bar
from cosmoconcord.cli.reading import read_all
from cosmoconcord.core.errors import InputError


def models(
    chains: Annotated[list[str], typer.Argument(help="One run for each model, on the same data.")],
    prior_odds: Annotated[
        str | None,
        typer.Option(metavar="1,2,...", help="The models' relative prior probabilities."),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="auto|samples", help="'samples' ignores stored evidences.")
    ] = "auto",
    seed: options.Seed = 0,
    burn_in: options.BurnIn = "auto",
    file_format: options.Format = None,
    names: options.Names = None,
    weight_column: options.WeightColumn = None,
    json: options.Json = False,
    report: options.Report = None,
    plots: options.Plots = None,
    tables: options.Tables = None,
) -> None:
    """Bayes factors between models, from nested or MCMC runs."""
    from cosmoconcord.measures.model_comparison import compare_models

    try:
        odds = [float(word) for word in options.words(prior_odds) or ()] or None
    except ValueError:
        raise InputError(
            f"--prior-odds is {prior_odds!r}. Give one number for each model, such as 1,0.5."
        ) from None
    check_outputs(report, plots, tables, inputs=chains)
    read = read_all(chains, burn_in, file_format, names, weight_column)
    runs = [read[source] for source in chains]
    with progress_bar("Finding the evidences"):
        result = compare_models(runs, prior_odds=odds, method=method, rng=seed)
    deliver(
        result, json=json, report=report, plots=plots, tables=tables, posteriors=runs, seed=seed
    )
