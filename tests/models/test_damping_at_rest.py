import numpy as np
import pytest
from scipy.integrate import solve_ivp

TIME = np.arange(60) * 0.05
GROUND = np.sin(4 * TIME).round(3)
STUDY = f"""
data:
  r:
    dt: 0.05
    inputs: {{ag: {{values: {GROUND.tolist()}, unit: m/s^2}}}}
    outputs: {{x: {{values: {TIME.tolist()}}}}}
noise: {{x: {{sigma: 1}}}}
parameters: {{k: {{normal: {{mean: 40, sd: 1}}}}}}
model:
  kind: structure
  masses: {{deck: 1}}
  ground_acceleration: ag
  elements: {{spring: {{from: ground, to: deck, law: equations, force: k * u * (1 + ag / 3 + t / 5)}}}}
  outputs: {{x: displacement(deck)}}
"""


@pytest.mark.parametrize("damping", ["rayleigh={ratio: 0.1}", "modal_damping=0.1"])
def test_a_law_that_names_an_input_is_damped_as_it_is_at_rest(load, damping):
    def rates(t, y):
        ag = np.interp(t, TIME, GROUND)
        return y[1], -ag - 40 * y[0] * (1 + ag / 3 + t / 5) - 0.2 * np.sqrt(40) * y[1]

    expected = solve_ivp(rates, TIME[[0, -1]], [0, 0], t_eval=TIME, rtol=1e-9, atol=1e-12).y[0]
    problem = load(STUDY, f"model.{damping}").classes[0].problem
    assert problem.simulate({"k": np.array([40.0])}, 1, 4).predicted[0][0] == pytest.approx(expected, abs=1e-7)
