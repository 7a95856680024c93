import resource
import signal
import time

import numpy as np
import pytest

import hvf
from hvf.cli import forecast, progress
from tests.solvers.line import DATA, PYTHON, calls, finish, model, start, until

FAILS_SOMETIMES = "if a < -1:\n    raise RuntimeError('no convergence')"
KERNEL = DATA + "model: {kind: equations, outputs: {y: a * x}}\n"


def artifacts(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".json", ".npz")}


@pytest.fixture
def unbroken(write, tmp_path):
    """The artifacts of a run that nothing disturbs, and the calls that it made."""

    def unbroken(body=FAILS_SOMETIMES):
        write(model(body), "model.py")
        folder = hvf.run(write(PYTHON), out=tmp_path / "unbroken", jobs=1).folder
        count = len(calls(tmp_path))
        (tmp_path / "calls.log").unlink()
        return artifacts(folder), count

    return unbroken


def test_limited_runs_have_no_verdict_and_add_up_to_the_unbroken_one(unbroken, command, tmp_path):
    expected, count = unbroken("pass")
    arguments = "postcheck", tmp_path / "study.yaml", "--max-evaluations", 100, "--jobs", 2, "--json"
    runs = 0
    while (outcome := command(*arguments)).exit_code:
        runs += 1
        assert (outcome.exit_code, outcome.json["complete"], outcome.json["validated"]) == (1, False, None)
        assert len(calls(tmp_path)) == 100 * runs
    assert runs >= 2 and len(calls(tmp_path)) <= count + 10
    assert artifacts(tmp_path / "study.out") == expected


@pytest.mark.parametrize("limit", [{"max_time": 1e-9}, {"max_evaluations": 1}])
def test_the_least_limit_still_gets_a_solver_further(write, tmp_path, limit):
    write(model("if a < 0.5:\n    raise RuntimeError"), "model.py")
    sizes = []
    for _ in range(4):
        assert not hvf.run(write(PYTHON), jobs=1, **limit).complete
        sizes.append(sum(path.stat().st_size for path in tmp_path.rglob("*.journal")))
    assert (np.diff([0, *sizes]) > 0).all()


def test_the_least_limit_still_gets_the_kernel_to_the_end(write, tmp_path):
    study = write(KERNEL + "classes: {one: {}, two: {}}")
    results = (hvf.run(study, max_time=1e-9, jobs=2) for _ in range(300))
    runs, last = next((k, result) for k, result in enumerate(results) if result.complete)
    assert runs > 2 and last.document == hvf.run(study, out=tmp_path / "unbroken").document


def test_damaged_cache_entries_are_redone(unbroken, tmp_path):
    expected, count = unbroken()
    for path in (path for path in (tmp_path / "unbroken" / "cache").rglob("*") if path.is_file()):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content[:-3] if path.suffix == ".journal" else content)
    assert artifacts(hvf.run(tmp_path / "study.yaml", out=tmp_path / "unbroken", jobs=1).folder) == expected
    assert 0 < len(calls(tmp_path)) < count


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_the_same_command_goes_on(unbroken, tmp_path):
    expected, count = unbroken("pass")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    code, result = finish(start("postcheck", tmp_path / "study.yaml", "--jobs", 1, preexec_fn=small_disk))
    assert code == 1 and "Free some space" in result["errors"][0]["message"]
    assert artifacts(hvf.run(tmp_path / "study.yaml", jobs=1).folder) == expected
    assert len(calls(tmp_path)) <= count + 10


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_nothing(unbroken, tmp_path, scratch):
    expected, count = unbroken("time.sleep(0.01)\n" + FAILS_SOMETIMES)
    rng, study = np.random.default_rng(6), tmp_path / "study.yaml"
    for moment in np.sort(rng.choice(count - 30, 20, replace=False)):
        process = start("postcheck", study, "--jobs", 2)
        moment = max(moment, len(calls(tmp_path)) + 1)
        until(lambda moment=moment: len(calls(tmp_path)) >= moment)
        time.sleep(rng.uniform(0, 0.01))
        process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        process.communicate(timeout=60)
        assert process.returncode in (-signal.SIGKILL, 130)
    assert finish(start("postcheck", study, "--jobs", 2))[0] == 0
    assert artifacts(tmp_path / "study.out") == expected
    assert len(calls(tmp_path)) <= count + 20 * 4  # two in flight, and failures that were still in doubt
    until(lambda: not list(scratch.iterdir()))


def test_the_forecast_comes_from_the_first_calls(capsys, monkeypatch):
    monkeypatch.setattr(forecast, "FORECAST_AFTER", -1)
    display = progress.Display(quiet=False)
    display.stage("falsify", 1, 1303, 10_000)
    display.called(100, None, 4)
    for _ in range(4):
        display.called(1, 6.0, 4)
        display.simulated(1)
    said = capsys.readouterr().err
    # 1,200 calls of 6 s, four at a time, are 30 min; 10,000 are 4.2 h; and 500 are 12.5 min.
    assert all(part in said for part in ("6 s a simulation", "30 min more", "4.2 h", "budget: 500", "12 min"))
