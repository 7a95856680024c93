"""The evidence of simulated tests under a class that did not make them, against quadrature."""

import numpy as np
from scipy import special, stats
from scipy.spatial import distance

from hvf.inference.reweighing import Pool
from hvf.inference.reweighing import Tests as Readings

T, SIGMA, COUNT = np.linspace(0, 20, 60), 0.1, 60


def mode(x):
    return np.sin((4 + 0.5 * x[:, None]) * T)


def drift(x):
    return 2 * x[:, None] * T


def both(x):
    """Each has a sensor of its own, so the evidence is a product. The best draw is mostly that with the right drift."""
    return np.hstack([mode(x[:, 0]), drift(x[:, 1])])


def readings_of(signals, rng):
    errors = rng.standard_normal(signals.shape)
    return Readings(signals + SIGMA * errors, np.full(signals.shape, SIGMA**-2), -0.5 * np.sum(errors**2, axis=1))


def by_quadrature(respond, readings):
    x, step = np.linspace(-2, 2, 16_001, retstep=True)
    squares = distance.cdist(readings, respond(x), "sqeuclidean")
    return special.logsumexp(stats.norm.logpdf(x) - 0.5 * squares / SIGMA**2, axis=1) + np.log(step)


def test_a_rival_does_not_stop_on_a_side_peak():
    rng = np.random.default_rng(0)
    x, tests = rng.standard_normal((300, 2)), readings_of(both(rng.uniform(-1.5, 1.5, (COUNT, 2))), rng)
    first, second = np.hsplit(tests.readings, 2)
    exact = by_quadrature(mode, first) + by_quadrature(drift, second)
    found = Pool(x, both(x), both).log_evidences(tests, None, rng)
    assert np.mean(np.abs(found - exact) < 0.1) > 0.9


def test_a_rival_that_is_simply_wrong_soon_stops_trying():
    rng, simulated = np.random.default_rng(0), []

    def line(x):
        simulated.append(len(x))
        return x * T

    x, tests = rng.standard_normal((300, 1)), readings_of(mode(np.zeros(COUNT)), rng)
    Pool(x, x * T, line).log_evidences(tests, None, rng)
    assert sum(simulated) <= 8 * COUNT  # two climbs, of two steps, of two simulations
