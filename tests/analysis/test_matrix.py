import json
import math
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sample_results import summaries
from scipy import stats
from synthetic import gaussian_chain

import cosmoconcord as cc
from cosmoconcord.analysis.matrix import worst_of
from cosmoconcord.core.run import Run
from cosmoconcord.measures import densities

H0 = ["H0=67.4+-0.5", "H0=69.8+-1.7", "H0=73.04+-1.04"]


def test_each_cell_is_the_verdict_of_compare_and_fits_are_shared(monkeypatch):
    rng = np.random.default_rng(0)
    runs = [gaussian_chain([i / 2, 0], np.eye(2), 1500, rng, label=f"r{i}") for i in range(5)]
    fits, fit = [], densities.fit_density
    monkeypatch.setattr(densities, "fit_density", lambda *a, **k: fits.append(1) or fit(*a, **k))
    result = cc.matrix(runs, rng=4)
    assert len(result.cells) == 10
    assert 0 < len(fits) <= 10  # where ten separate comparisons fit 20
    alone = cc.compare(runs[2], runs[4], only=["parameter_shift"], rng=4)
    assert result.cells[8].significance.sigma == alone.verdict.sigma


def test_the_worst_pair_is_corrected_for_the_number_of_pairs():
    result = cc.matrix(dict(zip(["CMB", "TRGB", "Cepheids"], H0, strict=True)))
    p = 2 * stats.norm.sf((73.04 - 67.4) / math.hypot(0.5, 1.04))
    assert result.worst == ("CMB", "Cepheids")
    assert result.p_value == pytest.approx(3 * p)
    assert f"Allowing for 3 pairs, they are in tension: {stats.norm.isf(1.5 * p):.2f}σ" in str(
        result
    )


def test_the_correction_holds_for_pairs_that_share_runs():
    rng = np.random.default_rng(1)
    first, second = np.triu_indices(8, 1)
    means = rng.normal(size=(2000, 8))
    log_p = np.log(2) + stats.norm.logsf(np.abs(means[:, first] - means[:, second]) / np.sqrt(2))
    p = np.array([worst_of([*map(cc.Significance, row)], 28).p_value for row in log_p])
    assert 0.02 < np.mean(p < 0.05) < 0.055
    assert np.mean(log_p.min(axis=1) < np.log(0.05)) > 0.4


def test_the_error_and_a_bound_carry_over():
    def log_p(sigma):
        return math.log(2 * stats.norm.sf(sigma))

    low, high = (worst_of([cc.Significance(log_p(s))], 10).sigma.value for s in (3.49, 3.51))
    overall = worst_of([cc.Significance(log_p(3.5), 0.01), cc.Significance(-5, is_bound=True)], 10)
    assert overall.sigma_error == pytest.approx((high - low) / 2, rel=1e-3)
    assert overall.is_bound


def test_a_pair_that_cannot_be_compared_does_not_stop_the_others():
    a, b, c = summaries(3, 2)
    a, b = (replace(run, run=Run(likelihoods=("bao",))) for run in (a, b))
    result = cc.matrix([a, b, c, cc.Gaussian(0, 1, names=["y"], label="apart")])
    assert result.n_compared == 2
    assert "both use bao" in result.skipped["run 0 and run 1"]
    assert "share no parameter" in result.skipped["run 2 and apart"]
    assert "4 of the 6 pairs have no σ" in result.headline


def test_runs_of_one_name_are_told_apart():
    assert cc.matrix(summaries(3, 1, labels="aab")).labels == ("a (1)", "a (2)", "b")


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        (H0[:1], {}, "needs 2 to 100 runs"),
        (H0[0], {}, "not 1"),
        (summaries(1, 1) * 2, {}, "given twice"),
        (H0, {"params": ["ns"]}, "No pair could be compared.*no parameter ns"),
        (H0, {"relation": "later"}, "not a relation"),
        (H0, {"rng": -1}, "seed"),
    ],
)
def test_bad_requests(runs, options, cause):
    with pytest.raises(cc.InputError, match=cause):
        cc.matrix(runs, **options)


def test_runs_in_order_give_the_papers_table_and_figure(data):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "wmap_planck_table.py")
    runs = list(example["read_posteriors"](data / "wmap-planck").values())
    steps = [cell.surprise for cell in cc.matrix(runs, in_order=True).cells]
    assert [round(step.expected_bits.value, 1) for step in steps] == [9.6, 12.6, 12.0]
    assert [s.surprise_bits.value for s in steps] == pytest.approx([16.48, -5.02, 55.97], abs=0.01)

    panels = cc.plots.standardized_triangle(runs).axes
    peaks = {c.get_label(): abs(c.get_xdata()[c.get_ydata().argmax()]) for c in panels[0].lines}
    assert peaks == pytest.approx({"wmap9": 0, "planck13": 5.2, "planck15": 0}, abs=0.3)
    assert "113.8" in panels[-6].get_xlabel()
    loadings = cc.plots.eigenvectors(steps[0]).axes[0].collections[0].get_array()
    assert steps[0].parameters[loadings[:, 0].argmax()] == "logA"


def test_the_command(command):
    code, out, err = command("matrix", *H0)
    assert (code, err) == (0, "")
    assert out.startswith("The worst pair is ")
    assert out.split("Largest tensions")[0].split()[-2:] == ["4.9σ", "1.6σ"]
    assert "lower-tail p" in command("matrix", *H0, "--in-order")[1]
    assert json.loads(command("matrix", *H0, "--json")[1])["n_compared"] == 3
