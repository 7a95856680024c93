"""The limits on disk and on time, and calls that hang."""

import hashlib
import itertools
import os
import signal
from types import SimpleNamespace

import pytest

import hvf
from hvf.cli import forecast, progress
from hvf.running import calls as calls_module
from hvf.running import limits, saved
from hvf.storage import journal
from tests.solvers.line import DATA, PYTHON, calls, finish, model, start, until

SLOW_KERNEL = """\
data:
  test:
    outputs: {y: {values: [1.0, 0.5, -0.4, -0.9, -0.6, 0.3], dt: 2000}}
noise: {y: {sigma: 0.5}}
parameters: {k: {lognormal: {mean: 1, sd: 0.2}}}
model: {kind: equations, states: {u: 1, v: 0}, rates: {u: v, v: -k * sin(u)}, outputs: {y: u}}
falsify: {draws: 60000}
"""


def disk(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_the_least_recently_used_calls_go_first_and_the_user_is_told(write, command, tmp_path, monkeypatch):
    def new_calls(seed, *more):
        before = len(calls(tmp_path))
        outcome = command("falsify", study, "--out", tmp_path / "out", "--set", f"seed={seed}", *more)
        return len(calls(tmp_path)) - before, outcome.stderr

    write(model(), "model.py")
    study, cache = write(PYTHON), tmp_path / "out" / "cache"
    new_calls(1), new_calls(2)
    (cache / "mine.txt").write_text("")
    os.utime(cache / "mine.txt", (0, 0))
    assert new_calls(1, "--set", "falsify.phi=0.9")[0] == 0
    monkeypatch.setenv("HVF_CACHE_LIMIT", f"{(limit := disk(cache) - 1000) / 1000} kB")
    assert "of saved solver calls" in new_calls(3)[1]
    assert disk(cache) <= limit and (cache / "mine.txt").exists()
    monkeypatch.delenv("HVF_CACHE_LIMIT")
    assert new_calls(1, "--set", "falsify.phi=0.8")[0] == 0
    assert new_calls(2, "--set", "falsify.phi=0.8")[0] >= 40


def test_each_file_of_calls_stands_by_itself(write, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FULL_BYTES", 1)
    write(model(), "model.py")
    hvf.run(write(PYTHON), "falsify", jobs=1)
    count, cache = len(calls(tmp_path)), tmp_path / "study.out" / "cache"
    oldest = sorted(cache.glob("calls/*/*/*"), key=lambda path: path.stat().st_mtime_ns)[:7]
    for path in [*oldest, *cache.glob("*.npz")]:
        path.unlink()
    hvf.run(write(PYTHON), "falsify", jobs=1)
    assert len(calls(tmp_path)) == count + 7


@pytest.mark.slow
def test_no_limit_on_disk_costs_a_stopped_run_its_place(write, tmp_path, monkeypatch):
    write(model(), "model.py")
    monkeypatch.setenv("HVF_CACHE_LIMIT", "0 MB")
    unbroken = hvf.run(write(PYTHON), out=tmp_path / "unbroken", jobs=2)
    count = len(calls(tmp_path))
    results = (hvf.run(write(PYTHON), max_evaluations=70, jobs=2) for _ in range(10))
    assert next(result for result in results if result.complete).document == unbroken.document
    assert len(calls(tmp_path)) == 2 * count and not list(tmp_path.rglob("*.journal"))


def test_a_built_in_models_old_work_goes_too(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HVF_CACHE_LIMIT", "0 MB")
    for sigma in (0.5, 0.6):
        hvf.run(write(DATA.replace("0.5", str(sigma)) + "model: {kind: equations, outputs: {y: a * x}}"), "falsify")
    assert [path.suffix for path in (tmp_path / "study.out" / "cache").iterdir()] == [".npz"]


def test_a_limit_that_is_no_size_is_bad_input(write, command, monkeypatch):
    write(model(), "model.py")
    monkeypatch.setenv("HVF_CACHE_LIMIT", "plenty")
    outcome = command("falsify", write(PYTHON))
    assert outcome.exit_code == 2 and "HVF_CACHE_LIMIT" in outcome.stderr


def test_a_journal_finds_every_entry_once_its_index_is_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MOST_LOOSE", 7)
    keys = [hashlib.md5(bytes([k])).digest() for k in range(50)]
    first = journal.Journal(tmp_path)
    for k in range(100):
        first.put(keys[k % 50], bytes([k]))
    for each in (first, journal.Journal(tmp_path)):
        assert [list(each.entries(key)) for key in keys] == [[bytes([k]), bytes([k + 50])] for k in range(50)]
        assert each.get(keys[0][:8] + bytes(8)) is None


def test_a_call_that_hangs_is_named_with_its_parameters(write, command, tmp_path, monkeypatch):
    monkeypatch.setattr(calls_module, "LEAST_OVERDUE", 0.0)
    monkeypatch.setattr(calls_module, "LOOK_AGAIN", 0.01)
    monkeypatch.setattr(progress, "MOST_OVERDUE", 1000)
    write(model("if len((HERE / 'calls.log').read_text().splitlines()) == 9:\n    time.sleep(1)"), "model.py")
    said = command("falsify", write(PYTHON), "--jobs", 1).stderr
    assert "model: a call has run for" in said and f"a = {calls(tmp_path)[8][1]:.6g}" in said


def test_a_short_step_between_the_stages_gets_no_forecast(capsys, monkeypatch):
    monkeypatch.setattr(forecast, "FORECAST_AFTER", -1)
    display = progress.Display(quiet=False)
    display.stage("falsify", 1, 1000, 10_000)
    display.finished("model", True)
    for stage in (None, "correlation"):
        if stage:
            display.stage(stage, 1, 0, 10_000)
        for _ in range(4):
            display.called(1, 6.0, 4)
    assert "Forecast" not in capsys.readouterr().err


def test_a_time_limit_ends_a_batch_midway_and_the_next_run_goes_on_from_there(write, monkeypatch):
    study = write(SLOW_KERNEL.replace("2000", "200").replace("60000", "1000"))
    ticks = itertools.count()  # the clock moves whenever it is read, which the kernel does too
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    results = (hvf.run(study, "falsify", max_time=40, jobs=1) for _ in range(200))
    runs, last = next((k, result) for k, result in enumerate(results) if result.complete)
    assert runs > 1
    assert last.document == hvf.run(study, "falsify", force=True).document


@pytest.mark.slow
@pytest.mark.parametrize("how", ["signal", "limit"])
def test_a_built_in_model_that_would_take_many_minutes_is_stopped(write, tmp_path, how):
    process = start("falsify", write(SLOW_KERNEL), "--jobs", 2, *(["--max-time", 3] if how == "limit" else []))
    if how == "signal":
        until(lambda: list(tmp_path.rglob("*.journal")))
        process.send_signal(signal.SIGTERM)
    assert finish(process)[0] == (1 if how == "limit" else 130)


def test_a_stage_that_fills_the_cache_stops_saving_calls_that_are_quick_to_repeat(
    write, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(saved, "CHEAP_BYTES", 0.0)
    monkeypatch.setenv("HVF_CACHE_LIMIT", "0.1 kB")
    write(model(), "model.py")
    outcome = command("falsify", write(PYTHON), "--max-evaluations", 30, "--jobs", 1)
    assert outcome.stderr.count("saves only slow calls") == 1
    command("falsify", write(PYTHON), "--max-evaluations", 1, "--jobs", 1)
    slopes = [slope for _, slope in calls(tmp_path)]
    assert slopes[30] == slopes[5]  # five calls of 24 bytes pass 100
