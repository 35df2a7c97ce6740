"""Table 1 of Seehars et al. (2016, arXiv:1510.08483), from published means and covariances.

    python examples/wmap_planck_table.py FOLDER

FOLDER holds means.txt and the Planck Collaboration's wmap9, planck13 and planck15 .covmat files.
"""

import sys
from pathlib import Path

import numpy as np

import cosmoconcord as cc

PAPER = {  # D, ⟨D⟩ and S in bits, and p
    ("wmap9", "planck13"): (27.3, 9.6, 17.6, 2e-3),
    ("wmap9", "planck15"): (7.6, 12.6, -5.1, 7e-2),
    ("planck13", "planck15"): (68.4, 12.0, 56.3, 4e-5),
}
LIMITS = """\
⟨D⟩ needs no means, and matches every digit that the paper prints. D, S and p rest on rounded means,
whose rounding alone moves S by ±1.7, ±0.1 and ±4.5 bits. p is the tail on the side of S's sign.
The paper's leading inverse eigenvalue, 120.6, is in H0 and As; in theta and logA it is {:.1f}."""


def read_posteriors(folder: Path) -> dict[str, cc.Gaussian]:
    lines = [line.lstrip("# ").split() for line in (folder / "means.txt").read_text().splitlines()]
    start = next(i for i, words in enumerate(lines) if words[0] == "run")
    names, posteriors = lines[start][1:], {}
    for run, *means in lines[start + 1 :]:
        path = folder / f"{run}.covmat"
        order = [path.read_text().splitlines()[0].split()[1:].index(name) for name in names]
        cov = np.loadtxt(path)[np.ix_(order, order)]
        posteriors[run] = cc.Gaussian(np.array(means, float), cov, names=names, label=run)
    return posteriors


def table(folder: Path) -> dict[tuple[str, str], cc.Surprise]:
    runs = read_posteriors(folder)
    return {(a, b): cc.surprise(runs[a], runs[b], relation="independent") for a, b in PAPER}


def numbers(result: cc.Surprise) -> tuple[float, float, float, float]:
    surprise = result.surprise_bits.value
    p = result.p_value if surprise > 0 else result.p_value_lower
    return result.relative_entropy_bits.value, result.expected_bits.value, surprise, p


def main(folder: Path) -> None:
    results = table(folder)
    print(f"{'here (paper)':22}" + "".join(f"{h:>18}" for h in ("D", "⟨D⟩", "S", "p")))
    for (a, b), result in results.items():
        cells = (f"{x:.4g} ({y:g})" for x, y in zip(numbers(result), PAPER[a, b], strict=True))
        print(f"{a + ' → ' + b:22}" + "".join(f"{cell:>18}" for cell in cells))
    first = results["wmap9", "planck13"]
    print(f"\n{first.explanation}\n\n{LIMITS.format(first.directions[0].inverse_eigenvalue)}")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
