"""Published numbers as input: inline, in YAML, and with a covariance file."""

import subprocess
import sys

import numpy as np
import pytest

import cosmoconcord as cc
from cosmoconcord.io.matrix import read_covmat, read_matrix
from cosmoconcord.io.read import read_posterior

MEAN, COV = [67.4, 0.315], [[0.25, -0.0028], [-0.0028, 0.007**2]]
PARAMETERS = "parameters:\n  H0: 67.4 +- 0.5\n  omegam: 0.315 ± 7e-3\n"


def read_yaml(content, folder):
    (folder / "fit.covmat").write_text("# ns Omega_m H0\n1 0 0\n0 4.9e-5 -0.0028\n0 -0.0028 0.25\n")
    (folder / "fit.yaml").write_text(content, encoding="utf-8")
    return read_posterior(folder / "fit.yaml")


@pytest.mark.parametrize(
    "text", ["H0=73.04+-1.04", " H0 = 73.04 ± 1.04", "H0=73.04+/-1.04", "h=0.7304+-104e-4"]
)
def test_inline(text):
    summary = read_posterior(text)
    assert summary.names == ("H0",)
    assert (*summary.mean, *summary.std) == pytest.approx((73.04, 1.04))


def test_several_inline_values_are_independent():
    summary = read_posterior("w0=−0.9+-0.1,Omega_m=0.3+-0.02")
    assert summary.names == ("w", "omegam")
    np.testing.assert_allclose(summary.cov, np.diag([0.01, 0.0004]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("H0=73.3+1.7-1.8", "unequal errors"),
        ("H0=73.3^{+1.7}_{-1.8}", "unequal errors"),
        ("H0=73.04", "not a mean and an error"),
        ("H0=73,04+-1,04", "decimal points"),
        ("H0=73+-0", "positive error"),
        ("H0=73+-1,H0=70+-1", "twice"),
        ("H0=73+-1,h=0.7+-0.1", "twice"),
        ("", "path is empty"),
        ("chains/w=-1/run", "neither a file"),
    ],
)
def test_bad_inline(text, cause):
    with pytest.raises(cc.InputError, match=cause):
        read_posterior(text)


@pytest.mark.parametrize(
    "content",
    [
        PARAMETERS + "correlations:\n  omegam, H0: -0.8\n",
        PARAMETERS + "correlations: [[H0, omegam, -0.8]]\n",
        PARAMETERS + "correlations: [[1, -0.8], [-0.8, 1]]\n",
        "parameters: {h: [0.674, 0.005], omegam: {mean: 0.315, std: 7e-3}}\n"
        "correlations: {h omegam: -0.8}",
        "parameters: {H0: 67.4, omegam: 0.315}\ncovmat: fit.covmat\n",
        PARAMETERS + "covmat: fit.covmat\n",
    ],
)
def test_yaml_forms(content, tmp_path):
    summary = read_yaml(content, tmp_path)
    assert (summary.names, summary.label) == (("H0", "omegam"), "fit")
    np.testing.assert_allclose(summary.mean, MEAN)
    np.testing.assert_allclose(summary.cov, COV)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no block `parameters`"),
        ("parameters: [", "not valid YAML"),
        (PARAMETERS + "corelations: {}\n", "Use only"),
        (PARAMETERS + "  H0: 70 +- 1\n", "line 4: H0 is given twice"),
        (PARAMETERS + "  ns: 0.96\n", "ns has no error"),
        (PARAMETERS + "  ns: {mean: 1, variance: 2}\n", "one `error`"),
        (PARAMETERS + "  ns: .nan\n", "not a mean"),
        (PARAMETERS + "correlations: {H0 ns: 0.1}\n", "not a pair"),
        (PARAMETERS + "correlations: {H0 omegam: 80}\n", "between"),
        (PARAMETERS + "correlations: [[0.25, 0], [0, 4.9e-5]]\n", "ones on the diagonal"),
        (PARAMETERS + "  tau: 0.05\ncovmat: fit.covmat\n", "has no tau"),
        (PARAMETERS + "covmat: other.covmat\n", "other.covmat cannot be read"),
    ],
)
def test_bad_yaml(content, cause, tmp_path):
    with pytest.raises(cc.InputError, match=cause):
        read_yaml(content, tmp_path)


def test_matrices(tmp_path):
    path = tmp_path / "cross.txt"
    path.write_text("1, 2\n3, 4\n")
    names, matrix = read_matrix(path)
    assert (names, matrix.tolist()) == (None, [[1, 2], [3, 4]])
    with pytest.raises(cc.InputError, match="does not name"):
        read_covmat(path)
    path.write_text("# omegabh2 h\n1 0\n0 1\n")
    assert read_covmat(path)[0] == ("ombh2", "h")
    path.write_text("1 2\n3\n")
    with pytest.raises(cc.InputError, match="line 2"):
        read_matrix(path)


def test_summaries_need_no_heavy_import(tmp_path):
    read_yaml(PARAMETERS, tmp_path)
    code = (
        "import sys; from cosmoconcord.io.read import read_posterior as read;"
        "read('H0=70+-1'); read(sys.argv[1]);"
        "print(sorted({'pyarrow', 'scipy', 'h5py'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", code, str(tmp_path / "fit.yaml")]
    assert subprocess.check_output(command, text=True).strip() == "[]"
