"""The climber and the search, against optima that are known."""

import numpy as np
import pytest
from scipy import optimize

from hvf.inference.budget import Budgeted
from hvf.inference.climb import Peak, climb, posterior
from hvf.inference.cross_entropy import highest_near
from hvf.inference.search import search
from tests.inference.targets import LeastSquares, half_failing, two_peaks

STARTS = np.random.default_rng(0).standard_normal((12, 2))


def rosenbrock(z):
    return 100 * np.column_stack([10 * (z[:, 1] - z[:, 0] ** 2), 1 - z[:, 0]])


@pytest.mark.parametrize("costly", [False, True])
def test_every_start_follows_a_curved_valley_to_its_end(costly):
    (peak,) = climb(LeastSquares(rosenbrock, costly), STARTS, 4.0)
    assert peak.z == pytest.approx([1, 1], abs=2e-3)
    assert peak.hits == len(STARTS)


def test_a_linear_posterior_has_its_closed_form():
    design, data = np.array([[3.0, 1], [1, 2], [0, 4]]), np.array([1.0, -2, 3])
    (peak,) = climb(posterior(LeastSquares(lambda z: z @ design.T - data)), STARTS, 10.0)
    precision = design.T @ design + np.eye(2)
    assert peak.z == pytest.approx(np.linalg.solve(precision, design.T @ data), abs=0.02)
    assert peak.curvature == pytest.approx(precision, rel=1e-4)


def test_an_optimum_on_the_bound_is_scipys():
    design, data = np.array([[30.0, 10], [10, 20]]), np.array([90.0, 20])
    peak = climb(LeastSquares(lambda z: z @ design.T - data), STARTS, 2.0)[0]
    assert peak.z == pytest.approx(optimize.lsq_linear(design, data, (-2, 2)).x, abs=5e-3)


def test_separate_peaks_stay_apart():
    peaks = climb(LeastSquares(two_peaks), STARTS, 4.0)
    assert sorted(peak.z[0] for peak in peaks) == pytest.approx([-0.6, 1.2], abs=0.01)
    assert sum(peak.hits for peak in peaks) == len(STARTS)


def test_starts_that_fail_are_dropped():
    (peak,) = climb(LeastSquares(half_failing), STARTS, 4.0)
    assert peak.z == pytest.approx([0.48, 0], abs=0.03)
    assert peak.hits == np.sum(STARTS[:, 0] > -0.01)


@pytest.mark.parametrize("budget", [0, 3, 10, 40])
def test_a_budget_ends_a_climb_where_it_is(budget):
    target = LeastSquares(rosenbrock)
    peaks = climb(Budgeted(target, budget), STARTS[:1], 4.0)
    assert target.count <= budget
    assert len(peaks) == (budget > 0)
    for peak in peaks:
        assert peak.value == target(peak.z[None])[0] >= target(STARTS[:1])[0]


def test_the_search_finds_one_frequency_among_many_side_peaks():
    t, rng = np.linspace(0, 20, 100), np.random.default_rng(0)
    target = LeastSquares(lambda z: (np.sin((6 + 2 * z) * t) - np.sin(9.1 * t)) / 0.1)
    z = rng.standard_normal((100, 1))
    assert search(target, z, target(z), 0.0, rng)[0].z == pytest.approx([1.55], abs=1e-4)


def test_cross_entropy_reaches_a_region_with_no_slope():
    def score(z):
        return 1 - np.floor(20 * np.abs(z - 0.8).max(axis=1))

    assert highest_near(score, Peak(np.zeros(3), 0.0, np.eye(3)), 4.0, np.random.default_rng(0)) >= 0


def test_the_search_places_every_one_of_eight_pulses():
    t, rng = np.linspace(-2, 2, 80), np.random.default_rng(0)

    def pulses(z):
        return np.exp(-(((t - z[:, :, None]) / 0.08) ** 2)).sum(axis=1)

    places = np.linspace(-1.6, 1.6, 8)
    target = LeastSquares(lambda z: (pulses(z) - pulses(places[None])) / 0.05)
    z = rng.standard_normal((200, 8))
    assert np.sort(search(target, z, target(z), 0.0, rng)[0].z) == pytest.approx(places, abs=1e-3)
