"""hvf against other samplers, and how its cost grows. Every figure is a ratio within this one run.

python benchmarks/speed.py [peers] [whole] [growth] [--samplers dynesty ...] [--problems 'Example I' ...]
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import peers
from common import HVF, SHARED, header, only, row, solve, timed

from hvf.study import load_study

import numpy as np  # isort: skip

EXAMPLE_1 = SHARED / "cases/example-1/study.yaml"


def seconds(work, *arguments, clock=time.process_time, **options):
    """Work on one core is timed in CPU seconds."""
    start = clock()
    result = work(*arguments, **options)
    return clock() - start, result


def one_class(label):
    """The study of one class, warmed up, and the same problem for a peer."""
    path, name, _, dimension, build = peers.CASES[label]
    study = only(load_study(SHARED / path), name)
    transform, likelihood = build(solve(study)["classes"][name]["step_halvings"])
    likelihood(transform(np.full(dimension, 0.5)))
    return study, (transform, likelihood, dimension)


def against_peers(options):
    header("Problem", "Sampler", "Seeds", "Seconds", "Simulations", "RMS error", "Times hvf's time")
    for label in options.problems:
        _, name, exact, _, _ = peers.CASES[label]
        study, problem = one_class(label)
        runs = [seconds(solve, study, seed) for seed in range(10)]
        results = {
            "hvf": [(t, (r["classes"][name]["log_evidence"], r["classes"][name]["evaluations"])) for t, r in runs]
        }
        own = np.median([t for t, _ in runs])
        for sampler in ["hvf", *options.samplers]:
            seeds = range(1 if sampler == "nautilus" else options.seeds)
            found = results.get(sampler) or [seconds(peers.sample, peers.SAMPLERS[sampler], *problem, s) for s in seeds]
            spent, error = np.median([t for t, _ in found]), np.sqrt(np.mean([(z - exact) ** 2 for _, (z, _) in found]))
            calls = np.mean([n for _, (_, n) in found])
            row(label, sampler, len(found), f"{spent:.2f}", f"{calls:,.0f}", f"{error:.3f}", f"{spent / own:.0f}")


def whole_runs(options):
    problem = one_class("Example I")[1]
    dynesty = np.median([seconds(peers.sample, peers.dynesty, *problem, seed)[0] for seed in range(3)])
    with tempfile.TemporaryDirectory() as folder:
        colds = [timed(HVF, "postcheck", EXAMPLE_1, "--out", Path(folder, str(k)), "--jobs", "2") for k in range(5)]
        cached = min(timed(HVF, "postcheck", EXAMPLE_1, "--out", Path(folder, "0"))[0] for _ in range(10))
    numpy = min(timed(sys.executable, "-c", "import numpy")[0] for _ in range(10))
    helps = min(timed(HVF, "--help")[0] for _ in range(10))
    study = load_study(EXAMPLE_1)
    solve(study)
    one, two = (min(seconds(solve, study, jobs=jobs, clock=time.perf_counter)[0] for _ in range(3)) for jobs in (1, 2))
    cold = np.median([run[0] for run in colds])
    header("Measure", "Seconds", "Against", "Seconds", "Ratio")
    row(
        "Example I, 27 classes, cold, two cores",
        f"{cold:.2f}",
        "dynesty, one class",
        f"{dynesty:.2f}",
        f"{cold / dynesty:.2f}",
    )
    row("Example I on one core, start-up aside", f"{one:.2f}", "on two", f"{two:.2f}", f"{one / two:.2f}")
    row("`hvf --help`", f"{helps:.3f}", "`import numpy`", f"{numpy:.3f}", f"{helps / numpy:.1f}")
    row("Example I, fully cached", f"{cached:.3f}", "`import numpy`", f"{numpy:.3f}", f"{cached / numpy:.1f}")
    print(f"\nPeak memory of the cold run: {max(run[1] for run in colds):.0f} MB")


GROWING = """
data: {{r: {{file: record.npy, dt: 0.01, inputs: {{ag: {{column: 1, unit: m/s^2}}}}, outputs: {{x: {{column: 2}}}}}}}}
noise: {{x: {{sigma: 20% rms}}}}
parameters:
  k: {{lognormal: {{mean: {k}, sd: {k} / 20}}}}
  zeta: {{uniform: {{low: 2%, high: 8%}}}}
model:
  kind: structure
  storeys: {{count: {storeys}, mass: 1, k: k}}
  rayleigh: {{ratio: zeta}}
  ground_acceleration: ag
  outputs: {{x: displacement(floor1)}}
classes: {classes}
"""


def grown(classes=1, samples=2000, storeys=3):
    """A shear building under white noise, with its record from modal superposition: seconds, MB and simulations."""
    from scipy import signal

    rng = np.random.default_rng(0)
    stiffness = 100 * (2 * np.eye(storeys) - np.eye(storeys, k=1) - np.eye(storeys, k=-1))
    stiffness[-1, -1] = 100
    squared, shapes = np.linalg.eigh(stiffness)
    omega, ground, x = np.sqrt(squared), rng.standard_normal(samples), np.zeros(samples)
    for w, shape in zip(omega, shapes.T, strict=True):
        damping = 0.1 * (omega[0] * omega[1] + w**2) / (omega[0] + omega[1])
        above, below, _ = signal.cont2discrete(([-shape[0] * shape.sum()], [1, damping, w**2]), 0.01, "foh")
        x += signal.lfilter(above[0], below, ground * (np.arange(samples) > 0))
    ground[0] = 0
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "record.npy"), np.column_stack([ground, x + 0.2 * x.std() * rng.standard_normal(samples)]))
        study = Path(folder, "study.yaml")
        study.write_text(
            GROWING.format(k=100, storeys=storeys, classes=json.dumps({f"c{n}": {} for n in range(classes)}))
        )
        spent, memory, output = timed(HVF, "postcheck", study, "--json")
    result = json.loads(output)
    assert result["validated"]
    return spent, memory, sum(entry["evaluations"] for entry in result["classes"].values())


def growth(options):
    header("Ten times the", "From", "Seconds", "Simulations", "Time", "Time per simulation", "Peak MB")
    for name, size in (("classes", 10), ("storeys", 5), ("samples", 100_000)):
        small, large = grown(**{name: size}), grown(**{name: 10 * size})
        ratio = large[0] / small[0]
        each = ratio * small[2] / large[2] * (10 if name == "classes" else 1)
        figures = (
            f"{small[0]:.1f} to {large[0]:.1f}",
            f"{small[2]:,} to {large[2]:,}",
            f"× {ratio:.1f}",
            f"× {each:.1f}",
        )
        row(name, f"{size:,}", *figures, f"{large[1]:.0f}")


PARTS = {"whole": whole_runs, "peers": against_peers, "growth": growth}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--samplers", nargs="*", default=list(peers.SAMPLERS))
    parser.add_argument("--problems", nargs="*", default=list(peers.CASES))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
