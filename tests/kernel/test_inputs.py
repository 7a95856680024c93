import numpy as np
import pytest
from numpy.testing import assert_allclose

from hvf.kernel import Drive, Timeline, integrate, interpret
from tests.kernel.systems import system

pytestmark = pytest.mark.parametrize("run", [integrate, interpret])

TIME, VALUES = np.array([0, 1, 3, 4.0]), np.array([1, 3, 2, 6.0])


def read(run, drive, times, start=0.0):
    """The input and its integral."""
    equations = system(inputs=["u"], states={"area": ("0", "u")}, outputs=["u", "area"])
    timeline = Timeline([drive], [np.array(times, dtype=float)] * 2, start, True)
    return np.concatenate(run(equations, timeline, np.empty((1, 0)), 0))


def read_late(run, drive, times, delays):
    timeline = Timeline([drive], [np.array(times, dtype=float)], 0.0, False)
    return run(system("d", [("u", "2 * d")], outputs=["u"]), timeline, np.array(delays)[:, None] / 2, 0)[0]


def test_linear(run):
    assert_allclose(read(run, Drive(TIME, VALUES), [0, 0.5, 3, 4]), [[1, 2, 2, 6], [0, 0.75, 7, 11]])


def test_hold_integrates_the_old_value_up_to_a_jump_and_reads_the_new_one(run):
    assert_allclose(read(run, Drive(TIME, VALUES, "hold"), [0, 1, 2, 3, 4]), [[1, 3, 3, 2, 6], [0, 1, 4, 7, 9]])


def test_an_output_a_rounding_error_before_a_jump_reads_the_new_value(run):
    assert read(run, Drive(TIME, VALUES, "hold"), [1 - 1e-15, 3 - 1e-15])[0].tolist() == [3, 2]


def test_a_slope_is_the_mean_of_both_sides_at_a_kink_and_integrates_to_the_signal(run):
    slope, change = read(run, Drive(TIME, VALUES, derivative=1), [0, 1, 2, 3, 4])
    assert_allclose(slope, [2, 0.75, -0.5, 1.75, 4])
    assert_allclose(change, [0, 2, 1.5, 1, 5])


def test_the_second_difference_of_a_parabola_is_its_curvature(run):
    assert_allclose(read(run, Drive(TIME, 3 * TIME**2, derivative=2), [0, 1, 2.5, 4]), [[6] * 4, [0, 6, 15, 24]])


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_a_spline_reproduces_a_cubic(run, derivative):
    cubic, time, t = np.polynomial.Polynomial([1, -2, 0.5, 0.3]), np.array([0, 1, 1.5, 3, 4]), np.linspace(0, 4, 7)
    expected = cubic.deriv(derivative)
    drive = Drive(time, cubic(time), "cubic", derivative)
    assert_allclose(read(run, drive, t), [expected(t), expected.integ()(t)], atol=1e-12)


@pytest.mark.parametrize("interpolation", ["linear", "cubic", "hold"])
def test_a_single_sample_is_a_constant(run, interpolation):
    assert_allclose(read(run, Drive(TIME[:1], VALUES[1:2], interpolation), [0, 2]), [[3, 3], [0, 6]])


def test_an_input_that_starts_late_holds_its_first_value(run):
    assert_allclose(read(run, Drive(TIME + 2, VALUES), [1, 3]), [[1, 3], [1, 4]])
    assert_allclose(read(run, Drive(TIME + 2, VALUES, derivative=1), [1, 2.5]), [[0, 2], [0, 1]])


def test_each_lane_has_its_own_delay_and_holds_the_ends(run):
    time, t = 0.3 + np.arange(12) * 0.1, np.linspace(0.3, 1.4, 9)
    delays = np.array([0, 0.1, 0.137, -0.25, 5, -5, 1e300, np.inf, -np.inf, np.nan])
    expected = np.interp(t - delays[:, None], time, np.sin(7 * time))
    assert_allclose(read_late(run, Drive(time, np.sin(7 * time)), t, delays), expected, atol=1e-14)


def test_a_delay_of_whole_samples_reads_jumps_as_no_delay_does(run):
    time = np.arange(4) * 0.1
    assert_allclose(read_late(run, Drive(time, VALUES, "hold"), time, [0, 0.1]), [[1, 3, 2, 6], [1, 1, 3, 2]])
    slopes = read_late(run, Drive(time, VALUES, derivative=1), time, [0, 0.1])
    assert_allclose(slopes, [[20, 5, 15, 40], [0, 20, 5, 15]])


def test_a_delay_of_whole_samples_keeps_each_step_on_its_own_side_of_a_jump(run):
    time = np.arange(4) * 0.1
    equations = system("d", [("u", "d")], {"area": ("0", "u")}, ["area"])
    timeline = Timeline([Drive(time, VALUES, "hold")], [time], 0.0, True)
    (area,) = run(equations, timeline, np.array([[0], [0.1]]), 0)
    assert_allclose(area, [[0, 0.1, 0.4, 0.6], [0, 0.1, 0.2, 0.5]])
