"""Accuracy and coverage of the parameter shift and the relative entropy, on exact cases.

    python benchmarks/study_shift.py [--seeds N] [--only gaussians|shapes|lengths|bounds|entropy]

Prints the Markdown tables of docs/non-gaussian.md. Chains are in turned axes, and have 20,000 rows
unless their length is varied.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import shapes

from cosmoconcord.measures.parameter_shift import parameter_shift
from cosmoconcord.measures.relative_entropy import relative_entropy

WIDTHS = (0.15, 0.4, 0.8)  # of the Gaussian partner


def trials(route, dimensions, sigma, seeds, n):
    """Exact pairs and their chains. Seeds cycle through the partner's widths."""
    for index, (seed, d) in enumerate(itertools.product(range(seeds), dimensions)):
        pair = shapes.exact_pair(route, d, sigma, WIDTHS[(seed + d // 2) % len(WIDTHS)])
        rng = np.random.default_rng([index, int(10 * sigma), list(shapes.ALL_ROUTES).index(route)])
        yield pair.chains(rng, n)


def shifts(route, dimensions, sigma, seeds, n=20_000):
    """The miss and quoted error of each trial; a lower bound has no error."""
    found = [
        parameter_shift(*chains).sigma for chains in trials(route, dimensions, sigma, seeds, n)
    ]
    return np.array([(s.value - sigma, s.error or np.nan) for s in found]).T


def accuracy(routes, dimensions, tolerances, seeds):
    print("\n| Case | " + " | ".join(f"{s}σ: rms, worst" for s in tolerances) + " | Covered |")
    print("|---" * (len(tolerances) + 2) + "|")
    table = []
    for route in routes:
        row = np.array([shifts(route, dimensions, sigma, seeds) for sigma in tolerances])
        cells = [f"{np.sqrt(np.mean(miss**2)):.2f}, {np.abs(miss).max():.2f}" for miss, _ in row]
        covered = np.mean(np.abs(row[:, 0]) < 2 * row[:, 1])
        print(f"| {route} | {' | '.join(cells)} | {covered:.0%} |", flush=True)
        table.append(row)
    by_sigma = np.concatenate(table, axis=2)
    for (sigma, tolerance), (miss, error) in zip(tolerances.items(), by_sigma, strict=True):
        print(
            f"{sigma}σ, {len(miss)} pairs: {np.mean(np.abs(miss) < tolerance):.0%} within "
            f"{tolerance}σ, {np.mean(np.abs(miss) < 2 * error):.0%} within two errors, "
            f"rms of miss / error {np.sqrt(np.nanmean((miss / error) ** 2)):.2f}, "
            f"{np.isnan(error).sum()} bounds"
        )


def gaussians(seeds):
    accuracy(["gaussian"], (2, 6, 15), dict.fromkeys((1, 3, 6), 0.1), 5 * seeds)


def other_shapes(seeds):
    routes = [route for route in shapes.ROUTES if route != "gaussian"]
    accuracy(routes, (2, 4, 6), {1: 0.2, 2: 0.2, 3: 0.2, 4: 0.4}, seeds)


def lengths(seeds):
    print("\n| Samples | 2σ: rms | 3σ: rms | Covered | Too high | rms of miss / error |")
    print("|---" * 6 + "|")
    routes = [route for route in shapes.ALL_ROUTES if route != "gaussian"]
    for n in (500, 1500, 5000, 20_000):
        found = [np.hstack([shifts(r, (2, 4, 6), s, seeds, n) for r in routes]) for s in (2, 3)]
        measured = [values[:, ~np.isnan(values[1])] for values in found]
        rms = " | ".join(f"{np.sqrt(np.mean(miss**2)):.2f}" for miss, _ in measured)
        pull = np.divide(*np.hstack(measured))
        shares = f"{np.mean(np.abs(pull) < 2):.0%} | {np.mean(pull > 2):.0%}"
        print(f"| {n:,} | {rms} | {shares} | {np.sqrt(np.mean(pull**2)):.2f} |", flush=True)


def bounds(seeds):
    routes = [route for route in shapes.ROUTES if route not in ("gaussian", "along an arc")]
    miss, error = np.hstack([shifts(route, (2, 6), 5.5, seeds) for route in routes])
    is_bound = np.isnan(error)
    print(
        f"\n5.5σ, {len(miss)} pairs: {is_bound.sum()} bounds, of which "
        f"{(miss[is_bound] <= 0).sum()} hold; of the rest, "
        f"{(np.abs(miss) < 2 * error).sum()} are within two errors"
    )


def entropy(seeds):
    rows = []
    kinds = dict.fromkeys(shape for shape, _, _ in shapes.ROUTES.values())
    for seed, shape, d in itertools.product(range(seeds), kinds, (2, 4, 6)):
        pair = shapes.overlapping_pair(shape, d, (0.3, 0.6, 0.8)[(seed + d // 2) % 3])
        bits = relative_entropy(
            *pair.chains(np.random.default_rng([seed, d]))
        ).relative_entropy_bits
        truth = pair.relative_entropy_bits()
        rows.append((bits.value - truth, bits.error or np.nan, max(0.1, 0.03 * truth)))
    miss, error, tolerance = np.array(rows).T
    is_bound = np.isnan(error)
    print(
        f"\nRelative entropy, {len(miss)} pairs: {is_bound.sum()} bounds, of which "
        f"{(miss[is_bound] <= 0).sum()} hold; of the rest, "
        f"{(np.abs(miss) < tolerance)[~is_bound].sum()} are within 0.1 bit or 3% and "
        f"{(np.abs(miss) < 2 * error).sum()} within two errors"
    )


STUDIES = {
    "gaussians": gaussians,
    "shapes": other_shapes,
    "lengths": lengths,
    "bounds": bounds,
    "entropy": entropy,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=STUDIES)
    options = parser.parse_args()
    for study in [STUDIES[options.only]] if options.only else STUDIES.values():
        study(options.seeds)
