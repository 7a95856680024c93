"""Regenerate ground.csv and x1.csv: class 1-3-2 with the paper's true values, under a motion as strong as El Centro."""

import shlex
import subprocess
import sys
from pathlib import Path

COMMAND = """simulate study.yaml --class 1-3-2 --value 'k1=22.5 MN/m' --value 'k2=20 MN/m^3' --value 'k3=20 MN/m^2'
    --kanai-tajimi ag --peak 3.42 --omega-g 12.5 --zeta-g 0.6 --envelope 1.5 5 14 --ground-dt 0.02 --duration 30
    --dt 0.05 --noise '20% rms' --seed 1 --out x1.csv --force"""

subprocess.run([sys.executable, "-m", "hvf", *shlex.split(COMMAND)], cwd=Path(__file__).parent, check=True)
