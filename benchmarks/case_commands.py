"""The command line from start to finish, the Gaussian Surprise, and the largest chains."""

import subprocess
import sys
from pathlib import Path

from harness import DATA, Case

PLANCK = DATA / "planck18-des-y1" / "Planck18TTTEEE"
SUPERNOVAE = DATA / "des-sn-desi-bao"
SIX = ["omegabh2", "omegach2", "theta", "tau", "logA", "ns"]
SUMMARIES = ("compare", "H0=67.4+-0.5", "H0=73.04+-1.04")
GETDIST_MEANS = (
    "import sys, getdist; s = getdist.loadMCSamples(sys.argv[1], no_cache=True); "
    "s.getMeans(); s.getGelmanRubin(); s.getEffectiveSamples()"
)
TENSIOMETER_UPDATE = f"""
import sys, getdist
from tensiometer import gaussian_tension
runs = [getdist.loadMCSamples(root, no_cache=True) for root in sys.argv[1:]]
gaussian_tension.Q_UDM(*runs, param_names={SIX})
"""


def process(*arguments):
    def side(scratch):
        command = [sys.executable, *map(str, arguments)]
        return lambda: subprocess.run(command, cwd=scratch, capture_output=True, check=True)

    return side


def command(*arguments):
    return process("-m", "cosmoconcord", *arguments)


def large_comparison(rows, columns):
    def side(scratch: Path):
        import numpy as np

        import cosmoconcord as cc

        rng, names = np.random.default_rng(0), [f"x{i}" for i in range(columns)]
        tables = [rng.normal(mean, 1, (columns, rows)).T for mean in (0, 1)]
        for table in tables:
            table.flags.writeable = False
        a, b = (cc.Chain(table, names=names) for table in tables)
        return lambda: cc.compare(a, b, params=names[:6]).verdict.sigma.value

    return side


IMPORT_GETDIST = {"peer": process("-c", "import getdist"), "peer_name": "`import getdist`"}
CASES = [
    Case("`--help`", command("--help"), **IMPORT_GETDIST, target=1, repeats=9),
    Case("`compare`, two summaries", command(*SUMMARIES), **IMPORT_GETDIST, target=1, repeats=9),
    Case(
        "`inspect`, DES",
        command("inspect", PLANCK.with_name("DES")),
        process("-c", GETDIST_MEANS, PLANCK.with_name("DES")),
        "GetDist",
        target=2,
    ),
    Case(
        "`compare --relation update`, Planck → joint",
        command("compare", PLANCK, f"{PLANCK}_DES", "--relation", "update"),
        process("-c", TENSIOMETER_UPDATE, PLANCK, f"{PLANCK}_DES"),
        "tensiometer's Q_UDM",
        target=2,
    ),
    Case("`models`, two runs", command("models", *sorted(SUPERNOVAE.glob("*/dovekie_bao_[lw]*")))),
    Case("`demo`, with its report", command("demo")),
    *(
        Case(
            f"compare six of {columns} columns, {rows:,} rows each",
            large_comparison(rows, columns),
            repeats=1,
        )
        for rows, columns in ((100_000, 100), (1_000_000, 100), (1_000_000, 20), (10_000_000, 20))
    ),
]
