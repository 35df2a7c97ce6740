import json
import subprocess
import sys

import numpy as np
import pytest

import cosmoconcord as cc


def write_run(root, samples, names):
    rows = np.column_stack([np.ones(len(samples)), np.zeros(len(samples)), samples])
    np.savetxt(f"{root}.txt", rows)
    root.with_suffix(".paramnames").write_text("\n".join(names))
    return root


def test_the_main_job(command, data):
    planck = data / "planck18-des-y1" / "Planck18TTTEEE"
    code, out, err = command("compare", planck, f"{planck}_DES", "--relation", "update", "--json")
    result = json.loads(out)
    assert (code, err, result["schema"]) == (0, "", 1)
    assert result["parameters"] == ["ombh2", "omch2", "theta_MC_100", "tau", "logA", "ns"]
    assert result["verdict"]["sigma"]["value"] == pytest.approx(3.49, abs=0.1)
    surprise = result["measures"]["surprise"]
    assert surprise["surprise_bits"]["value"] == pytest.approx(3.6486, rel=1e-3)
    assert {"inverse_eigenvalue", "shift", "surprise_bits", "loadings"} <= {
        *surprise["directions"][0]
    }


def test_planck_against_a_published_h0(command, data):
    _, out, _ = command("compare", data / "planck18-des-y1" / "Planck18TTTEEE", "H0=73.04+-1.04")
    assert out.startswith("Planck18TTTEEE and ")
    assert " are in tension: 3.94 ± " in out.splitlines()[0]


def test_inspect(command, data):
    run = data / "formats" / "cobaya-mcmc"
    result = json.loads(command("inspect", run, "--json")[1])
    assert result["parameters"]["H0"]["mean"] == pytest.approx(67.6, abs=0.1)
    assert result["mean_log_likelihood"]["value"] == pytest.approx(-2921.7, abs=0.1)
    assert result["log_evidence"] is None
    text = command("inspect", run)[1]
    assert all(word in text for word in ("lcdm.2.txt", "burn-in", "R−1", "effective", "supports"))


def test_models(command, data):
    folder = data / "des-sn-desi-bao"
    runs = [*folder.glob("*/dovekie_bao_[lw]*")]
    code, out, _ = command("models", *runs, "--prior-odds", "1,1")
    assert code == 0
    assert "1.118" in out


def test_demo(command, tmp_path):
    code, out, err = command("demo", "--output", tmp_path, "--json")
    result = json.loads(out)
    assert code == 0
    assert result["verdict"]["sigma"]["value"] < 1
    assert str(tmp_path / "report.html") in err
    assert "<svg" in (page := (tmp_path / "report.html").read_text()) or "data:image" in page
    joint = cc.inspect(tmp_path / "desi_all").parameters
    assert joint["omegam"].mean == pytest.approx(0.2975, abs=0.001)
    assert joint["hrdrag"].mean == pytest.approx(101.54, abs=0.1)


def test_a_cross_covariance_file(command, tmp_path):
    (tmp_path / "cross.txt").write_text("# H0\n0.5\n")
    arguments = ["H0=70+-1", "H0=73+-1", "--cross-cov", tmp_path / "cross.txt", "--json"]
    verdict = json.loads(command("compare", *arguments)[1])["verdict"]
    assert verdict["sigma"]["value"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("missing", "bad"),
        ("unshared", "share no parameter"),
        ("singular", "singular"),
        ("nan", "not finite"),
        ("short", "too few effective samples"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(command, tmp_path, fault, words):
    x = np.random.default_rng(0).normal(size=(2000, 2))
    good = write_run(tmp_path / "good", x, "xy")
    tables = {"singular": x[:, [0, 0]], "nan": np.where(x == x[900, 1], np.nan, x), "short": x[:20]}
    if fault != "missing":
        write_run(tmp_path / "bad", tables.get(fault, x), "uv" if fault == "unshared" else "xy")
    code, out, err = command("compare", good, tmp_path / "bad")
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert words in err
    assert "bad" in err


@pytest.mark.parametrize("option", ["--relation", "--only", "--params", "--burn-in"])
def test_a_bad_option_is_named(command, tmp_path, option):
    run = write_run(tmp_path / "run", np.random.default_rng(0).normal(size=(500, 2)), "xy")
    code, _, err = command("compare", run, run, option, "wrong")
    assert code == 2
    assert "wrong" in err


def test_names_are_not_read_as_markup(command, tmp_path):
    samples = np.random.default_rng(0).normal(size=(500, 2))
    out = command("inspect", write_run(tmp_path / "run", samples, ["[/bold]", "a\x1b[31m"]))[1]
    assert "[/bold]" in out
    assert "\x1b" not in out


def test_summaries_are_compared_without_heavy_imports():
    script = (
        "import sys, cosmoconcord.cli.main as m\n"
        "m.app(['compare', 'H0=67.4+-0.5', 'H0=73.04+-1.04'], standalone_mode=False)\n"
        "print({'matplotlib', 'scipy.stats', 'pyarrow', 'h5py', 'getdist'} & {*sys.modules})"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "4.89σ" in out.stdout
    assert out.stdout.endswith("set()\n")


def test_files_are_written_although_the_pipe_has_closed(tmp_path):
    arguments = ["compare", "H0=67+-1", "H0=73+-1", "--table", tmp_path / "table.csv"]
    command = [sys.executable, "-m", "cosmoconcord", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert "Parameter shift" in (tmp_path / "table.csv").read_text()
