"""Listed modes on one clean output, whose quiet lines lie under the leakage of its peaks: python benchmarks/leakage.py

The records are simulated, and the model is the true one. Each is also judged on its plain periodogram alone.
"""

import common  # isort: skip

import math
from unittest import mock

import numpy as np

from hvf.study.records import fourier

DT, RECORDS = 0.05, 60
OMEGA, ZETA, SHARES = np.array([9, 8 * np.pi]), np.array([0.02, 0.1]), np.array([1, -0.5])
TRUTH = {"w": OMEGA[0], "zeta": ZETA[0]}
POWERS = {"displacement": 0, "relative_acceleration": 2}
SETUPS = [("displacement", 2000, 0.001), *(("relative_acceleration", count, 0.03) for count in (6000, 1200, 400))]
"""What is measured, the samples, and the noise as a share of the signal."""
STUDY = """
data: {{ambient: {{dt: {dt}, outputs: {{y: {{values: {values}}}}}, spectrum: {{band: [0.1 Hz, 7.5 Hz]}}}}}}
noise: {{y: {{sigma: {sigma:.6e}}}}}
parameters:
  w: {{lognormal: {{mean: 9 rad/s, sd: 1 rad/s}}}}
  zeta: {{lognormal: {{mean: 2%, sd: 1%}}}}
  S: {{lognormal: {{mean: 3, sd: 2}}}}
model:
  kind: modal
  intensity: S
  excitation: common
  outputs: {{y: {quantity}}}
  modes: [{{frequency: w, damping: zeta}}, {{frequency: 4 Hz, damping: 10%, participation: -0.5}}]
"""


def judged(quantity, count, noise, seed):
    """The record is cut from a longer one, so that its ends do not meet."""
    rng = np.random.default_rng(seed)
    s = 2j * np.pi * np.fft.rfftfreq(4 * count, DT)[:, None]
    response = (SHARES * s ** POWERS[quantity] / (s**2 + 2 * ZETA * OMEGA * s + OMEGA**2)).sum(axis=1)
    force = rng.standard_normal(4 * count) * np.sqrt(1.5 / DT)
    values = np.fft.irfft(np.fft.rfft(force) * response)[:count]
    sigma = noise * values.std()
    values += sigma * rng.standard_normal(count)
    study = common.study_of(STUDY.format(dt=DT, values=values.tolist(), sigma=sigma, quantity=quantity))
    return common.solve(study)["classes"]["model"]


def summary(found):
    validated = sum(each["status"] == "validated" for each in found)
    tempered = sum(each["channels"]["ambient"]["y"]["correlation_factor"] > 1 for each in found)
    parameters = [each["parameters"] for each in found if each["parameters"]]
    held = [np.mean([p[name]["q05"] < true < p[name]["q95"] for p in parameters]) for name, true in TRUTH.items()]
    return validated, tempered, ", ".join(f"{share:.0%}" for share in held)


if __name__ == "__main__":
    columns = f"Validated, of {RECORDS}", "Given a correlation factor", "90% intervals hold frequency, damping"
    common.header("Output", "Cycles", "Periodogram", *columns)
    for quantity, count, noise in SETUPS:
        for name, clear in (("hvf's", fourier.CLEAR_LEAK), ("Plain", math.inf)):
            with mock.patch.object(fourier, "CLEAR_LEAK", clear):
                found = [judged(quantity, count, noise, seed) for seed in range(RECORDS)]
            common.row(quantity, round(count * DT * OMEGA[0] / (2 * np.pi)), name, *summary(found))
