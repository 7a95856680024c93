"""Steps for states that relax quickly, against a closed form and SciPy's implicit solver."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from hvf.kernel import Drive, Method, Stepper, Timeline, integrate, integration, runge_kutta, slopes
from tests.kernel.systems import building, shaking, system

TIME = np.arange(101) * 0.02
GROUND = 3 * np.random.default_rng(0).standard_normal(len(TIME))
SHAKEN = Timeline([Drive(TIME, GROUND)], [TIME], 0.0, True)
LAWS = {
    "lugre": ("k * (v - abs(v) * f / 0.3)", lambda k, v, f: k * (v - abs(v) * f / 0.3), 3e4),
    "braced damper": ("k * (v - sign(f) * (f / 0.6)^2)", lambda k, v, f: k * (v - f * abs(f) / 0.36), 2e3),
    "steep at rest": ("k * (v - sign(f) * abs(f)^0.7)", lambda k, v, f: k * (v - np.sign(f) * abs(f) ** 0.7), 2e2),
}


def oscillator(rate):
    return system("k", ["ag"], {"x": ("0", "v"), "v": ("0", "-ag - 40 * x - f"), "f": ("0", rate)}, ["x"])


def test_a_linear_relaxation_is_exact_at_any_rate():
    rates = np.array([[1e-9], [1.0], [4.9], [5.1], [300], [1e12]])
    decay = system("a", ["u"], {"x": ("1", "a * (2 + t - x)")}, ["x"])
    expected = 2 + TIME - np.exp(-rates * TIME) + np.expm1(-rates * TIME) / rates
    assert integrate(decay, SHAKEN, rates, 0, Method.RELAXING)[0] == pytest.approx(expected, abs=1e-10)


def test_the_order_is_four():
    logistic = system("a", ["u"], {"x": ("4", "a * x * (1 - x)")}, ["x"])
    expected = 1 / (1 - 0.75 * np.exp(-2 * TIME))
    found = (integrate(logistic, SHAKEN, np.array([[2.0]]), level, Method.RELAXING)[0][0] for level in (0, 1))
    coarse, fine = (np.abs(each - expected).max() for each in found)
    assert coarse / fine == pytest.approx(16, rel=0.15)


@pytest.mark.parametrize("limit", [0, 10**6], ids=["in parts", "at once"])
@pytest.mark.parametrize("law", LAWS)
def test_a_stiff_element_at_a_step_that_classical_stages_cannot_take(law, limit, monkeypatch, tmp_path):
    monkeypatch.setattr(runge_kutta, "UNROLL_LIMIT", limit)
    text, rate, k = LAWS[law]

    def rates(t, y):
        return y[1], -np.interp(t, TIME, GROUND) - 40 * y[0] - y[2], rate(k, y[1], y[2])

    expected = solve_ivp(rates, (0, 2), [0, 0, 0], "LSODA", TIME, rtol=1e-8, atol=1e-10).y[0]
    monkeypatch.setattr(integration, "_kernels", {})
    monkeypatch.setenv("HVF_KERNEL_CACHE", str(tmp_path))
    equations = oscillator(text)
    errors = {
        method: np.std(integrate(equations, SHAKEN, np.array([[k]]), 3, method)[0][0] - expected) / expected.std()
        for method in (Method.CLASSICAL, Method.RELAXING)
    }
    assert errors[Method.RELAXING] < 3e-3
    assert law == "steep at rest" or not errors[Method.CLASSICAL] < 0.1


def test_only_inner_states_relax_and_only_at_fine_levels():
    stepper = Stepper(oscillator(LAWS["lugre"][0]), SHAKEN)
    assert (stepper.methods(2)[-1], stepper.methods(3)[-1]) == (Method.CLASSICAL, Method.RELAXING)
    assert Stepper(building(2), shaking()).methods(9)[-1] is Method.CLASSICAL


def test_only_the_sets_that_overflow_take_relaxing_stages():
    equations, sets = oscillator(LAWS["lugre"][0]), np.array([[3e4], [30.0], [1e5]])
    stepper, weights = Stepper(equations, SHAKEN), [np.ones((3, len(TIME)))]
    for row, method in enumerate([Method.RELAXING, Method.CLASSICAL, Method.RELAXING]):
        assert np.array_equal(stepper.integrate(sets, 3)[0][row], integrate(equations, SHAKEN, sets, 3, method)[0][row])
        assert stepper.slopes(sets, 3, weights)[row] == slopes(equations, SHAKEN, sets, 3, weights, method)[row]


def test_a_batch_goes_on_while_any_state_is_a_number():
    equations = system("a", [], {"x": ("sqrt(a)", "0"), "y": ("0", "1")}, ["x", "y"])
    x, y = integrate(equations, Timeline([], [TIME, TIME], 0.0, True), -np.ones((1, 1)), 0)
    assert np.isnan(x).all()
    assert y[0] == pytest.approx(TIME)
