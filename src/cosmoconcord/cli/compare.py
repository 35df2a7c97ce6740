"""`cosmoconcord compare`."""

from pathlib import Path
from typing import Annotated

import typer

from cosmoconcord.cli import options
from cosmoconcord.cli.output import check_outputs, deliver, progress_bar
from cosmoconcord.cli.reading import read_all

_SOURCE = "A chain (its root, a file or its folder), a summary file, or H0=73.04+-1.04."


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=_SOURCE)],
    b: Annotated[str, typer.Argument(metavar="B", help="The run to compare it with.")],
    joint: Annotated[
        str | None, typer.Option(metavar="RUN", help="The run on both data sets together.")
    ] = None,
    prior: Annotated[
        str | None, typer.Option(metavar="RUN", help="The prior that A and B share.")
    ] = None,
    params: options.Params = None,
    relation: options.RelationName = None,
    only: Annotated[
        str | None, typer.Option(metavar="M,N,...", help="Run only these measures.")
    ] = None,
    cross_cov: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The covariance between the means of A and B."),
    ] = None,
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
    """Do two data sets agree, and if not, where?"""
    from cosmoconcord.analysis.compare import compare as run

    check_outputs(report, plots, tables, inputs=[s for s in (a, b, joint, prior, cross_cov) if s])
    read = read_all([a, b, joint, prior], burn_in, file_format, names, weight_column)
    with progress_bar("Comparing") as advance:
        result = run(
            read[a],
            read[b],
            joint=None if joint is None else read[joint],
            prior=None if prior is None else read[prior],
            params=options.words(params),
            relation=relation,
            only=options.words(only),
            cross_cov=cross_cov,
            rng=seed,
            progress=advance,
        )
    deliver(
        result,
        json=json,
        report=report,
        plots=plots,
        tables=tables,
        posteriors=[read[source] for source in (a, b, joint) if source is not None],
        inputs=[cross_cov] if cross_cov else [],
        seed=seed,
    )
