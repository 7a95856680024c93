"""Regenerate ground.csv and base.csv: the Baber-Wen law with the paper's true values."""

import shlex
import subprocess
import sys
from pathlib import Path

COMMAND = """simulate study.yaml --class bouc_wen
    --set classes.bouc_wen.model.elements.isolator.delta_nu=0.04
    --set classes.bouc_wen.model.elements.isolator.delta_eta=0.02
    --value 'k_post=4 MN/m' --value 'c_b=20 kN*s/m' --value r_k=0.1667 --value yield_ratio=5%
    --kanai-tajimi ag --sigma-w 2 --duration 30 --dt 0.05 --noise '20% rms' --seed 1 --out base.csv --force"""

subprocess.run([sys.executable, "-m", "hvf", *shlex.split(COMMAND)], cwd=Path(__file__).parent, check=True)
