"""The same results on any workers, after a crash and after a resume."""

import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import cosmoconcord as cc
from cosmoconcord.simulation.workers import working

MODEL = """
import numpy as np
from scipy.stats import uniform
import cosmoconcord as cc

print("a model may print")
prior = {"a": uniform(-5, 10), "b": uniform(-5, 10)}
first = cc.Dataset([0, 0, 0], np.eye(3), lambda t: t @ [[1, 0, 1], [0, 1, 1]])
second = cc.Dataset([1, 2, 3], np.eye(3), lambda t: t @ [[1, 0, 1], [0, 1, 1]])
"""


def surprise(fatal_once=None, value=1.0, **options):
    """A closure, and tight enough that workers call it. It kills the first worker that does."""
    parent = os.getpid()

    def model(theta):
        if fatal_once and os.getpid() != parent and not fatal_once.exists():
            fatal_once.touch()
            os._exit(1)
        return theta + 0.1 * theta**2

    first = cc.Dataset([0, 0], np.eye(2), lambda theta: theta)
    second = cc.Dataset([value, 0], 1e-4 * np.eye(2), model)
    prior = {"a": stats.uniform(-4, 9), "b": stats.uniform(-4, 9)}
    return cc.simulate_surprise(
        first,
        second,
        prior=prior,
        relation="update",
        n_mocks=1100,
        bank_size=2048,
        others=False,
        **options,
    ).to_dict()


@pytest.fixture(scope="module")
def alone():
    return surprise(executor=1)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as local:
        yield local


def interrupt_at(mocks):
    def progress(done, total):
        if done >= mocks:
            raise KeyboardInterrupt

    return progress


def test_threads_give_the_same_result(alone):
    with ThreadPoolExecutor(2) as pool:
        assert surprise(executor=pool) == alone


def test_two_processes_give_the_same_result_although_one_is_killed(alone, tmp_path):
    assert surprise(tmp_path / "killed", executor=2) == alone
    assert (tmp_path / "killed").exists()


def test_a_standard_process_pool_can_run_closures(alone):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert surprise(executor=pool) == alone


def test_dask_gives_the_same_result_although_a_worker_is_killed(alone, cluster, tmp_path):
    with cluster.get_client() as client:
        assert surprise(tmp_path / "killed", executor=client) == alone
    assert (tmp_path / "killed").exists()


def test_short_jobs_start_no_process():
    with working(None) as (workers, _):
        assert {pid for _, pid in workers.map(lambda _: os.getpid(), range(50))} == {os.getpid()}


def test_the_rows_of_a_slow_model_are_shared_out_in_order():
    def slow(rows):
        time.sleep(0.02)
        return np.column_stack([rows, np.full(len(rows), threading.get_ident() % 1e9)])

    with ThreadPoolExecutor(2) as pool, working(pool) as (workers, _):
        values = workers.spread(slow, np.arange(50.0)[:, None])
    assert values[:, 0].tolist() == list(range(50))
    assert len(set(values[:, 1])) > 1


def test_a_model_that_cannot_be_pickled_says_so():
    lock = threading.Lock()
    dataset = cc.Dataset([0, 1], np.eye(2), lambda theta: theta * [1, 1 + lock.locked()])
    with pytest.raises(cc.InputError, match="cannot be sent"):
        cc.goodness_of_fit(dataset, prior={"a": stats.norm()}, executor=2)


def test_a_resume_skips_finished_mocks_and_changes_nothing(alone, tmp_path):
    path, seen = tmp_path / "saved.npz", []
    with pytest.raises(KeyboardInterrupt):
        surprise(checkpoint=path, progress=interrupt_at(750))
    assert surprise(checkpoint=path, progress=lambda done, total: seen.append(done)) == alone
    assert (seen[0], seen[-1]) == (750, 1100)

    for changed in ({"value": 1.1}, {"rng": 1}):
        with pytest.raises(cc.InputError, match="other inputs"):
            surprise(checkpoint=path, **changed)
    np.savez(path, **dict(np.load(path, allow_pickle=False)) | {"version": 0})
    with pytest.raises(cc.InputError, match="version 0"):
        surprise(checkpoint=path)
    path.write_text("notes")
    with pytest.raises(cc.InputError, match="not a readable checkpoint"):
        surprise(checkpoint=path)
    assert path.read_text() == "notes"


def calibrate(*arguments):
    from cosmoconcord.cli.main import app

    return CliRunner().invoke(
        app, ["calibrate", *map(str, arguments), "--json"], catch_exceptions=False
    )


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


def test_calibrate_gives_the_same_on_a_scheduler(model, cluster):
    options = [model, "--mocks", 1500, "--bank-size", 4096]
    result = json.loads(calibrate(*options).stdout)
    assert list(result["measures"]) == [
        "simulate_surprise",
        "best_fit_comparison",
        "goodness_of_fit_first",
        "goodness_of_fit_second",
    ]
    assert result["measures"]["best_fit_comparison"]["p_value"] == pytest.approx(
        np.exp(-3.5), abs=0.015
    )
    assert (
        json.loads(calibrate(*options, "--scheduler", cluster.scheduler_address).stdout) == result
    )
    assert [path.name for path in model.parent.iterdir()] == ["model.py"]


def test_calibrate_continues_after_a_kill(model):
    options = [model, "--only", "goodness", "--mocks", 40_000, "--workers", 1]
    expected = json.loads(calibrate(*options).stdout)
    saved = model.with_suffix(".checkpoint") / "goodness_of_fit_first.npz"
    command = [sys.executable, "-c", "from cosmoconcord.cli.main import main; main()", "calibrate"]
    with subprocess.Popen([*command, *map(str, options)], stderr=subprocess.DEVNULL) as process:
        while not saved.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    with pytest.raises(cc.InputError, match="other inputs"):
        calibrate(*options, "--seed", 1)
    assert json.loads(calibrate(*options).stdout) == expected
    assert not saved.parent.exists()


@pytest.mark.parametrize(
    ("text", "cause"), [("x = 1\n1 / 0", "line 2: ZeroDivisionError"), ("x = 1", "prior and first")]
)
def test_calibrate_explains_a_bad_file(model, text, cause):
    model.write_text(text)
    with pytest.raises(cc.InputError, match=cause):
        calibrate(model)
