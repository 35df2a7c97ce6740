"""Time every case beside its peer, and print a Markdown table.

python benchmarks/run.py [WORD ...]    only the cases whose module or name holds a word
"""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, Case

HERE = Path(__file__).resolve().parent
PYTHONS = {
    "ours": Path(sys.executable),
    "peers": ROOT / ".venv-peers" / "bin" / "python",
    "harmonic": ROOT / ".venv-harmonic" / "bin" / "python",
}
LONG_RUN_S = 10


def load_cases(module: str) -> list[Case]:
    return importlib.import_module(module).CASES


def peak_memory_mb() -> float:
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return max(resource.getrusage(scope).ru_maxrss for scope in scopes) * unit / 1e6


def time_side(module: str, index: str, side: str, scratch: str) -> None:
    """Run in a fresh process; leaves its measurement in the scratch folder."""
    case = load_cases(module)[int(index)]
    call = getattr(case, side)(Path(scratch))
    if side == "prepare":
        return
    times: list[float] = []
    while len(times) < case.repeats and min(times, default=0) < LONG_RUN_S:
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    shown = float(value) if isinstance(value, float) else None
    record = {"seconds": min(times), "memory": peak_memory_mb(), "value": shown}
    (Path(scratch) / f"{side}.measured").write_text(json.dumps(record))


def measure(module: str, index: int, side: str, python: Path, scratch: Path) -> dict | None:
    command = [python, __file__, "--side", module, str(index), side, scratch]
    quiet = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}
    finished = subprocess.run(command, env=quiet, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(f"{side} side failed:\n{finished.stderr[-2000:]}")
    record = scratch / f"{side}.measured"
    return json.loads(record.read_text()) if record.exists() else None


def describe(record: dict, units: float) -> str:
    seconds = record["seconds"] / units
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    value = "" if record["value"] is None else f" → {record['value']:.4g}"
    return f"{seconds * scale:.3g} {unit}{value}"


def run_case(module: str, index: int, case: Case) -> tuple[str, bool]:
    """A row of the table, and whether the case met its targets."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if case.prepare:
            measure(module, index, "prepare", PYTHONS["ours"], scratch)
        ours = measure(module, index, "ours", PYTHONS["ours"], scratch)
        peer = case.peer and measure(module, index, "peer", PYTHONS[case.environment], scratch)
    ratio = peer and (peer["seconds"] / case.peer_units) / (ours["seconds"] / case.our_units)
    fast = not (ratio and case.target) or ratio >= case.target
    small = not case.memory_limit_mb or ours["memory"] <= case.memory_limit_mb
    limit = f" of {case.memory_limit_mb:.0f}" if case.memory_limit_mb else ""
    cells = [
        case.name,
        describe(ours, case.our_units),
        f"{ours['memory']:.0f}{limit}{'' if small else ' **missed**'}",
        f"{case.peer_name}: {describe(peer, case.peer_units)}" if peer else "",
        f"{ratio:,.{0 if ratio >= 20 else 1}f}{'' if fast else ' **missed**'}" if ratio else "",
        f"{case.target:,g}" if case.target else "",
    ]
    return f"| {' | '.join(cells)} |", fast and small


def main(words: list[str]) -> int:
    print("| Job | cosmoconcord | Peak MB | Peer | Ratio | Target |\n|---|---|---|---|---|---|")
    all_met = True
    for module in sorted(path.stem for path in HERE.glob("case_*.py")):
        for index, case in enumerate(load_cases(module)):
            if not words or any(word in f"{module} {case.name}" for word in words):
                try:
                    row, met = run_case(module, index, case)
                except RuntimeError as error:
                    print(error, file=sys.stderr)
                    row, met = f"| {case.name} | **failed** | | | | |", False
                print(row, flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        time_side(*sys.argv[2:])
    else:
        sys.exit(main(sys.argv[1:]))
