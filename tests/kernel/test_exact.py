"""Exact steps of linear systems, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import signal
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from hvf.kernel import Drive, Method, Stepper, Timeline, integrate
from tests.kernel.systems import chain, system

TIME = np.arange(60) * 0.1
LOAD = np.random.default_rng(0).standard_normal(len(TIME))
OSCILLATOR = system("k c", ["u"], {"x": ("0.1", "v"), "v": ("0", "(u - k * x) / 2 - c * v + 3")}, ["x", "x * v + u"])


def driven(interpolation="linear", outputs=2):
    return Timeline([Drive(TIME, LOAD, interpolation)], [TIME] * outputs, 0.0, True)


@pytest.mark.parametrize("interpolation", ["hold", "linear"])
def test_an_oscillator_near_the_nyquist_frequency_is_scipys(interpolation):
    sets = np.array([[40, 0.3], [1800, 0.0], [0, 0], [1, 50]])
    x, product = integrate(OSCILLATOR, driven(interpolation), sets, 0, Method.EXACT)
    for row, (k, c) in enumerate(sets):
        model = [[0, 1], [-k / 2, -c]], [[0], [0.5]], np.eye(2), [[0], [0]]
        expected = signal.lsim(model, LOAD + 6, TIME, X0=[0.1, 0], interp=interpolation == "linear")[1].T
        assert x[row] == pytest.approx(expected[0], rel=1e-9, abs=1e-10)
        assert product[row] == pytest.approx(expected[0] * expected[1] + LOAD, rel=1e-9, abs=1e-9)


def test_a_spline_that_is_sampled_between_its_knots():
    spline, fine = CubicSpline(TIME, LOAD), np.linspace(0, TIME[-1], 3 * len(TIME) - 2)
    timeline = Timeline([Drive(TIME, LOAD, "cubic")], [fine] * 2, 0.0, True)

    def rates(t, y):
        return y[1], (spline(t) - 900 * y[0]) / 2 - 0.4 * y[1] + 3

    expected = solve_ivp(rates, fine[[0, -1]], [0.1, 0], "DOP853", fine, rtol=1e-12, atol=1e-13).y[0]
    found = integrate(OSCILLATOR, timeline, np.array([[900, 0.4]]), 0, Method.EXACT)[0][0]
    assert found == pytest.approx(expected, abs=1e-9)


def test_a_level_doubles_the_stiffness_that_is_stable():
    decay = system("a", [], {"x": ("1", "a * (2 - x)")}, ["x"])
    timeline = Timeline([], [TIME], 0.0, True)
    coarse, fine = (integrate(decay, timeline, np.array([[1e9]]), level, Method.EXACT)[0][0, 1:] for level in (0, 17))
    assert not np.isfinite(coarse).any()
    assert fine == pytest.approx(2, abs=1e-12)


@pytest.mark.parametrize("storeys", [3, 12])
def test_a_chain_is_scipys_and_a_set_depends_on_no_other(storeys):
    sets = np.random.default_rng(1).uniform(100, 900, (11, storeys))
    sets[4] = np.nan
    found = integrate(chain(storeys), driven(), sets, 0, Method.EXACT)[0]
    drifts = np.eye(storeys) - np.eye(storeys, k=-1)
    stiffness, zero, one = drifts.T @ np.diag(sets[9]) @ drifts, np.zeros((storeys, storeys)), np.eye(storeys)
    loads = np.repeat([[0.0], [-1.0]], storeys, axis=0)
    model = np.block([[zero, one], [-stiffness, -0.01 * stiffness]]), loads, np.eye(2 * storeys)[:1], [[0]]
    assert found[9] == pytest.approx(signal.lsim(model, LOAD, TIME)[1], abs=1e-11)
    assert np.array_equal(found[9], integrate(chain(storeys), driven(), sets[9:10], 0, Method.EXACT)[0][0])


@pytest.mark.parametrize(
    "other",
    [
        system("k", ["u"], {"x": ("0", "u - k * x^3")}, ["x"]),
        system("k", ["u"], {"x": ("0", "u * x - k")}, ["x"]),
        system("k", ["u"], {"x": ("0", "u - k / x")}, ["x"]),
        system("k", ["u"], {"x": ("0", "u - k * t * x")}, ["x"]),
        system("k", ["u"], {"x": ("0", "u - k * x", "0")}, ["x"]),
        system("k", [("u", "k")], {"x": ("0", "u - x")}, ["x"]),
        system("k", ["u"], {"x": ("0", "u - k * x")}, ["x"], memory={"top": ("0", "top + x")}),
    ],
    ids=["power", "product", "quotient", "time", "limit", "delay", "memory"],
)
def test_what_is_not_linear_takes_runge_kutta_steps(other):
    assert Stepper(other, driven(outputs=1)).methods(20)[-1] is not Method.EXACT


def test_uneven_nodes_take_runge_kutta_steps():
    uneven = Timeline([Drive(TIME, LOAD)], [TIME[:-1] + 0.03] * 2, 0.0, True)
    assert Stepper(OSCILLATOR, driven()).methods(0)[-1] is Method.EXACT
    assert Stepper(OSCILLATOR, uneven).methods(20)[-1] is Method.CLASSICAL


def test_a_tall_chain_turns_to_exact_steps_only_at_a_fine_level():
    stepper = Stepper(chain(30), driven())
    assert (stepper.methods(0)[-1], stepper.methods(6)[-1]) == (Method.CLASSICAL, Method.EXACT)


@pytest.mark.parametrize("digits", [7, 8, 9])
def test_rounded_times_do_not_distort_the_steps(digits):
    time = (np.arange(240) / 120).round(digits)
    timeline = Timeline([], [time], 0.0, True)
    free = system("k", [], {"x": ("1", "v"), "v": ("0", "-k * x")}, ["x"])
    found = integrate(free, timeline, np.array([[900.0]]), 4, Stepper(free, timeline).methods(4)[-1])[0][0]
    assert found == pytest.approx(np.cos(30 * time), abs=1e-6)
