"""Regenerate test.csv and design.csv: a Bouc-Wen frame on a shake table, and a second earthquake to predict."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from hvf.synthetic.ground import KanaiTajimi

HERE = Path(__file__).parent
TRUTH = """simulate study.yaml --class smooth_yield --record shake --value 'k=900 kN/m' --value 'c=4 kN*s/m'
    --value 'strength=10 kN' --value hardening=0.15 --set 'data.shake.outputs.drift={column: drift, unit: mm}'
    --kanai-tajimi ag --peak '0.4 g' --envelope 1.5 6 3 --duration 12 --dt 0.01 --seed 3"""


def save(name, note, header, *columns):
    np.savetxt(HERE / name, np.column_stack(columns), "%.6g", ",", header=f"# {note}\n{header}", comments="")


design = KanaiTajimi(envelope=(2, 8, 3), peak=4.4).motion(1501, 0.01, np.random.default_rng(4))
save("design.csv", "Simulated ground motion", "t (s),ag (g)", np.arange(1501) * 0.01, design / 9.80665)
with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch, "response.csv")
    subprocess.run([sys.executable, "-m", "hvf", *shlex.split(TRUTH), "--out", out], cwd=HERE, check=True)
    time, drift = np.loadtxt(out, delimiter=",", skiprows=2).T
    table = np.loadtxt(out.with_name("ground.csv"), delimiter=",", skiprows=2)[:, 1]
save("test.csv", "Simulated shake-table test", "t (s),table (g),drift (mm)", time, table / 9.80665, drift)
