import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_results import AWKWARD, comparison, every_result, summaries

import cosmoconcord as cc


def named(label):
    return cc.matrix(summaries(2, 1, labels=[label, "other"]))


def read_csv(result):
    return list(csv.DictReader(io.StringIO(cc.table_text(result, "csv"))))


def test_csv_keeps_every_digit():
    row = read_csv(comparison())[0]
    verdict = comparison().verdict
    assert (row["Measure"], row["Remark"]) == ("Parameter shift", "verdict")
    assert float(row["Tension (σ)"]) == verdict.sigma.value
    assert float(row["Tension (σ) error"]) == verdict.sigma.error
    assert float(row["p"]) == verdict.p_value


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", " \r="])
def test_a_name_is_never_a_formula(start):
    assert read_csv(named(f"{start}SUM(1,2)"))[0]["First"] == f"'{start.strip()}SUM(1,2)"


def test_latex_is_escaped_and_plain_ascii():
    row = cc.table_text(named(r"[a]_Λ & \input{x} 5%"), "latex").splitlines()[4]
    assert row.startswith(r"{[}a{]}\_$\Lambda$ \& \textbackslash{}input\{x\} 5\% & other & $")
    assert r"$1.02 \times 10^{-6}$" in cc.table_text(cc.matrix(["x=0+-1", "x=6.911+-1"]), "latex")
    assert all(cc.table_text(result, "latex").isascii() for result in every_result())


@given(st.text(AWKWARD + "|\n\r,`[]#~^", min_size=1))
def test_no_name_changes_the_shape_of_a_table(label):
    result = named(label)
    markdown, latex = (
        re.sub(r"\\.", "", cc.table_text(result, form)).splitlines()
        for form in ("markdown", "latex")
    )
    assert [line.count("|") for line in markdown] == [markdown[0].count("|")] * 3
    assert not set(markdown[2]) & set("<>`[]$")
    assert (len(latex), latex[4].count("&")) == (7, latex[2].count("&"))
    assert not set(re.sub(r"\$[^$]*\$", "", latex[4])) & set("%#_^~$")
    assert [row["Second"] for row in read_csv(result)] == ["other"]


def test_the_ending_chooses_the_format(tmp_path):
    path = cc.write_table(comparison(), tmp_path / "new" / "table.TEX")
    assert path.read_text().startswith(r"\begin{tabular}")
    with pytest.raises(cc.InputError, match=r"\.tex or \.md or \.csv"):
        cc.write_table(comparison(), tmp_path / "table.xlsx")
