"""Every reader on damaged and oversized files: a right answer or a clear error."""

import gzip
import subprocess
import sys

import chain_files as known
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosmoconcord as cc
from cosmoconcord.io import limits
from cosmoconcord.io.read import read_chain, read_posterior
from cosmoconcord.io.write import write_chain


def written(folder, n):
    return write_chain(read_chain(known.cobaya(folder / "source", n)), folder / "copy")


def yaml_summary(folder, n):
    (folder / "fit.covmat").write_text("# x y\n0.25 0.1\n0.1 4\n")
    (folder / "fit.yaml").write_text("parameters:\n  x: 1 +- 0.5\n  y: -2\ncovmat: fit.covmat\n")
    return folder / "fit.yaml"


def margestats(folder, n):
    (folder / "fit.covmat").write_text("# x y\n0.25 0.1\n0.1 4\n")
    (folder / "fit.minimum").write_text("-log(Like) = 2\n\n 1 1.0 x x\n 2 0.5 chi2_prior c\n")
    (folder / "fit.margestats").write_text(
        "limits\n\nparameter mean sddev\nx 1 0.5\ny -2 2\nz* 3 1\n"
    )
    return folder / "fit"


WRITERS = [*known.ALL, written, yaml_summary, margestats]
JUNK = [
    b"",
    b"nan",
    b"-inf",
    b"1e999",
    b"-1",
    b"0",
    b"\n",
    b"#",
    b"x",
    b"\0",
    b"\xff",
    b" ",
    b",",
    b"[",
    b'"',
]


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


@pytest.fixture(scope="module", params=WRITERS)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    source = request.param(folder, 40)
    return folder, source, contents(folder), read_posterior(source, burn_in=0)


def read_damaged(run, data, damage, **options):
    """The posterior with one file damaged, or None if it is refused."""
    folder, source, files, _ = run
    path = data.draw(st.sampled_from(list(files)))
    damaged = files | {path: damage(files[path])}
    path.write_bytes(damaged[path])
    try:
        posterior = read_posterior(source, **options)
    except cc.InputError:
        return None
    finally:
        after = contents(folder)
        path.write_bytes(files[path])
        assert after == damaged
    fields = ("samples", "weights", "log_likelihood", "log_prior", "mean", "cov")
    for values in (getattr(posterior, name, None) for name in fields):
        assert values is None or np.isfinite(values).all()
    return posterior


def assert_only_true_rows(posterior, whole):
    if isinstance(posterior, cc.Chain) and posterior.names == whole.names:
        assert set(map(tuple, posterior.samples)) <= set(map(tuple, whole.samples))


@given(data=st.data())
def test_truncated(run, data):
    def truncate(content):
        return content[: data.draw(st.integers(0, len(content)))]

    assert_only_true_rows(read_damaged(run, data, truncate, burn_in=0), run[-1])


@given(data=st.data())
def test_lines_swapped_repeated_or_lost(run, data):
    def reorder(content):
        lines = content.splitlines(keepends=True)
        i, j = (data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
        choices = [(lines[j], lines[i]), (lines[j], lines[j]), (b"", lines[j])]
        lines[i], lines[j] = data.draw(st.sampled_from(choices))
        return b"".join(lines)

    posterior = read_damaged(run, data, reorder)
    if isinstance(posterior, cc.Chain) and posterior.run.format in (
        "getdist",
        "cobaya",
        "cosmosis",
    ):
        assert_only_true_rows(posterior, run[-1])


@given(data=st.data())
def test_bytes_overwritten(run, data):
    def overwrite(content):
        start, length = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 20))
        return content[:start] + data.draw(st.sampled_from(JUNK)) + content[start + length :]

    posterior = read_damaged(run, data, overwrite)
    assert posterior is None or posterior.names


def oversized_inputs(folder):
    member = gzip.compress(b"1 2 3 4\n" * 2**19)
    (folder / "expands.txt.gz").write_bytes(gzip.compress(b"a b c d\n") + member * 5000)
    yield "expands.txt.gz", "after decompression"
    wide = limits.MOST_COLUMNS + 1
    (folder / "wide.csv").write_text(
        ",".join(f"p{i}" for i in range(wide)) + "\n" + "1," * wide + "\n"
    )
    yield "wide.csv", "columns; the limit"
    (folder / "line.txt").write_text("a b\n" + "1 2\n" * 400 + "1" * 3 * limits.MOST_LINE_BYTES)
    yield "line.txt", "longer than the limit"
    (folder / "deep.yaml").write_text("[" * 500 + "]" * 500)
    yield "deep.yaml", "nested deeper"
    (folder / "loop.yaml").write_text("a: &a [*a, *a]\n")
    yield "loop.yaml", "nested deeper"
    levels = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)]
    (folder / "aliases.yaml").write_text("a0: &a0 x\n" + "".join(levels))
    yield "aliases.yaml", "aliases"
    with h5py.File(folder / "sparse.nc", "w") as file:
        file.create_dataset("posterior/x", (4, 10**10), float, chunks=True)
    yield "sparse.nc", "after decompression"
    with (folder / "claims.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**10, 4)}
        np.lib.format.write_array_header_1_0(file, header)
    yield "claims.npy", "after decompression"


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory with setrlimit")
def test_inputs_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    causes = dict(oversized_inputs(tmp_path))
    code = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from cosmoconcord.io.read import InputError, read_posterior
for name in sys.argv[1:]:
    try:
        read_posterior(name)
    except InputError as error:
        print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", code, *causes], cwd=tmp_path, text=True)
    for cause, message in zip(causes.values(), output.splitlines(), strict=True):
        assert cause in message
