"""`cosmoconcord calibrate`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from cosmoconcord.cli.options import Json, Plots, Report, Seed, Tables, words
from cosmoconcord.cli.output import check_outputs, deliver, progress_bar
from cosmoconcord.core.errors import InputError, NotApplicable

_RUNNING = "Running"
_CONNECT_SECONDS = 10


def calibrate(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL.py",
            help="A Python file, which is run. It defines prior, first and usually second.",
        ),
    ],
    mocks: Annotated[int, typer.Option(metavar="N", help="Mocks in each simulation.")] = 10_000,
    relation: Annotated[
        str | None,
        typer.Option(
            metavar="update|independent",
            help="Compare the first posterior with the joint one (the default) or the second.",
        ),
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="A,B,...", help="The simulations to run.")
    ] = "surprise,best-fits,goodness",
    refit: Annotated[
        str, typer.Option(metavar="full|linear|none", help="How the goodness of fit refits mocks.")
    ] = "full",
    bank_size: Annotated[
        int,
        typer.Option(metavar="N", help="Points that all mocks share; lower it for a slow model."),
    ] = 32_768,
    seed: Seed = 0,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Local processes. By default, long jobs use every core.",
            rich_help_panel=_RUNNING,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="A Dask scheduler to run on.", rich_help_panel=_RUNNING
        ),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Keeps finished mocks until the run ends. By default, ./MODEL.checkpoint.",
            rich_help_panel=_RUNNING,
        ),
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Discard the checkpoint.", rich_help_panel=_RUNNING)
    ] = False,
    json: Json = False,
    report: Report = None,
    plots: Plots = None,
    tables: Tables = None,
) -> None:
    """Calibrate the Surprise, best-fit differences and χ² by simulating a model's data."""
    from cosmoconcord.simulation.calibration import Calibration, load_model_file, plan
    from cosmoconcord.simulation.limits import checked_mocks

    checked_mocks(mocks)
    check_outputs(report, plots, tables, inputs=[model])
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts local processes. Give it or --scheduler, not both.")
    folder = checkpoint or Path(f"{model.stem}.checkpoint")
    measures, skipped = {}, {}
    with redirect_stdout(sys.stderr), _engine(scheduler, workers) as engine:  # models may print
        calls = plan(
            load_model_file(model),
            words(only) or [],
            relation=relation,
            refit=refit,
            bank_size=bank_size,
        )
        files = {name: folder / f"{name}.npz" for name in calls}
        if restart:
            _remove(files, folder)
        for name, call in calls.items():
            try:
                with progress_bar(name.replace("_", " ")) as advance:
                    measures[name] = call(
                        n_mocks=mocks,
                        executor=engine,
                        progress=advance,
                        checkpoint=files[name],
                        rng=seed,
                    )
            except NotApplicable as reason:
                skipped[name] = str(reason)
            except KeyboardInterrupt:
                print("Interrupted. Run the same command again to continue.")
                raise
    result = Calibration.of(measures, skipped)
    deliver(result, json=json, report=report, plots=plots, tables=tables, inputs=[model], seed=seed)
    _remove(files, folder)


@contextmanager
def _engine(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    if scheduler is None:
        yield workers
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask. Install cosmoconcord[dask].") from None
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` prints."
        ) from error
    with client:
        yield client


def _remove(files: dict[str, Path], folder: Path) -> None:
    """Only this run's checkpoints go, and their folder if nothing else is in it."""
    with suppress(OSError):
        for file in files.values():
            file.unlink(missing_ok=True)
        folder.rmdir()
