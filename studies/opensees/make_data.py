"""Write record.csv: a simulated ground motion, and the isolator's drift under it by SciPy, with 2 mm of noise."""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.signal import butter, sosfilt

K_PRE, K_POST, YIELD_FORCE, C = 28e6, 4.2e6, 700e3, 20e3
MASSES = np.array([500e3, 300e3, 300e3, 300e3])
STOREY_STIFFNESS, STOREY_DAMPING = 40e6, 300e3
DT, SECONDS, PEAK, NOISE = 0.02, 5, 3.0, 2e-3


def drift(time, ground):
    def rates(t, state):
        x, v, z = state[:4], state[4:8], state[8]
        isolator = K_POST * x[0] + C * v[0] + YIELD_FORCE * (1 - K_POST / K_PRE) * z
        shears = np.concatenate([[isolator], STOREY_STIFFNESS * np.diff(x) + STOREY_DAMPING * np.diff(v), [0]])
        z_rate = K_PRE / YIELD_FORCE * (v[0] - (v[0] * abs(z) + abs(v[0]) * z) / 2)
        return [*v, *(np.diff(shears) / MASSES - np.interp(t, time, ground)), z_rate]

    return solve_ivp(rates, time[[0, -1]], np.zeros(9), t_eval=time, rtol=1e-8, atol=1e-10, max_step=DT / 4).y[0]


def main():
    rng = np.random.default_rng(1)
    time = np.arange(round(SECONDS / DT) + 1) * DT
    ground = sosfilt(butter(2, [0.3, 3], "bandpass", fs=1 / DT, output="sos"), rng.standard_normal(len(time)))
    ground *= np.sin(np.pi * np.sqrt(time / SECONDS)) ** 2
    ground = np.round(ground * PEAK / np.abs(ground).max(), 4)
    table = np.column_stack([time, ground, drift(time, ground) + NOISE * rng.standard_normal(len(time))])
    np.savetxt(Path(__file__).with_name("record.csv"), table, "%.2f,%.4f,%.5f", header="t,ag,drift", comments="")


if __name__ == "__main__":
    main()
