"""What a benchmark is: our side and a peer's, timed one after the other in fresh processes.

Each `case_*.py` module lists `CASES`. A side is a function that takes a scratch folder, does its
imports and set-up, and returns the call to time. A peer's side runs in the peer's environment, so
case modules import nothing but the standard library and this module at the top.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Side = Callable[[Path], Callable[[], object]]

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("COSMOCONCORD_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Case:
    """`ours` and `peer` may return a float to be shown, such as the σ that they found."""

    name: str
    ours: Side
    peer: Side | None = None  # None: timed without a ratio
    peer_name: str = ""
    target: float | None = None  # the least peer time / our time that is wanted
    prepare: Callable[[Path], None] | None = None  # writes the inputs, in our environment
    environment: str = "peers"  # of the peer's side: "peers", "harmonic" or "ours"
    repeats: int = 3  # the best time counts; a side that takes over 10 s runs once
    our_units: float = 1  # times are divided by these, to compare the cost of one mock
    peer_units: float = 1
    memory_limit_mb: float | None = None  # on our side's peak resident memory
