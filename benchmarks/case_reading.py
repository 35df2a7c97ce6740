"""Reading chains from text, against GetDist."""

from functools import partial

from harness import DATA, Case

IMPORTS_MB = 90  # Python, NumPy and PyArrow


def write_run(n_rows, n_columns, folder):
    """Four files in CosmoMC's layout. One block of rows is repeated, to write them quickly."""
    import io

    import numpy as np

    rng = np.random.default_rng(1)
    names = [f"p{i}" + "*" * (i >= 30) for i in range(n_columns - 2)]
    (folder / f"run{n_rows}.paramnames").write_text("\n".join(names))
    block_rows = min(n_rows // 4, 25_000)
    for index in range(1, 5):
        x = rng.normal(size=(block_rows, n_columns - 2))
        rows = np.column_stack([rng.integers(1, 6, block_rows), (x[:, :30] ** 2).sum(1) / 2, x])
        text = io.BytesIO()
        np.savetxt(text, rows, fmt="%15.7E")
        with (folder / f"run{n_rows}_{index}.txt").open("wb") as file:
            for _ in range(n_rows // 4 // block_rows):
                file.write(text.getbuffer())


def ours(root, folder):
    import pyarrow.compute  # noqa: F401  (imports are not timed on either side)

    from cosmoconcord.io.read import read_chain

    return lambda: float(len(read_chain(folder / root)))


def getdist(root, folder):
    from getdist import chains, loadMCSamples

    chains.print_load_details = False
    return lambda: float(loadMCSamples(str(folder / root), no_cache=True).numrows)


def synthetic(name, n_rows, n_columns, **options):
    root = f"run{n_rows}"
    return Case(
        f"read {name}",
        partial(ours, root),
        prepare=partial(write_run, n_rows, n_columns),
        memory_limit_mb=1.5 * 8e-6 * n_rows * n_columns + IMPORTS_MB,
        **options,
    )


def against_getdist(root):
    return {"peer": partial(getdist, root), "peer_name": "GetDist"}


DES = DATA / "planck18-des-y1" / "DES"

CASES = [
    synthetic("150 MB, 90 columns", 100_000, 90, target=2, **against_getdist("run100000")),
    synthetic("2 MB, 30 columns", 4_000, 30, **against_getdist("run4000")),
    Case("read DES Y1, 20 MB", partial(ours, DES), **against_getdist(DES)),
    synthetic("a million rows by 100", 1_000_000, 100, repeats=1),
    synthetic("ten million rows by 20", 10_000_000, 20, repeats=1),
]
