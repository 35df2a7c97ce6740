import runpy
from pathlib import Path

import numpy as np
import pytest

import cosmoconcord as cc

SIX = ["omegabh2", "omegach2", "theta", "tau", "logA", "ns"]
TWO = ["omegam", "sigma8"]


def moments(chain, params):
    x = np.column_stack([chain[name] for name in params])
    mean = np.average(x, axis=0, weights=chain.weights)
    return cc.Gaussian(mean, np.cov(x.T, aweights=chain.weights, ddof=0), names=params)


# D, ⟨D⟩, S and σ(D) from the module of Seehars et al.; p by numerical integration.
@pytest.mark.parametrize(
    ("runs", "params", "relation", "bits", "p"),
    [
        ("planck joint", SIX, "update", (4.0931, 0.4445, 3.6486, 0.4742), 4.758e-4),
        ("des joint", TWO, "update", (4.7309, 2.9655, 1.7654, 1.1745), 0.08061),
        ("des planck", TWO, "independent", (12.1324, 3.5059, 8.6265, 2.0137), 5.608e-3),
        ("des planck", SIX, "independent", (27.9734, 29.3431, -1.3697, 2.5757), 0.6553),
        ("des planck prior", SIX, "independent", (27.9734, 29.3133, -1.3399, 2.5579), None),
    ],
)
def test_gaussian_surprise_of_planck_and_des(planck_des, runs, params, relation, bits, p):
    a, b, prior = [*(planck_des[name] for name in runs.split()), None][:3]
    found = cc.surprise(a, b, relation=relation, prior=prior, params=params, method="gaussian")
    fields = ("relative_entropy_bits", "expected_bits", "surprise_bits", "scatter_bits")
    assert [getattr(found, field).value for field in fields] == pytest.approx(bits, rel=1e-3)
    if p is not None:
        exact = cc.surprise(moments(a, params), moments(b, params), relation=relation)
        assert exact.p_value == pytest.approx(p, rel=1e-3)
        assert 0.999 * p < found.p_value < (1.6 if relation == "update" else 1.001) * p


@pytest.mark.parametrize("name", ["tau", "logA"])
def test_an_update_that_adds_nothing_shows_no_tension(planck_des, name):
    found = cc.surprise(planck_des["planck"], planck_des["joint"], relation="update", params=[name])
    assert found.sigma is None
    assert "no measurable precision" in found.significance.reason


@pytest.mark.parametrize("params", [None, TWO])
def test_the_curved_update_gets_a_reason_and_no_sigma(planck_des, params):
    found = cc.surprise(planck_des["des"], planck_des["joint"], relation="update", params=params)
    assert found.sigma is None
    assert "DES is far from Gaussian" in found.significance.reason


def test_table_1_of_the_paper(data, capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "wmap_planck_table.py")
    results = example["table"](data / "wmap-planck")
    rounding_of_means = [1.7, 0.1, 4.5]
    for (runs, result), limit in zip(results.items(), rounding_of_means, strict=True):
        d, expected, s, p = example["numbers"](result)
        paper = example["PAPER"][runs]
        assert round(expected, 1) == paper[1]
        assert (d, s) == pytest.approx((paper[0], paper[2]), abs=limit)
        assert 0.5 < p / paper[3] < 2
    first = results["wmap9", "planck13"].directions[0]
    assert first.inverse_eigenvalue == pytest.approx(113.8, abs=0.05)
    assert first.leading_parameters[0] == "logA"
    example["main"](data / "wmap-planck")
    assert "rounded means" in capsys.readouterr().out
