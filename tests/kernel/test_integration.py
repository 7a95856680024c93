import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from hvf.kernel import Drive, State, System, Timeline, integrate, interpret, linking, machine, program, runge_kutta
from hvf.language.expressions import ONE, symbol
from tests.kernel.systems import building, shaking, springs, system

both = pytest.mark.parametrize("run", [integrate, interpret])


def free(times, outputs=1, start=0.0):
    return Timeline([], [np.asarray(times, dtype=float)] * outputs, start, True)


@both
def test_a_forced_oscillator_converges_to_its_closed_form_at_fourth_order(run):
    oscillator = system("w", states={"x": ("1", "v"), "v": ("0", "cos(t) - w^2 * x")}, outputs=["x"])
    t, w = np.linspace(0, 4, 21), np.array([[2.0], [3.0]])
    exact = np.cos(w * t) + (np.cos(t) - np.cos(w * t)) / (w**2 - 1)
    errors = [np.abs(run(oscillator, free(t), w, level)[0] - exact).max() for level in range(1, 4)]
    assert_allclose(-np.diff(np.log2(errors)), 4, atol=0.1)
    assert errors[-1] < 1e-5


def test_a_nonlinear_oscillator_matches_solve_ivp():
    states = {"x": ("0", "v"), "v": ("0", "u - 0.2 * v - k * sign(x) * abs(x)^p - z"), "z": ("0", "v - abs(v) * z")}
    time, t = np.linspace(0, 3, 7), np.linspace(0, 3, 11)
    force = np.array([0, 2, -1, 3, 0, -2, 1.0])

    def rates(now, y):
        x, v, z = y
        return [v, np.interp(now, time, force) - 0.2 * v - 9 * np.sign(x) * abs(x) ** 2.3 - z, v - abs(v) * z]

    expected = solve_ivp(rates, (0, 3), [0, 0, 0], "DOP853", t, rtol=1e-11, atol=1e-12).y
    timeline = Timeline([Drive(time, force)], [t] * 3, 0.0, True)
    results = integrate(system("k p", ["u"], states, "xvz"), timeline, np.array([[9, 2.3]]), 9)
    assert_allclose(np.concatenate(results), expected, atol=1e-7)


@pytest.mark.parametrize(("storeys", "power"), [(1, "2.5"), (3, "3"), (3, "p"), (8, "2"), (40, "p")])
def test_buildings_of_every_size_match_the_interpreter(storeys, power):
    arguments = building(storeys, power), shaking(0.5), springs(11), 0
    for result, expected in zip(integrate(*arguments), interpret(*arguments), strict=True):
        assert result.flags.c_contiguous and result.dtype == np.float64
        assert_allclose(result, expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(("limit", "part"), [(1000, 400), (0, 400), (0, 4)], ids=["unrolled", "looped", "in parts"])
def test_every_form_of_the_step_handles_limits_delays_and_chains_of_states(limit, part, monkeypatch):
    monkeypatch.setattr(runge_kutta, "UNROLL_LIMIT", limit)
    monkeypatch.setattr(program, "PART_SIZE", part)
    states = {
        "j": ("u", "-a * j + tanh(late - x)"),
        "x": ("a", "v", "-1", "0.6 + 0.2 * u"),
        "v": ("t", "j"),
        "twin": ("0", "v"),
        "y": ("0", "w"),
        "w": ("2", "late + exp(-y^2)", None, "a * (1 + sin(t))"),
        "own": ("1", "own"),
        "still": ("a", "0"),
        "ramp": ("0", "a"),
    }
    # The last output keeps the three forms apart in the caches.
    equations = system("a", ["u", ("late", "a / 7")], states, [*states, "late * x", f"{limit + part}"])
    time, values = np.linspace(0, 2, 21), np.random.default_rng(3).normal(size=(2, 21))
    drives = [Drive(time, values[0], "hold"), Drive(time, values[1], "cubic")]
    timeline = Timeline(drives, [time[3::2]] * len(equations.outputs), 0.25, True)
    arguments = equations, timeline, np.linspace(0.1, 1.3, 10)[:, None], 1
    assert_allclose(integrate(*arguments), interpret(*arguments), rtol=1e-11, atol=1e-13)


@both
def test_a_limit_holds_in_every_stage_and_does_not_wind_up(run):
    # z is clipped to 1 at the start and stays there until t = 1, then falls as 1 - (t - 1)² / 2. y is its integral.
    states = {"z": ("5", "1 - t", "-9", "top"), "y": ("0", "z")}
    z, y = run(system("top", states=states, outputs="zy"), free([0, 1, 2], 2), np.ones((1, 1)), 6)
    assert_allclose(z[0], [1, 1, 0.5], atol=1e-13)
    assert_allclose(y[0], [0, 1, 2 - 1 / 6], atol=1e-6)


@both
def test_limits_keep_nan(run):
    equations = system("a b", states={"x": ("0", "sqrt(a)", "-1", "sqrt(b)")}, outputs=["x"])
    (result,) = run(equations, free([2]), np.array([[-1.0, 1], [1, -1], [1, 1]]), 0)
    assert_array_equal(result[:, 0], [np.nan, np.nan, 1])


@pytest.mark.parametrize(("storeys", "power"), [(3, "3"), (3, "p"), (8, "2"), (40, "p")])
def test_a_result_is_the_same_in_any_batch_lane_and_thread(storeys, power):
    equations, timeline, sets = building(storeys, power), shaking(), springs(37)
    sets[5], sets[20, 0] = np.nan, 1e30
    together = integrate(equations, timeline, sets, 1)[0]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda row: integrate(equations, timeline, row[None], 1)[0][0], sets))
    assert_array_equal(alone, together)
    assert_array_equal(integrate(equations, timeline, sets[::-1], 1)[0][::-1], together)
    assert np.isfinite(together).all(axis=1).sum() == 35


def test_threads_compile_a_system_once(monkeypatch):
    calls, generate = [], linking.generate
    monkeypatch.setattr(linking, "generate", lambda *args: calls.append(args) or generate(*args))

    def run(_):
        return integrate(system(outputs=["t + 0.4321"]), free([1]), np.empty((1, 0)), 0)[0].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [1 + 0.4321] * 8
    assert len(calls) == 1


def test_a_used_system_and_timeline_pickle_without_their_addresses():
    equations, timeline = building(3), shaking()
    expected = integrate(equations, timeline, springs(3), 0)[0]
    copies = pickle.loads(pickle.dumps((equations, timeline)))
    assert copies[1].plan(0) != timeline.plan(0)
    del timeline
    assert_array_equal(integrate(*copies, springs(3), 0)[0], expected)


def test_any_text_is_a_name():
    name, other = 'velocity(floor "1") %v3\n', "ζ"
    equations = System((other, "x0"), (), (State(name, ONE, symbol(other) - symbol("x0")),), (symbol(name),))
    assert_allclose(integrate(equations, free([2]), np.array([[5, 2]]), 0)[0], [[7]])


def test_a_decay_has_no_subnormal_tail_on_x86_and_leaves_the_threads_arithmetic_as_it_was():
    decay = system(states={"x": ("1", "-x")}, outputs=["x"])
    (result,) = integrate(decay, free(np.arange(801)), np.empty((1, 0)), 5)
    assert_allclose(result[0, 690], np.exp(-690), rtol=1e-4)
    assert 0 <= result[0, -1] < 1e-300
    if machine.host().is_x86:
        assert np.all((result == 0) | (result >= np.finfo(float).tiny))
    assert np.float64(1e-300) * 1e-20 > 0


@pytest.mark.parametrize(
    ("timeline", "shape", "message"),
    [
        (shaking(), (4, 3), "shape"),
        (shaking(), (2,), "shape"),
        (free([1], 2), (4, 2), "one drive per input"),
        (Timeline([Drive(np.zeros(1), np.zeros(1))], [np.zeros(1)] * 2, 0.0, False), (4, 2), "stepped"),
    ],
)
def test_mismatched_arguments_are_refused(timeline, shape, message):
    with pytest.raises(ValueError, match=message):
        integrate(building(3), timeline, np.ones(shape), 0)
