"""`cosmoconcord demo`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from cosmoconcord.cli import options
from cosmoconcord.cli.output import deliver, progress_bar


def demo(
    output: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the chains and the report.")
    ] = Path("cosmoconcord-demo"),
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Fit DESI DR2 BAO below and above z = 1, and compare the two. Needs no download."""
    from cosmoconcord.analysis.demo import ROOTS, compare_desi_halves, write_desi_chains

    with progress_bar("Fitting and comparing DESI DR2 BAO"):
        chains = write_desi_chains(output, seed)
        result = compare_desi_halves(chains, seed)
    report = output / "report.html"
    deliver(result, json=json, report=report, posteriors=chains, seed=seed)
    low, high, joint = (str(output / root) for root in ROOTS)
    command = shlex.join(["cosmoconcord", "compare", low, high, "--joint", joint])
    print(
        "\nData: DESI DR2 BAO (DESI Collaboration, arXiv:2503.14738), fitted with flat ΛCDM.\n"
        f"Open {report} for the figures. The chains are ordinary files, so try:\n  {command}",
        file=sys.stderr if json else sys.stdout,
    )
