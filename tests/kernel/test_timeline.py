import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hvf.kernel import Drive, Timeline, integrate
from tests.kernel.systems import system

RANDOM = np.random.default_rng(0)


def timeline(inputs, outputs, start=0.0, stepped=True):
    drives = [Drive(np.asarray(time, dtype=float), np.ones(len(time))) for time in inputs]
    return Timeline(drives, [np.asarray(time, dtype=float) for time in outputs], start, stepped)


def test_steps_land_on_both_rates_and_end_with_the_last_output():
    # In each 0.1 s there are five input intervals, and an output sample cuts one of them in two.
    example = timeline([np.arange(2688) * 0.02], [np.arange(601) * 0.05])
    assert [example.steps(level) for level in range(3)] == [1800, 3000, 6000]


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_times_that_differ_by_rounding_are_one_node(origin):
    summed = origin + np.cumsum(np.full(1000, 0.1)) - 0.1
    merged = timeline([summed], [origin + np.arange(1000) / 10], origin)
    assert [merged.steps(level) for level in range(3)] == [999, 1998, 3996]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ([[0, 100]], [[0.7]]),
        ([[0, 1e6]], [[1e-3]]),
        ([], [[3.0]]),
        ([[0]], [[5, 5.5]]),
        ([np.arange(101)], [np.arange(100) + 0.5]),
        ([np.arange(101)], [np.arange(95) + 0.5]),
        ([np.cumsum(RANDOM.exponential(size=300))], [np.cumsum(RANDOM.exponential(size=200))]),
        ([], [np.geomspace(1e-3, 10, 40)]),
    ],
)
def test_each_level_about_halves_the_step(inputs, outputs):
    line = timeline(inputs, outputs)
    gaps = np.diff(line.nodes)
    mean_steps = np.array([np.average(gaps / line.counts(level)[:-1], weights=gaps) for level in range(6)])
    assert_allclose(mean_steps[1:] / mean_steps[:-1], 0.5, atol=0.1)


def test_without_states_only_the_outputs_are_visited():
    static = timeline([np.arange(100)], [[2.5, 7], [7, 9]], stepped=False)
    assert static.nodes.tolist() == [2.5, 7, 9]
    assert static.steps(3) == 0


def test_outputs_may_be_empty_or_at_the_start():
    ramp = system(states={"x": ("t", "1")}, outputs=["x", "x"])
    nothing, start = integrate(ramp, timeline([], [[], [4.0]], start=4.0), np.empty((3, 0)), 2)
    assert nothing.shape == (3, 0)
    assert start.tolist() == [[4.0]] * 3


def test_a_million_samples_take_a_few_times_their_own_memory():
    time = np.arange(1_000_000) * 1e-3
    drive, area = Drive(time, time), system(inputs=["u"], states={"x": ("0", "u")}, outputs=["x"])
    integrate(area, timeline([[0]], [[0]]), np.empty((1, 0)), 0)
    tracemalloc.start()
    try:
        (result,) = integrate(area, Timeline([drive], [time], 0.0, True), np.empty((1, 0)), 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_allclose(result[0], time**2 / 2, rtol=1e-9)
    assert peak < (20 + 8) * time.nbytes  # a history has eight lanes
