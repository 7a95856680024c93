"""A straight line through the origin, whose evidence has a closed form, and ways to run hvf as a user does."""

import json
import subprocess
import sys
import time

import numpy as np
import psutil

X, Y, SIGMA = np.array([1.0, 2.0, 3.0]), np.array([1.1, 1.8, 3.3]), 0.5

DATA = """\
data:
  test:
    inputs: {x: {values: [1, 2, 3]}}
    outputs: {y: {values: [1.1, 1.8, 3.3]}}
noise: {y: {sigma: 0.5}}
parameters: {a: {normal: {mean: 0, sd: 1}}}
falsify: {draws: 40}
select: {budget: 300}
"""
PYTHON = DATA + "model: {kind: python, function: 'model.py:simulate'}\n"
COMMAND = (
    DATA + "model: {kind: command, run: [sh, solver.sh], templates: [a.txt], outputs: {y: {file: y.txt, column: 1}}}\n"
)
AWK = """awk '{ printf "%.17g\\n%.17g\\n%.17g\\n", $1, 2 * $1, 3 * $1 }' a.txt > y.txt\n"""

# With a standard normal slope, y is normal with the covariance σ²I + xxᵀ.
_COVARIANCE = SIGMA**2 * np.eye(3) + np.outer(X, X)
LOG_EVIDENCE = -0.5 * (Y @ np.linalg.solve(_COVARIANCE, Y) + np.linalg.slogdet(2 * np.pi * _COVARIANCE)[1])
POSTERIOR_MEAN = X @ Y / (X @ X + SIGMA**2)


def model(body="pass", head=""):
    """model.py, which logs each call to calls.log beside it and runs ``body`` before it answers."""
    lines = "\n".join(f"    {line}" for line in body.splitlines())
    return (
        f"import os, signal, subprocess, sys, time\nfrom pathlib import Path\nHERE = Path(__file__).parent\n{head}\n"
        "def simulate(parameters, record):\n"
        "    a = parameters['a']\n"
        "    with open(HERE / 'calls.log', 'a') as log:\n"
        "        log.write(f'{os.getpid()} {a!r}\\n')\n"
        f"{lines}\n"
        "    return {'y': a * record.inputs['x'].values}\n"
    )


def calls(folder):
    """The process and the slope of each call so far."""
    log = folder / "calls.log"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [(int(line.split()[0]), float(line.split()[1])) for line in lines]


def start(*arguments, **options):
    command = [sys.executable, "-m", "hvf", *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    stdout, _ = process.communicate(timeout=120)
    return process.returncode, json.loads(stdout)


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
