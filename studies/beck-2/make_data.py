"""Simulate the record of Beck's Example 2: the roof acceleration of ten storeys under a white ground motion."""

from pathlib import Path

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov

STOREYS, STIFFNESS_PER_MASS, DAMPING = 10, 1500.0, 0.01
DT, SAMPLES, SENSOR_NOISE = 0.01, 3000, 0.1
INTENSITY = 0.25
"""The ground acceleration's one-sided spectral density per Hz, in m²/s³."""


def simulate(seed):
    """The natural frequencies in rad/s, and the noisy record. The steps are exact, and the start is stationary."""
    rng, eye = np.random.default_rng(seed), np.eye(STOREYS)
    drift = eye - np.eye(STOREYS, k=-1)
    stiffness = STIFFNESS_PER_MASS * drift.T @ drift
    omega = np.sqrt(np.linalg.eigvalsh(stiffness))
    damping = 2 * DAMPING * (omega[0] * omega[1] * eye + stiffness) / (omega[0] + omega[1])
    rates = np.block([[0 * eye, eye], [-stiffness, -damping]])
    push = np.repeat([0.0, -1.0], STOREYS)
    steady = solve_continuous_lyapunov(rates, -INTENSITY / 2 * np.outer(push, push))
    step = expm(rates * DT)
    fresh = steady - step @ steady @ step.T
    sizes, axes = np.linalg.eigh(fresh)
    root = axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T  # the symmetric root, whatever signs the solver gave
    state, roof = np.linalg.cholesky(steady) @ rng.standard_normal(2 * STOREYS), np.empty(SAMPLES)
    for k in range(SAMPLES):
        roof[k] = rates[-1] @ state
        state = step @ state + root @ rng.standard_normal(2 * STOREYS)
    return omega, roof + SENSOR_NOISE * roof.std() * rng.standard_normal(SAMPLES)


def write(path, seed=0):
    omega, roof = simulate(seed)
    header = "# Simulated by make_data.py. Not measured.\nt (s),roof (m/s^2)"
    np.savetxt(
        path, np.column_stack([DT * np.arange(SAMPLES), roof]), ["%.2f", "%.4f"], ",", header=header, comments=""
    )
    return omega


if __name__ == "__main__":
    print("Exact frequencies in rad/s:", " ".join(f"{w:.4g}" for w in write(Path(__file__).parent / "roof.csv")))
