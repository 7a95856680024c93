"""What the benchmarks share. Import it first: it keeps BLAS to one thread, as the `hvf` command does."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from hvf.execute import Executor
from hvf.stages.pipeline import stages
from hvf.stages.results import document
from hvf.stages.run import Run
from hvf.study import load_study

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
HVF = Path(sys.executable).with_name("hvf")


def study_of(text, *overrides):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "study.yaml")).write_text(text)
        return load_study(path, overrides)


def only(study, name):
    return replace(study, classes=tuple(each for each in study.classes if each.name == name))


def solve(study, seed=None, stage="postcheck", jobs=1):
    """The result, with no folder and no cache."""
    if seed is not None:
        study = replace(study, settings=replace(study.settings, seed=seed))
    executor = Executor(jobs)
    try:
        return document(list(stages(Run(study, executor), stage))[-1])
    finally:
        executor.close()


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(*command, cache=None):
    """A command's wall seconds, peak megabytes and stdout. It compiles afresh, unless given a kernel ``cache``."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        environment = os.environ | {"HVF_KERNEL_CACHE": str(cache or folder)}
        del environment["OPENBLAS_NUM_THREADS"]
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 3), f"{command} ended with {process.returncode}"
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, output.read()
