"""Text tables as people and programs save them, and tables in memory."""

import chain_files as known
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cosmoconcord as cc
from cosmoconcord.io import text
from cosmoconcord.io.objects import as_chain
from cosmoconcord.io.read import read_chain
from cosmoconcord.io.table import read_table

CLEAN = "a,w,weight\n1.5,-2.25,1\n3.5,0.125,2\n-0.5,4.75,3\n"


def read_text(content, folder, name="table.csv", **options):
    (folder / name).write_bytes(content.encode())
    return read_chain(folder / name, **options)


@given(
    values=arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 5)), elements=st.floats()),
    gap=st.sampled_from([" ", "\t", "   "]),
    line_end=st.sampled_from(["\n", "\r\n", " \n\n", " # note\n"]),
    block_bytes=st.integers(3, 300),
)
def test_every_number_is_read_exactly(tmp_path_factory, values, gap, line_end, block_bytes):
    path = tmp_path_factory.mktemp("table") / "table.txt"
    path.write_bytes("".join(gap.join(map(repr, r)) + line_end for r in values.tolist()).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block_bytes)
        table = read_table([path])
    np.testing.assert_array_equal(np.transpose(table.columns), values)
    np.testing.assert_array_equal(table.lines, 1 + line_end.count("\n") * np.arange(len(values)))


def test_fortran_exponents(tmp_path):
    (tmp_path / "table.txt").write_text("0.15-101 2.5D+00 +1.0E-002\n")
    assert np.ravel(read_table([tmp_path / "table.txt"]).columns).tolist() == [1.5e-102, 2.5, 0.01]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        CLEAN.replace("\n", ",\n").replace("weight,", "weight,notes"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Posterior samples 2024,,\n\n" + CLEAN,
        "# made by hand\n# " + CLEAN.replace(",", "  "),
        '"","a","w","weight"\n"1",1.5,-2.25,1\n"2",3.5,0.125,2\n"3",-0.5,4.75,3\n',
        "a,run,w,Weight\n1.5,Planck 2018,-2.25,1\n3.5,DES,0.125,2\n-0.5,DES,4.75,3\n",
    ],
)
def test_saved_forms_give_the_clean_result(content, tmp_path):
    chain = read_text(content, tmp_path)
    assert chain.names == ("a", "w")
    assert chain.samples.tolist() == [[1.5, -2.25], [3.5, 0.125], [-0.5, 4.75]]
    assert chain.weights.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no row of numbers"),
        (CLEAN.replace("3.5", ""), "line 3: 2 values"),
        (CLEAN.replace("3.5", "3.5x"), "line 3: '3.5x' is not a number"),
        (CLEAN.replace("1.5", "oops"), "line 2: 'oops' is not a number"),
        (CLEAN.replace("3.5", "#DIV/0!"), "line 3: '#DIV/0!' is not a number"),
        (CLEAN.replace("3.5", "nan"), "line 3: a is not finite"),
        (CLEAN.replace(",2\n", ",-2\n"), "line 3: the weight is negative"),
        (CLEAN.replace("a,w", "a,a"), "name a is repeated"),
        (CLEAN.replace("a,w", "a,log_weight"), "weight column"),
        ("a;b\n1,234;5\n2,345;6\n", "decimals or thousands"),
        (CLEAN.partition("\n")[2], "does not name its 3 columns"),
    ],
)
def test_what_is_unclear_is_refused(content, cause, tmp_path):
    with pytest.raises(cc.InputError, match=cause):
        read_text(content, tmp_path)


@pytest.mark.parametrize("write", known.TEXT)
@pytest.mark.parametrize("lost", [3, 25])
def test_a_run_still_being_written_loads_and_says_so(write, lost, tmp_path):
    source = write(tmp_path)
    whole = read_chain(source)
    with open(whole.run.files[0], "r+b") as file:  # noqa: PTH123
        file.truncate(file.seek(0, 2) - lost)
    chain = read_chain(source)
    assert len(chain) == len(whole) - 1
    assert "still be being written" in " ".join(chain.run.notes)


def test_a_damaged_row_names_its_file_and_line(tmp_path):
    root = known.cobaya(tmp_path)
    lines = (tmp_path / "run.2.txt").read_text().splitlines()
    lines[99] = lines[99][:40]
    (tmp_path / "run.2.txt").write_text("\n".join(lines))
    with pytest.raises(cc.InputError, match=r"run\.2\.txt, line 100"):
        read_chain(root)


def test_tables_in_memory():
    columns = known.table_columns(200)
    x = np.column_stack([columns["x"], columns["y"]])
    records = np.rec.fromarrays(list(columns.values()), names=list(columns))
    for source in (columns, pd.DataFrame(columns), pa.table(columns), records):
        known.assert_is_the_gaussian(as_chain(source))
    for source in (x, x.tolist(), x.reshape(-1, 4, 2), {"samples": x, "names": ["a", "b"]}):
        np.testing.assert_array_equal(as_chain(source, names=["a", "b"]).samples, x)
    assert x.flags.writeable
    for source in (None, object(), [], {}, [[1, 2], [3]], {"a": [1, 2], "b": [1]}):
        with pytest.raises(cc.InputError):
            as_chain(source)


def test_a_likelihood_column_of_the_wrong_sign_is_refused():
    columns = known.table_columns(200)
    with pytest.raises(cc.InputError, match="minusloglike"):
        as_chain(columns | {"loglike": -columns["loglike"]})
    columns["-loglike"] = -columns.pop("loglike")
    known.assert_is_the_gaussian(as_chain(columns))


def test_the_first_of_several_damaged_blocks_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 8)
    (tmp_path / "table.txt").write_text("1.0 2.0\n" * 20 + "1.0 oops\n" * 20 + "1.0\n" * 2)
    with pytest.raises(cc.InputError, match=r"line 21\b"):
        read_table([tmp_path / "table.txt"])
