"""The report's time and size, and whether 90% bands for a new record cover its true peak.

Run ``python benchmarks/report.py [cost] [coverage] [figure]``; the first two are the default. ``figure`` redraws
docs/figure.png. The truth in ``coverage`` comes from SciPy's own solver, at a tolerance far under the bands' width.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from scipy.integrate import odeint

from hvf.arrays import Array
from hvf.cli import hvf

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "studies" / "example-1" / "study.yaml"
STUDIES = 100
READINGS = 200
"""Noisy measurements of each new record. With only one, its luck would swamp what is being measured."""
TIME = np.arange(101) * 0.05
SIGMA = 0.01


def timed(*arguments: object) -> tuple[float, float]:
    """The wall and CPU seconds of a whole command, start-up included."""
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "hvf", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    return time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4])


def cost(folder: Path) -> None:
    """With report.npz gone, `hvf report` does all that a run's report does: it simulates, stores and draws."""
    timed("run", EXAMPLE, "--out", folder, "--no-report")
    rounds = []
    for _ in range(5):
        (folder / "report.npz").unlink(missing_ok=True)
        rounds.append([timed("report", folder), timed("run", EXAMPLE, "--out", folder)])
    for name, (wall, cpu) in zip(("report of Example I", "fully cached run"), np.min(rounds, axis=0), strict=True):
        print(f"{name}: {wall:.2f} s ({cpu:.2f} s of CPU), the least of 5")
    print(f"report.html: {(folder / 'report.html').stat().st_size / 1e6:.2f} MB")


def duffing(force: Array, k: float, c: float, b: float, parts: int) -> Array:
    def rates(state: Array, t: float) -> tuple[float, float]:
        x, v = state
        return v, np.interp(t, TIME, force) - c * v - k * x - b * x**3

    fine = np.linspace(0, TIME[-1], (len(TIME) - 1) * parts + 1)
    return odeint(rates, [0, 0], fine, tcrit=TIME, rtol=1e-9, atol=1e-11)[:, 0]


def lognormal(rng: np.random.Generator, mean: float, sd: float) -> float:
    variance = np.log1p((sd / mean) ** 2)
    return float(rng.lognormal(np.log(mean) - variance / 2, np.sqrt(variance)))


def one_study(folder: Path, seed: int) -> dict[str, float] | None:
    """The truth is drawn from the study's own prior, its class too, and the new record is half as strong again."""
    rng = np.random.default_rng(seed)
    priors = {"k": (60, 6), "c": (1, 0.3), "b": (200, 150)}
    k, c, b = (lognormal(rng, *moments) for moments in priors.values())
    b *= rng.random() < 0.5
    test, new = 8 * rng.standard_normal(len(TIME)), 12 * rng.standard_normal(len(TIME))
    measured, truth = duffing(test, k, c, b, 1) + SIGMA * rng.standard_normal(len(TIME)), duffing(new, k, c, b, 40)
    stated = {name: {"lognormal": {"mean": mean, "sd": sd}} for name, (mean, sd) in priors.items()}
    study = {
        "seed": seed,
        "data": {
            "test": {"dt": 0.05, "inputs": {"f": {"values": test}}, "outputs": {"x": {"values": measured}}},
            "new": {"dt": 0.05, "inputs": {"f": {"values": new}}, "use": "predict"},
        },
        "noise": {"x": {"sigma": SIGMA}},
        "parameters": stated,
        "model": {
            "kind": "equations",
            "states": {"u": 0, "v": 0},
            "rates": {"u": "v", "v": "f - c * v - k * u - b * u^3"},
            "outputs": {"x": "u"},
        },
        "classes": {"linear": {"parameters": {"b": 0}}, "cubic": {}},
    }
    (path := folder / "study.yaml").write_text(json.dumps(study, default=np.ndarray.tolist))
    outcome = CliRunner().invoke(hvf, ["predict", str(path), "--json", "--no-report", "--jobs", "1"])
    shutil.rmtree(folder / "study.out")
    if outcome.exit_code:
        return None
    found, samples = json.loads(outcome.stdout)["records"]["new"]["outputs"]["x"], truth[::40]
    read = samples + SIGMA * rng.standard_normal((READINGS, len(TIME)))

    def inside(value: Array, band: dict[str, Array]) -> float:
        return float(np.mean((np.array(band["q05"]) <= value) & (value <= np.array(band["q95"]))))

    later = {edge: found["bands"][edge][1:] for edge in ("q05", "q95")}  # at rest, the band has no width
    return {
        "the true peak": inside(np.abs(truth).max(), found["average"]["peak"]),
        "the peak of a measurement": inside(np.abs(read).max(axis=1), found["average"]["peak_with_noise"]),
        "the true response, over time": inside(samples[1:], later),
        "a measurement, over time": inside(read, found["bands"]["with_noise"]),
    }


def coverage(folder: Path) -> None:
    """A study with no prediction counts as a miss."""
    found = [result for seed in range(STUDIES) if (result := one_study(folder, seed))]
    print(f"{len(found)} of {STUDIES} studies gave a prediction. Their 90% bands cover")
    for name in found[0]:
        print(f"  {name}: {sum(result[name] for result in found) / STUDIES:.1%}")


def figure(folder: Path) -> None:
    from PIL import Image

    timed("run", ROOT / "studies" / "example-2" / "study.yaml", "--out", folder)
    timed("report", folder, "--figures", "png")
    parts = [Image.open(folder / "figures" / name) for name in ("likelihoods.png", "hysteresis.png")]
    whole = Image.new("RGB", (parts[0].width, sum(part.height for part in parts) + 30), "white")
    whole.paste(parts[0])
    whole.paste(parts[1], (0, parts[0].height + 30))
    whole.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        ROOT / "docs" / "figure.png", optimize=True
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("cost", "coverage"):
        with tempfile.TemporaryDirectory() as scratch:
            {"cost": cost, "coverage": coverage, "figure": figure}[part](Path(scratch))
