"""Regenerate the data: make_data.py SCALE FILE writes the response to SCALE times the ground motion."""

import shlex
import subprocess
import sys
from pathlib import Path

TRUTH = """simulate study.yaml --class elastoplastic --value 'k=39.5 kN/m' --value 'x_y=20 mm'
    --set 'classes.elastoplastic.model.elements.spring.k_post=2 kN/m'
    --set 'classes.elastoplastic.model.elements.spring.c=0.25 kN*s/m'
    --duration 20 --dt 0.05 --noise '5% rms' --seed 1 --force"""
MOTION = "--kanai-tajimi ag --peak 3.42 --omega-g 12.5 --zeta-g 0.6 --envelope 1.5 5 14 --ground-dt 0.02"

if len(sys.argv) > 1:
    rest = ["--set", f"data.quake.inputs.ag.scale={sys.argv[1]}", "--out", sys.argv[2]]
else:
    rest = [*shlex.split(MOTION), "--out", "response.csv"]
subprocess.run([sys.executable, "-m", "hvf", *shlex.split(TRUTH), *rest], cwd=Path(__file__).parent, check=True)
