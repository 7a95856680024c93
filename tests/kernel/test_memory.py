"""States with memory, and calls that are cut into portions."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hvf import stopping
from hvf.kernel import Drive, Timeline, integrate, interpret, portions, program, runge_kutta
from tests.kernel.systems import building, shaking, springs, system

both = pytest.mark.parametrize("run", [integrate, interpret])


@both
@pytest.mark.parametrize("level", [0, 2])
def test_updates_on_a_stroke_of_straight_lines_are_exact_at_any_step(run, level):
    memory = {"peak": ("0", "max(peak, abs(u))"), "last": ("0", "u"), "travel": ("0", "travel + abs(u - last)")}
    memory["play"] = ("0", "min(max(play, u - g), u + g)")
    time, stroke = np.arange(6.0), np.array([2, 3, 1.5, -4, -4, 0])
    timeline = Timeline([Drive(time, stroke)], [time] * 3, 0.0, True)
    equations = system("g", ["u"], outputs=["peak", "travel", "play"], memory=memory)
    peak, travel, play = run(equations, timeline, np.array([[1.0], [2.5]]), level)
    assert_allclose(peak[0], [2, 3, 3, 4, 4, 4])
    assert_allclose(travel[0], [2, 3, 4.5, 10, 10, 14])
    assert_allclose(play, [[1, 2, 2, -3, -3, -1], [0, 0.5, 0.5, -1.5, -1.5, -1.5]])


@both
def test_an_output_sees_the_new_sample_of_a_held_input(run):
    time = np.arange(4.0)
    timeline = Timeline([Drive(time, np.array([1, 3, 2, 5.0]), "hold")], [time], 0.0, True)
    peak = system("", ["u"], outputs=["peak"], memory={"peak": ("0", "max(peak, u)", None, "4")})
    assert_array_equal(run(peak, timeline, np.empty((1, 0)), 0)[0], [[1, 3, 3, 4]])


@pytest.mark.parametrize(("limit", "part"), [(1000, 400), (0, 400), (0, 4)], ids=["unrolled", "looped", "in parts"])
def test_every_form_of_the_step_commits_all_updates_at_once(limit, part, monkeypatch):
    monkeypatch.setattr(runge_kutta, "UNROLL_LIMIT", limit)
    monkeypatch.setattr(program, "PART_SIZE", part)
    states = {
        "x": ("1", "v", "-0.5"),
        "v": ("0", f"u - a * (x - play) + 0.1 * older + tanh(fixed) + {limit + part}e-9"),
    }
    memory = {"old": ("3", "x"), "older": ("a", "old"), "fixed": ("1", "2"), "swap": ("0", "v")}
    memory["play"] = ("0", "min(max(play, x - 0.3), x + exp(-abs(swap)))", "-0.2")
    time = np.linspace(0, 3, 13)
    timeline = Timeline([Drive(time, np.sin(3 * time))], [time, time[1:] - 0.1, time], 0.0, True)
    arguments = system("a", ["u"], states, ["x", "play", "older"], memory), timeline, np.arange(1, 12.0)[:, None], 1
    for result, expected in zip(integrate(*arguments), interpret(*arguments), strict=True):
        assert_allclose(result, expected, rtol=1e-10, atol=1e-12)


def test_reversals_between_steps_leave_second_order():
    """A mass hits a spring of k = 1 that slides at a force of 1. It slides (s² − 1)/2, and then swings by ±1."""
    memory = {"slid": ("0", "min(max(slid, x - 1), x + 1)")}
    plastic = system("s", states={"x": ("0", "v"), "v": ("s", "slid - x")}, outputs=["x"], memory=memory)
    speed = np.linspace(1.5, 3, 200)
    stop = np.arcsin(1 / speed) + np.sqrt(speed**2 - 1)
    exact = (speed**2 - 1) / 2 + np.cos(5 - stop)
    timeline = Timeline([], [np.linspace(0, 5, 26)], 0.0, True)
    errors = [np.std(integrate(plastic, timeline, speed[:, None], level)[0][:, -1] - exact) for level in range(6)]
    assert -np.polyfit(range(6), np.log2(errors), 1)[0] == pytest.approx(2, abs=0.25)
    assert errors[-1] < 1e-5


@pytest.mark.parametrize("storeys", [1, 12])
@pytest.mark.parametrize("operations", [1, 3000, 30_000, 300_000])
def test_portions_change_no_bit(storeys, operations, monkeypatch):
    arguments = building(storeys), shaking(0.5), springs(19), 3
    whole = integrate(*arguments)
    monkeypatch.setattr(portions, "OPERATIONS", operations)
    for result, expected in zip(integrate(*arguments), whole, strict=True):
        assert_array_equal(result, expected)


def test_a_call_of_a_million_million_steps_can_be_stopped_midway():
    stop, checks = threading.Event(), []

    def limit():
        checks.append(None)
        if len(checks) == 2:
            stop.set()

    decay = system("a", states={"x": ("1", "-a * x")}, outputs=["x"])
    with stopping.heeding(stop, limit), pytest.raises(stopping.Stopped):
        integrate(decay, Timeline([], [np.array([0, 1.0])], 0.0, True), np.ones((1, 1)), 40)
    assert len(checks) == 2
