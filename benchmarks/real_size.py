"""Speed at the size of real work, against its targets, and where the time goes. It takes about half an hour.

python benchmarks/real_size.py [released] [peers] [gradient] [storeys] [shares]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import shares
import tall
from common import HVF, ROOT, SHARED, header, row, solve, timed

from hvf.running.execute import Executor
from hvf.running.objective import Scorer
from hvf.study import load_study

import numpy as np  # isort: skip

COMMIT = "2b42b55"
REAL = ROOT / "benchmarks/real"
EXAMPLE_1, BECK_2 = SHARED / "cases/example-1/study.yaml", ROOT / "studies/beck-2/study.yaml"
PATIENCE = 600
"""Seconds after which a peer is stopped."""


def command(checkout, study):
    """The seconds on two cores, with no cache of results. The best of three, if it is quick."""
    times = []
    while len(times) < 3 and sum(times) < 60:
        with tempfile.TemporaryDirectory() as out:
            words = [sys.executable, "-m", "hvf", "postcheck", study, "--out", out, "--json", "--jobs", "2"]
            environment = os.environ | {"PYTHONPATH": str(checkout)}
            began = time.perf_counter()
            done = subprocess.run(words, cwd=checkout, env=environment, capture_output=True, check=False)
            times.append(time.perf_counter() - began)
            assert json.loads(done.stdout)["classes"], done.stderr
    return min(times)


def released():
    studies = {"The tower": (REAL / "tower.yaml", 15), "Bouc-Wen": (REAL / "bouc-wen.yaml", 5), "Beck 2": (BECK_2, 3)}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for name, (study, target) in studies.items():
            before, now = (command(checkout, study) for checkout in (Path(folder), ROOT))
            found = f"{before / now:.1f} times as fast ({before:.3g} s to {now:.3g} s)"
            row(f"{name}, against version 0.1.0", f"{target} times", found)


def peers():
    """Each is a whole process, compiling included, and has the machine to itself."""
    with tempfile.TemporaryDirectory() as out:
        own, _, output = timed(HVF, "postcheck", tall.SHAKEN, "--out", out, "--json")
    error = json.loads(output)["classes"]["model"]["log_evidence"] - tall.SHAKEN_EVIDENCE
    row("Fifty storeys: hvf's error in the log evidence", "0.08", f"{abs(error):.3f}, in {own:.1f} s")
    for peer in ("nuts", "nautilus"):
        words, began = [sys.executable, "-c", f"import tall; tall.{peer}()"], time.perf_counter()
        try:
            said = subprocess.check_output(words, cwd=Path(__file__).parent, timeout=PATIENCE, text=True).strip()
        except subprocess.TimeoutExpired:
            said = "stopped unfinished"
        spent = time.perf_counter() - began
        row(f"The same, against {peer}", "20 times", f"{spent / own:.0f} times as fast ({spent:.0f} s; {said})")


def gradient():
    study = load_study(tall.SHAKEN)
    problem = study.classes[0].problem
    objective = Scorer(problem, Executor(1)).objective(solve(study)["classes"]["model"]["step_halvings"])
    z = 0.1 * np.random.default_rng(0).standard_normal((160, problem.dimension))
    times = np.empty((12, 2))
    for turn, kind in np.ndindex(times.shape):
        began = time.process_time()
        (objective, objective.gradient)[kind](z)
        times[turn, kind] = time.process_time() - began
    plain, both = times.min(axis=0)
    row("A simulation with its gradient, at 50 parameters", "6 simulations", f"{both / plain:.1f}")


def storeys():
    counts = []
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            result = solve(load_study(tall.write_study(Path(folder), count)))
        assert result["validated"]
        counts.append(result["classes"]["model"]["evaluations"])
    found = f"{counts[1] / counts[0]:.1f} times ({counts[0]:,} to {counts[1]:,})"
    row("From 10 to 100 parameters and storeys", "10 times the simulations", found)


def where_the_time_goes():
    """The target is at most 30% outside compiled code, in any run over 10 s."""
    with tempfile.TemporaryDirectory() as folder:
        studies = {name: REAL / f"{name}.yaml" for name in ("tower", "bouc-wen", "sloshing", "palisaden")}
        studies |= {"100 storeys": tall.write_study(Path(folder), 100), "Beck 2": BECK_2, "Example I": EXAMPLE_1}
        os.environ["HVF_KERNEL_CACHE"] = folder
        shares.show(studies)


PARTS = {"released": released, "peers": peers, "gradient": gradient, "storeys": storeys, "shares": where_the_time_goes}

if __name__ == "__main__":
    header("Measure", "Target", "Found")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
