"""The accuracy of ln Z from samples, and the calibration of suspiciousness, R and T from chains.

Run as `python benchmarks/study_evidence.py [evidence|calibration] [repeats]`.
"""

import sys

import numpy as np
from harness import ROOT
from scipy import stats

from cosmoconcord.measures.evidence import evidence
from cosmoconcord.measures.evidence_ratio import evidence_ratio_of
from cosmoconcord.measures.pair import prepare_pair
from cosmoconcord.measures.suspiciousness import suspiciousness
from cosmoconcord.measures.verde_t import verde_t_of

sys.path.append(str(ROOT / "tests"))
from curved import SHAPES, curved_chain
from linear_models import random_model, three_chains


def evidence_accuracy(repeats=10):
    print("| Shape | Parameters | Steps | RMS miss | Largest | Mean error | Within 2 errors |")
    for d, thin in ((6, 1), (20, 1), (20, 5)):
        for shape, cut in [*((shape, np.inf) for shape in SHAPES), ("gaussian", 0.0)]:
            results = []
            for seed in range(1000, 1000 + repeats):
                rng = np.random.default_rng(seed)
                chain, truth = curved_chain(shape, d, rng, thin=thin, cut=cut)
                found = evidence(chain, rng=seed).log_evidence
                results.append((abs(found.value - truth), found.error))
            miss, error = np.transpose(results)
            print(
                f"| {shape if cut else 'cut through the peak'} | {d} | {20_000 * thin:,} "
                f"| {np.sqrt((miss**2).mean()):.3f} | {miss.max():.3f} | {error.mean():.3f} "
                f"| {(miss < 2 * error).sum()} of {repeats} |",
                flush=True,
            )


def calibration(repeats=200):
    print("| Parameters | Measure | Share with p < 0.05 | p of a KS test for uniformity |")
    for d in (1, 3, 10):
        rng = np.random.default_rng(d)
        model, p_values = random_model(d, rng), []
        for _ in range(repeats):
            a, b, joint = three_chains(model, model.mock(rng), rng, n=10_000, autocorrelation=0.5)
            pair = prepare_pair(a, b)
            results = suspiciousness(a, b, joint=joint), evidence_ratio_of(pair), verde_t_of(pair)
            p_values.append([result.p_value for result in results])
        measures = ("suspiciousness", "R without a joint run", "T")
        for name, p in zip(measures, np.array(p_values, dtype=float).T, strict=True):
            uniformity = stats.kstest(p, "uniform").pvalue
            print(f"| {d} | {name} | {(p < 0.05).mean():.3f} | {uniformity:.2f} |", flush=True)


if __name__ == "__main__":
    studies = {"evidence": evidence_accuracy, "calibration": calibration}
    for name in sys.argv[1:2] or studies:
        studies[name](*map(int, sys.argv[2:]))
