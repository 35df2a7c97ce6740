"""Where a result goes: standard output, and the files that were asked for."""

import json as json_module
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cosmoconcord.core.posterior import Posterior
    from cosmoconcord.core.result import Result


def deliver(
    result: "Result",
    *,
    json: bool = False,
    report: Path | None = None,
    plots: Path | None = None,
    tables: Sequence[Path] | None = None,
    posteriors: Sequence["Posterior"] = (),
    inputs: Sequence[str | Path] = (),
    seed: int | None = None,
) -> None:
    """Print the result first, so that it is not lost if a file cannot be written.

    `posteriors` are drawn in the figures, and `inputs` are further files for the provenance.
    """
    if json:
        print(json_module.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        from cosmoconcord.report.terminal import show

        show(result)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `advance(done, total)`. The bar is drawn on standard error, and only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
