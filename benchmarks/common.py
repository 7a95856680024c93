"""What the benchmarks share. Import it first: it keeps BLAS to one thread, as the `hvf` command does."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import tempfile
from dataclasses import replace
from pathlib import Path

from hvf.execute import Executor
from hvf.stages.pipeline import stages
from hvf.stages.results import document
from hvf.stages.run import Run
from hvf.study import load_study

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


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
