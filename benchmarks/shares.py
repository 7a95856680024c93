"""Where a run's time goes, on one core: python benchmarks/shares.py STUDY ..."""

import sys
import time
from collections import Counter
from functools import wraps
from pathlib import Path
from unittest import mock

from common import header, row, solve

from hvf.kernel import integration
from hvf.study import load_study

import numpy as np  # isort: skip

PARTS = "The kernel", "Eigenproblems in LAPACK", "Compiling", "Reading the study"


def shares(path):
    """The CPU seconds of all three stages, and the share of each of the `PARTS`. The rest is NumPy and Python."""
    spent = Counter()

    def counted(part, function):
        @wraps(function)
        def call(*arguments, **options):
            began = time.thread_time()
            try:
                return function(*arguments, **options)
            finally:
                spent[part] += time.thread_time() - began

        return call

    entry, began = integration._Call.entry, time.process_time()
    study = counted(PARTS[3], load_study)(path)
    with (
        mock.patch.object(integration._Call, "entry", lambda *arguments: counted(PARTS[0], entry(*arguments))),
        mock.patch.multiple(np.linalg, **{f: counted(PARTS[1], getattr(np.linalg, f)) for f in ("eigh", "eigvalsh")}),
        mock.patch.object(integration, "_compile", counted(PARTS[2], integration._compile)),
    ):
        solve(study)
    total = time.process_time() - began
    return total, [spent[part] / total for part in PARTS]


def show(studies):
    header("Study", "Seconds", *PARTS, "NumPy and Python")
    for name, path in studies.items():
        total, parts = shares(path)
        row(name, f"{total:.1f}", *(f"{share:.0%}" for share in (*parts, 1 - sum(parts))))


if __name__ == "__main__":
    show({Path(path).stem: Path(path) for path in sys.argv[1:]})
