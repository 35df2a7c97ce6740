"""`cosmoconcord matrix`."""

from typing import Annotated

import typer

from cosmoconcord.cli import options
from cosmoconcord.cli.output import check_outputs, deliver, progress_bar
from cosmoconcord.cli.reading import read_all


def matrix(
    runs: Annotated[list[str], typer.Argument(help="Two or more chains or summaries.")],
    in_order: Annotated[
        bool,
        typer.Option(
            "--in-order", help="The runs are in time order: give each earlier → later Surprise."
        ),
    ] = False,
    params: options.Params = None,
    relation: options.RelationName = None,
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
    """Compare every pair of several data sets, allowing for the number of pairs."""
    from cosmoconcord.analysis.matrix import matrix as run
    from cosmoconcord.report import matrix_layout  # noqa: F401 (registers the layout)

    check_outputs(report, plots, tables, inputs=runs)
    read = read_all(runs, burn_in, file_format, names, weight_column)
    posteriors = [read[source] for source in runs]
    with progress_bar("Comparing pairs") as advance:
        result = run(
            posteriors,
            params=options.words(params),
            relation=relation,
            in_order=in_order,
            rng=seed,
            progress=advance,
        )
    deliver(
        result,
        json=json,
        report=report,
        plots=plots,
        tables=tables,
        posteriors=posteriors,
        seed=seed,
    )
