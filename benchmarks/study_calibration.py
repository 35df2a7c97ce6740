"""False alarms, power and the honesty of errors, for every measure in every family.

python benchmarks/study_calibration.py [--scale 0.1] [WORD ...]    families whose name holds a word
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from concordance_cases import FAMILIES, INJECTED_SHIFT, all_measures, likelihoods

COLUMNS = {
    "parameter_shift": "**Shift**",
    "update": "**Surprise, update**",
    "surprise": "Surprise, separate",
    "suspiciousness": "Susp., R",
    "verde_t": "T",
    "best_fit_percentile": "Percentile",
    "q_dm": "Q_DM",
    "q_udm": "Q_UDM",
    "q_dmap": "Q_DMAP",
}
CONSISTENT = {True: 260, False: 140}  # pairs in a family, by whether it is Gaussian
SHIFTED = {True: 40, False: 60}  # each is sampled twice, to measure the scatter
LEVELS = (0.05, 0.003)


def trial(name: str, index: int, is_shifted: bool) -> list[dict]:
    family = FAMILIES[name]
    rng = np.random.default_rng([list(FAMILIES).index(name), index, is_shifted])
    parts = likelihoods(family, rng, INJECTED_SHIFT * is_shifted)
    return [all_measures(family, parts, rng, base=index % 2) for _ in range(1 + is_shifted)]


def answers(trials: list[list[dict]], kind: str) -> list:
    found = (runs[0].get(kind) for runs in trials)
    return [s for s in found if s is not None and s.log_p is not None]


def false_alarms(trials: list[list[dict]], kind: str) -> str:
    given = answers(trials, kind)
    if not given:
        return "–"
    counts = [sum(s.p_value < level for s in given) for level in LEVELS]
    chances = [stats.binom.sf(k - 1, len(given), p) for k, p in zip(counts, LEVELS, strict=True)]
    return f"{counts[0]}, {counts[1]} / {len(given)}" + " **high**" * bool(min(chances) < 0.005)


def power(trials: list[list[dict]], kind: str) -> str:
    given = answers(trials, kind)
    shares = (sum(s.p_value < level for s in given) / len(trials) for level in LEVELS)
    return ", ".join(f"{100 * share:.0f}" for share in shares) if given else "–"


def honesty(trials: list[list[dict]], kind: str) -> str:
    """The quoted error over the real scatter of σ between two chains of the same posteriors."""
    twins = [[run.get(kind) for run in runs] for runs in trials]
    sigmas = [[s.sigma for s in t] for t in twins if all(s and s.sigma_error for s in t)]
    pulls = [(x.value - y.value) / np.hypot(x.error, y.error) for x, y in sigmas]
    return f"{1 / np.sqrt(np.mean(np.square(pulls))):.2f}" if len(pulls) >= 8 else "–"


def table(title: str, results: dict[str, list], cell) -> str:
    everything = [runs for trials in results.values() for runs in trials]
    rows = [["Family", *COLUMNS.values()], ["---"] * (len(COLUMNS) + 1)]
    for name, trials in {**results, "**All**": everything}.items():
        rows.append([f"{name} ({len(trials)})", *(cell(trials, kind) for kind in COLUMNS)])
    return "\n".join([f"## {title}\n", *(f"| {' | '.join(row)} |" for row in rows), ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of pairs")
    options = parser.parse_args()
    names = [n for n in FAMILIES if not options.words or any(w in n for w in options.words)]
    results: dict[bool, dict[str, list]] = {False: {}, True: {}}
    with ProcessPoolExecutor() as pool:
        for name, is_shifted in product(names, (False, True)):
            size = (SHIFTED if is_shifted else CONSISTENT)[FAMILIES[name].is_gaussian]
            jobs = [
                pool.submit(trial, name, i, is_shifted) for i in range(int(size * options.scale))
            ]
            results[is_shifted][name] = [job.result() for job in jobs]
            for cell in (power, honesty) if is_shifted else (false_alarms,):
                cells = [cell(results[is_shifted][name], kind) for kind in COLUMNS]
                print(name, cell.__name__, *cells, sep=" | ", file=sys.stderr)
    print(table("False alarms", results[False], false_alarms))
    print(table("Power", results[True], power))
    print(table("Quoted error over real scatter", results[True], honesty))


if __name__ == "__main__":
    main()
