"""What a costly solver is asked for, and how busy its workers are kept.

Run ``python benchmarks/solvers.py [calls] [busy] [reuse]``. Calls and busy time come from a log that the solver itself
writes. The reference evidence is a Gauss-Hermite quadrature of the same solver, in which hvf plays no part.
"""

import itertools
import json
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import logsumexp

from hvf.arrays import Array

EXAMPLE = Path(__file__).parents[1] / "studies" / "example-1"
PRIORS = {"k1": (25e6, 2.5e6), "k2": (18e6, 2.5e6), "k3": (18e6, 2.5e6)}
SEEDS, BUDGET, WORKERS, SLEEP = range(8), 500, 16, 0.2

LOGGED = """
import time
from pathlib import Path

def simulate(parameters, record):
    began = time.time()
    x1 = solve(parameters["k1"], parameters["k2"], parameters["k3"], record.inputs["ag"], record.times["x1"])
    with Path(__file__).with_name("calls.log").open("a") as log:
        log.write(f"{began} {time.time()}\\n")
    return {"x1": x1}
"""
FRAME = '''
import numpy as np

MASS, FRAME, RATIO, STEP = 3e5, 8e6, 0.03, 0.01
W1, W2 = (2 * (FRAME / MASS) ** 0.5 * float(np.sin((2 * mode - 1) * np.pi / 14)) for mode in (1, 2))
ALPHA, C = 2 * RATIO * W1 * W2 / (W1 + W2), 2 * RATIO / (W1 + W2) * FRAME

def solve(k1, k2, k3, ag, times):
    """Class 1-3-2 by classical Runge-Kutta. The stiffnesses may be numbers or arrays."""
    def rates(x1, x2, x3, v1, v2, v3, a):
        u2, u3 = x2 - x1, x3 - x2
        f1 = (FRAME + k1) * x1 + C * v1
        f2 = (FRAME + k2 * u2 * u2) * u2 + C * (v2 - v1)
        f3 = (FRAME + k3 * abs(u3)) * u3 + C * (v3 - v2)
        a1, a2, a3 = (f2 - f1) / MASS - ALPHA * v1, (f3 - f2) / MASS - ALPHA * v2, -f3 / MASS - ALPHA * v3
        return v1, v2, v3, a1 - a, a2 - a, a3 - a

    steps = round(times[-1] / STEP)
    ground = np.interp(np.arange(2 * steps + 1) * STEP / 2, ag.time, ag.values).tolist()
    state, history = [0.0 * k1] * 6, [0.0 * k1]
    for n in range(steps):
        p = rates(*state, ground[2 * n])
        q = rates(*[s + STEP / 2 * d for s, d in zip(state, p)], ground[2 * n + 1])
        r = rates(*[s + STEP / 2 * d for s, d in zip(state, q)], ground[2 * n + 1])
        w = rates(*[s + STEP * d for s, d in zip(state, r)], ground[2 * n + 2])
        state = [s + STEP / 6 * (a + 2 * (b + c) + d) for s, a, b, c, d in zip(state, p, q, r, w)]
        history.append(state[0])
    return np.array(history)[np.rint(times / STEP).astype(int)]
'''
SLEEPER = f'''
import numpy as np

def solve(k1, k2, k3, ag, times):
    """It takes next to no CPU, so that 16 workers fit on any machine."""
    time.sleep({SLEEP})
    return np.sin(times * k1 / 2e8) + k2 / 2e7 * np.exp(-times * k3 / 2e8)
'''


def write_study(folder: Path, solver: str, time: Array, measured: Array, sigma: float) -> Path:
    ground = {"file": str(EXAMPLE / "ground.csv"), "time": 1, "column": 2}
    outputs = {"x1": {"time": time.tolist(), "values": measured.tolist()}}
    study = {
        "data": {"quake": {"inputs": {"ag": ground}, "outputs": outputs}},
        "noise": {"x1": {"sigma": sigma, "correlation": 0}},
        "parameters": {name: {"lognormal": {"mean": mean, "sd": sd}} for name, (mean, sd) in PRIORS.items()},
        "model": {"kind": "python", "function": "model.py:simulate"},
        "select": {"budget": BUDGET},
    }
    (folder / "model.py").write_text(solver + LOGGED)
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml"


def run(stage: str, study: Path, *options: str) -> tuple[dict[str, Any], Array, float]:
    """The class's result, the start and end of each call, and the seconds that the whole command took."""
    (log := study.with_name("calls.log")).unlink(missing_ok=True)
    began = time.time()
    command = [sys.executable, "-m", "hvf", stage, str(study), "--json", "--quiet", *options]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    made = np.loadtxt(log, ndmin=2) if log.exists() else np.zeros((0, 2))
    return json.loads(output)["classes"]["model"], made, time.time() - began


def stiffnesses(z: Array) -> Array:
    mean, sd = np.array(list(PRIORS.values())).T
    variance = np.log1p((sd / mean) ** 2)
    return mean * np.exp(z * np.sqrt(variance) - variance / 2)


def quadrature(errors: Callable[[Array], Array], log_scale: float, order: int) -> float:
    """The log evidence, from whitened ``errors[n, N]`` at ``z[n, 3]``, on a grid laid over the posterior's peak."""
    draws = np.random.default_rng(0).standard_normal((500, 3))
    start = draws[np.sum(errors(draws) ** 2, axis=1).argmin()]
    peak = least_squares(lambda z: np.append(errors(z), z), start, diff_step=1e-5)
    root = np.linalg.cholesky(np.linalg.inv(peak.jac.T @ peak.jac))
    nodes, weights = (np.array(list(itertools.product(a, repeat=3))) for a in np.polynomial.hermite_e.hermegauss(order))
    z = peak.x + nodes @ root.T
    exponent = (np.sum(nodes**2, axis=1) - np.sum(z**2, axis=1) - np.sum(errors(z) ** 2, axis=1)) / 2
    volume = np.linalg.slogdet(root)[1] - 1.5 * np.log(2 * np.pi)
    return float(logsumexp(exponent + np.log(weights).sum(axis=1)) + volume + log_scale)


def table(name: str) -> Array:
    lines = [line for line in (EXAMPLE / name).read_text().splitlines() if line[:1].isdigit()]
    return np.loadtxt(lines, delimiter=",").T


def calls(folder: Path) -> None:
    times, measured = table("x1.csv")
    sigma = 0.2 * float(measured.std())
    study = write_study(folder, FRAME, times, measured, sigma)
    solve, ground = runpy.run_path(str(folder / "model.py"))["solve"], SimpleNamespace()
    ground.time, ground.values = table("ground.csv")

    def errors(z: Array) -> Array:
        return (solve(*stiffnesses(z).T, ground, times).T - measured) / sigma

    coarse, reference = (quadrature(errors, -len(times) * np.log(sigma * np.sqrt(2 * np.pi)), n) for n in (11, 17))
    print(f"Class 1-3-2 as a black box. Quadrature gives {reference:.3f} (a coarser one, {coarse:.3f}).")
    for seed in SEEDS:
        options = "--set", f"seed={seed}", "--out", str(folder / "out")
        first = run("falsify", study, *options)[1]
        entry, later, _ = run("postcheck", study, *options)
        error = entry["log_evidence"] - reference
        print(f"  seed {seed}: off by {error:+.3f}, with {len(later)} calls after stage 1's {len(first)}", flush=True)


def busy(folder: Path) -> None:
    times = table("x1.csv")[0]
    study = write_study(folder, SLEEPER, times, times, 1.0)
    truth = runpy.run_path(str(folder / "model.py"))["solve"](22.5e6, 20e6, 20e6, None, times)
    sigma = 0.2 * float(truth.std())
    write_study(folder, SLEEPER, times, truth + sigma * np.random.default_rng(0).standard_normal(len(times)), sigma)
    print(f"{WORKERS} workers, and a solver that sleeps {SLEEP} s.")
    for stage in ("falsify", "postcheck"):
        _, log, wall = run(stage, study, "--jobs", str(WORKERS), "--force")
        each = np.sum(log[:, 1] - log[:, 0]) / WORKERS
        print(
            f"  hvf {stage}: {len(log)} calls; {each / np.ptp(log):.0%} busy from the first call to the last, "
            f"and {each / wall:.0%} of the whole command"
        )


def reuse(folder: Path) -> None:
    times = table("x1.csv")[0]
    solver = SLEEPER.replace(f"time.sleep({SLEEP})", "pass")
    study = write_study(folder, solver, times, times, 1.0)
    truth = runpy.run_path(str(folder / "model.py"))["solve"](22.5e6, 20e6, 20e6, None, times)
    write_study(folder, solver, times, truth + 0.1 * np.random.default_rng(0).standard_normal(len(times)), 0.1)
    print("Calls of `hvf falsify` with 1,000 draws, one run after another.")
    for setting in ("seed=0", "noise.x1.sigma=0.11", "noise.x1.family=laplace", "falsify.phi=0.9"):
        options = "--set", "falsify.draws=1000", "--set", setting, "--out", str(folder / "out")
        entry, log, _ = run("falsify", study, *options)
        print(f"  {setting}: {len(log)} new calls for {entry['evaluations']} evaluations", flush=True)


if __name__ == "__main__":
    for part in (calls, busy, reuse):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
