import hashlib
import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sample_results import AWKWARD, comparison, every_result, summaries

import cosmoconcord as cc

# Runs beside the report, which allows no script of its own.
PROBE = """
const measure = (frame) => ({
  overflow: frame.document.documentElement.scrollWidth - frame.innerWidth,
  images: [...frame.document.images].map((image) => image.naturalWidth > 0),
  requests: frame.performance.getEntriesByType("resource").length,
  injected: frame.document.getElementById("x") !== null,
  first: frame.document.querySelector("h1").textContent,
});
onload = () => { document.body.textContent = JSON.stringify([frames[0], frames[1]].map(measure)); };
"""
OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture
def two_tables(tmp_path):
    rng = np.random.default_rng(0)
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for mean, path in enumerate(paths):
        np.savetxt(path, rng.normal(mean, 1, (500, 1)), header="x", comments="")
    return paths


def test_the_report_opens_in_chromium_at_both_widths(tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    runs = summaries(2, 2, names=[AWKWARD, "y"], labels=["a_long_name" * 6, AWKWARD])
    result = cc.compare(*runs)
    page = cc.write_report(result, tmp_path / "report.html", posteriors=runs, command=AWKWARD)
    source = html.escape(page.read_text(encoding="utf-8"))
    frames = "".join(f'<iframe width={width} srcdoc="{source}"></iframe>' for width in (1200, 360))
    probe = tmp_path / "probe.html"
    probe.write_text(f'<meta charset="utf-8">{frames}<script>{PROBE}</script>', encoding="utf-8")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [
        *OFFLINE.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * is_root,
    ]
    shown = subprocess.run(
        [chromium, *flags, "--dump-dom", probe.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    desktop, phone = json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout)[1]))
    for view in (desktop, phone):
        assert view.pop("overflow") <= 0
        assert view == {
            "images": [True] * 6,
            "requests": 0,
            "injected": False,
            "first": result.headline,
        }


def test_the_report_holds_every_section_and_links_to_nothing(tmp_path):
    page = cc.write_report(comparison(), tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<(?:header|section) id="(\w+)"', page) == [
        *("verdict", "figures", "measures", "parameters", "diagnostics"),
        *("skipped", "references", "provenance"),
    ]
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert not re.search(r"<script|url\(|@import", page)
    text = html.unescape(page)
    for measure in comparison().measures.values():
        assert all(words in text for words in (measure.how_to_read, *measure.references))


def test_every_result_has_a_report(tmp_path):
    for result in every_result():
        page = cc.write_report(result, tmp_path / "report.html", plates=[])
        assert result.title in html.unescape(page.read_text(encoding="utf-8"))
        assert AWKWARD not in page.read_text(encoding="utf-8")


def test_one_command_writes_everything(command, two_tables, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    report, plots, table = (tmp_path / "out" / name for name in ("r.html", "plots", "t.md"))
    outputs = ["--report", report, "--plots", plots, "--table", table]
    code, out, err = command("matrix", *two_tables, "--json", "--seed", "7", *outputs)
    assert (code, json.loads(out)["kind"]) == (0, "matrix")
    assert all(str(path) in err for path in (report, plots, table))
    starts = {path.name: path.read_bytes()[:4] for path in plots.glob("matrix.*")}
    assert starts == {"matrix.pdf": b"%PDF", "matrix.png": b"\x89PNG", "matrix.svg": b"<?xm"}
    assert b"Type3" not in (plots / "triangle.pdf").read_bytes()
    page = report.read_text(encoding="utf-8")
    assert f"~/first.csv<br><code>{hashlib.sha256(two_tables[0].read_bytes()).hexdigest()}" in page
    assert "<dt>seed</dt><dd>7</dd>" in page
    assert f"cosmoconcord {cc.__version__}" in page
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("--report", "report.pdf", "End the name with .html"),
        ("--table", "table.txt", "End the name with .tex"),
        ("--report", "folder.html", "is a folder"),
        ("--plots", "first.csv", "is a file"),
        ("--report", "first.csv/report.html", "is a file"),
    ],
)
@pytest.mark.usefixtures("two_tables")
def test_a_bad_output_fails_before_anything_is_read(command, tmp_path, option, name, cause):
    (tmp_path / "folder.html").mkdir()
    for job in ("matrix", "compare", "models"):
        code, _, err = command(job, "missing", "absent", option, tmp_path / name)
        assert (code, cause in err) == (2, True), err


def test_an_output_never_overwrites_an_input(command, two_tables, tmp_path):
    before = two_tables[0].read_bytes()
    (tmp_path / "link").symlink_to(tmp_path)
    code, _, err = command("compare", *two_tables, "--table", tmp_path / "link" / "first.csv")
    assert (code, "is an input" in err) == (2, True)
    with pytest.raises(cc.InputError, match="is an input"):
        cc.write_table(cc.compare(*two_tables), two_tables[0])
    assert two_tables[0].read_bytes() == before


def test_a_matrix_cites_its_measure(tmp_path):
    runs = [cc.Gaussian([mean], [[1]], names=["x"], label=f"run {mean}") for mean in range(3)]
    assert "Raveri and Doux" in cc.write_report(cc.matrix(runs), tmp_path / "m.html").read_text()
