"""A whole report against two default GetDist triangles, and a matrix against separate commands."""

import subprocess
import sys
from functools import partial
from itertools import combinations
from pathlib import Path

from harness import DATA, Case

PLANCK_DES = [DATA / "planck18-des-y1" / root for root in ("Planck18TTTEEE", "DES")]
JOINT = DATA / "planck18-des-y1" / "Planck18TTTEEE_DES"
SIX = ["omegabh2", "omegach2", "theta", "tau", "logA", "ns"]


def run_command(*arguments: object) -> None:
    command = [sys.executable, "-m", "cosmoconcord", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def report_command(scratch: Path):
    """Starts Python, reads the chains, runs every measure and draws every figure."""
    options = ["--joint", JOINT, "--params", ",".join(SIX), "--report", scratch / "report.html"]
    return lambda: run_command("compare", *PLANCK_DES, *options)


def report_alone(scratch: Path):
    import cosmoconcord as cc

    a, b, joint = runs = [cc.read_chain(root) for root in (*PLANCK_DES, JOINT)]
    result = cc.compare(a, b, joint=joint, params=SIX)
    return lambda: cc.write_report(result, scratch / "report.html", posteriors=runs)


def getdist_triangles(scratch: Path):
    """The same three runs, already read, in their own and in standardized parameters."""
    import numpy as np
    from getdist import MCSamples, loadMCSamples, plots

    runs = [loadMCSamples(str(root), no_cache=True) for root in (*PLANCK_DES, JOINT)]
    columns = [np.column_stack([run[name] for name in SIX]) for run in runs]
    cov = runs[0].cov(SIX)
    std = np.sqrt(np.diag(cov))
    variances, axes = np.linalg.eigh(cov / np.outer(std, std))
    matrix = axes / np.sqrt(variances) / std[:, None]
    standardized = [
        MCSamples(samples=(x - runs[0].mean(SIX)) @ matrix, weights=run.weights, names=SIX)
        for x, run in zip(columns, runs, strict=True)
    ]

    def draw() -> None:
        for samples in (runs, standardized):
            plotter = plots.get_subplot_plotter()
            plotter.triangle_plot(samples, SIX, filled=True)
            plotter.export(str(scratch / "triangle.svg"))

    return draw


def write_ten_runs(scratch: Path, *, rows: int, d: int, bend: float) -> None:
    import numpy as np

    import cosmoconcord as cc

    rng = np.random.default_rng(0)
    for index in range(10):
        x = rng.normal(size=(rows, d))
        x[:, 1] += bend * (x[:, 0] ** 2 - 1)
        x = x @ np.linalg.qr(rng.normal(size=(d, d)))[0] + rng.normal(size=d)
        cc.write_chain(cc.Chain(x, names=[f"x{i}" for i in range(d)]), scratch / f"run{index}")


def ten_runs(scratch: Path) -> list[Path]:
    return [scratch / f"run{index}" for index in range(10)]


def matrix_command(scratch: Path):
    return lambda: run_command("matrix", *ten_runs(scratch))


def separate_commands(scratch: Path):
    return lambda: [run_command("compare", *pair) for pair in combinations(ten_runs(scratch), 2)]


MATRICES = {
    "Gaussian, 5,000 rows, 2 parameters": {"rows": 5_000, "d": 2, "bend": 0.0},
    "curved, 20,000 rows, 6 parameters": {"rows": 20_000, "d": 6, "bend": 0.5},
}
CASES = [
    *(
        Case(name, ours, getdist_triangles, "GetDist, two triangles", target=1, repeats=2)
        for name, ours in (
            ("Report of Planck, DES and joint, from a result", report_alone),
            ("Report of Planck, DES and joint, whole command", report_command),
        )
    ),
    *(
        Case(
            f"Matrix of ten runs ({name})",
            matrix_command,
            separate_commands,
            "45 compare commands",
            target=4,
            prepare=partial(write_ten_runs, **shape),
            environment="ours",
            repeats=1,
        )
        for name, shape in MATRICES.items()
    ),
]
