"""Files with fewer columns, settings or companions than their usual writers give them."""

import numpy as np
import pytest

from cosmoconcord.core.errors import InputError
from cosmoconcord.io.read import read_chain

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2))
CHI2 = (X**2).sum(axis=1)
WEIGHTS = RNG.integers(1, 4, len(X))
ONES = np.ones(len(X))
COBAYA = "weight minuslogpost a b minuslogprior chi2"


def write(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), header=header)
    return path


@pytest.mark.parametrize("has_names_file", [False, True])
def test_a_header_of_weight_and_minuslogpost_needs_no_more_of_cobaya(has_names_file, tmp_path):
    write(tmp_path / "run_1.txt", "weight minuslogpost a b", WEIGHTS, CHI2 / 2, X)
    if has_names_file:
        (tmp_path / "run.paramnames").write_text("a\nb\n")
    for root in ("run", "run_", "run."):
        chain = read_chain(tmp_path / root)
        assert chain.names == ("a", "b")
        assert chain.weights == pytest.approx(WEIGHTS)


@pytest.mark.parametrize("offset", [0, 500])
def test_an_offset_in_a_large_log_posterior_is_no_temperature(offset, tmp_path):
    chi2 = CHI2 + 5000
    path = write(tmp_path / "run.1.txt", COBAYA, WEIGHTS, chi2 / 2 + offset, X, 0 * ONES, chi2)
    assert read_chain(path).weights == pytest.approx(WEIGHTS)


def test_a_temperature_is_found_in_a_large_log_posterior(tmp_path):
    chi2 = CHI2 + 5000
    path = write(tmp_path / "run.1.txt", COBAYA, WEIGHTS, chi2 / 4, X, 0 * ONES, chi2)
    assert read_chain(path).weights == pytest.approx(WEIGHTS * np.exp((CHI2.min() - CHI2) / 4))


@pytest.mark.parametrize(
    ("params", "bounds"),
    [("{a: [-9, 9], b: [-8, 8, 0, 1, 1]}", {"a": (-9, 9), "b": (-8, 8)}), ("{a: {latex: a}}", {})],
)
def test_cobaya_parameters_in_short_form_are_sampled(params, bounds, tmp_path):
    path = write(tmp_path / "run.1.txt", COBAYA, WEIGHTS, CHI2 / 2, X, 0 * ONES, CHI2)
    (tmp_path / "run.input.yaml").write_text(f"params: {params}\n")
    chain = read_chain(path)
    assert (chain.sampled, chain.bounds) == (("a", "b"), bounds)


def test_cosmosis_output_without_its_settings_keeps_its_evidence(tmp_path):
    header = "toy--a\tTOY--B\tlog_weight\tprior\tpost"
    path = write(tmp_path / "run.txt", header, X, np.log(WEIGHTS), 0 * ONES, -CHI2 / 2)
    path.write_text(path.read_text() + "#log_z=-5\n")
    chain = read_chain(path)
    assert (chain.sampled, chain.run.log_evidence.value) == (("toy--a",), -5)


def test_renamed_montepython_chains_take_their_scales_from_log_param(tmp_path):
    write(tmp_path / "run_1.txt", "", WEIGHTS, CHI2 / 2, X[:, 0])
    (tmp_path / "log.param").write_text("data.parameters['a'] = [0, None, None, 1, 0.1, 'cosmo']")
    assert read_chain(tmp_path)["a"] == pytest.approx(X[:, 0] / 10)


@pytest.mark.parametrize(
    ("name", "line"), [("run.stats", "log(Z) ="), ("runstats.dat", "Global Log-Evidence :")]
)
def test_an_evidence_needs_no_line_end(name, line, tmp_path):
    path = write(tmp_path / "run.txt", "", WEIGHTS, CHI2, X)
    (tmp_path / name).write_text(f"{line} -3.4 +/- 0.1")
    stored = read_chain(path).run.log_evidence
    assert (stored.value, stored.error) == (-3.4, 0.1)


def test_a_star_in_a_header_marks_a_derived_column(tmp_path):
    chain = read_chain(write(tmp_path / "table.txt", "wgt a b*", WEIGHTS, X))
    assert (chain.names, chain.derived) == (("a", "b"), ("b",))
    assert chain.weights == pytest.approx(WEIGHTS)


@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS / WEIGHTS.sum()])
def test_weights_named_w_are_not_taken_for_dark_energy(weights, tmp_path):
    path = write(tmp_path / "table.txt", "w a b", weights, X)
    with pytest.raises(InputError, match="looks like weights"):
        read_chain(path)
    assert read_chain(path, weight_column="w").weights == pytest.approx(weights)


@pytest.mark.parametrize("header", ["weights, mloglike, a, b", "mult -LogLkl a b"])
def test_montepython_names_in_a_header(header, tmp_path):
    chain = read_chain(write(tmp_path / "table.txt", header, WEIGHTS, CHI2 / 2, X))
    assert chain.names == ("a", "b")
    assert chain.weights == pytest.approx(WEIGHTS)
    assert chain.log_likelihood == pytest.approx(-CHI2 / 2)


def test_a_csv_with_labels_and_weights_in_its_index(tmp_path):
    header = ",,a,b,logL\nlabels,,$a$,$b$,$\\ln L$\n,weights,,,"
    rows = np.column_stack([np.arange(len(X)), WEIGHTS, X, -CHI2 / 2])
    np.savetxt(tmp_path / "run.csv", rows, delimiter=",", header=header, comments="")
    chain = read_chain(tmp_path / "run.csv")
    assert chain.names == ("a", "b")
    assert chain.weights == pytest.approx(WEIGHTS)


@pytest.mark.parametrize(
    ("log_weight", "post", "names"),
    [(-500, -500, 2), (-np.inf, -500, 2), (np.nan, -np.inf, 2), (0, -1, 1)],
)
def test_a_failed_row_without_weight_costs_no_derived_column(log_weight, post, names, tmp_path):
    rows = np.column_stack([X, 0 * ONES, 0 * ONES, -CHI2 / 2])
    rows[3, 1:] = np.nan, log_weight, 0, post
    header = "toy--a\tTOY--B\tlog_weight\tprior\tpost"
    chain = read_chain(write(tmp_path / "run.txt", header, rows))
    assert chain.samples.shape == (len(X) + 1 - names, names)


def test_a_named_file_is_never_replaced_by_numbered_ones(tmp_path):
    write(tmp_path / "run_1.txt", "", WEIGHTS, CHI2 / 2, X)
    other = write(tmp_path / "run.txt", "", WEIGHTS, CHI2 / 2, X + 5)
    (tmp_path / "run.paramnames").write_text("a\nb\n")
    assert read_chain(tmp_path).samples == pytest.approx(X)
    with pytest.raises(InputError, match="shares its root"):
        read_chain(other)
