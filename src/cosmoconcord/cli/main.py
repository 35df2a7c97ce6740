"""The command line. Commands import their mathematics only when they run."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from cosmoconcord import __version__
from cosmoconcord.cli.calibrate import calibrate
from cosmoconcord.cli.compare import compare
from cosmoconcord.cli.demo import demo
from cosmoconcord.cli.inspect import inspect
from cosmoconcord.cli.matrix import matrix
from cosmoconcord.cli.models import models
from cosmoconcord.core.errors import InputError

BAD_INPUT = 2
_ALLOCATIONS_A_COLLECTION = 200_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (compare, inspect, matrix, models, calibrate, demo):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cosmoconcord {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Do these cosmological data sets agree, and if not, where? Try: cosmoconcord demo"""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input gets one message on standard error, and exit code 2."""
    try:
        app(arguments, prog_name="cosmoconcord")
    except InputError as error:
        print(f"cosmoconcord: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def run() -> None:
    """The program's entry point. Garbage collection during imports and at exit is wasted time."""
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    atexit.register(gc.freeze)
    main()
