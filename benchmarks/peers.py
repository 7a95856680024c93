"""Three problems for other samplers, each with a numba simulator written for it alone, on the steps that hvf takes."""

import contextlib
import io
import logging
import warnings

import numpy as np
from common import SHARED
from numba import njit
from scipy.linalg import eigh
from scipy.special import ndtri

compiled = njit(fastmath=True, inline="always")


def schedule(input_time, values, output_time, step):
    """Per step: its length, the input at its start, middle and end, and whether an output is read at its end."""
    nodes = np.unique(np.round(np.concatenate([input_time[input_time < output_time[-1]], output_time]), 9))
    counts = np.ceil(np.diff(nodes) / step - 1e-6).astype(int)
    time = np.concatenate(
        [*(np.linspace(a, b, n, endpoint=False) for a, b, n in zip(nodes, nodes[1:], counts, strict=False)), nodes[-1:]]
    )
    inputs = [np.interp(t, input_time, values) for t in (time[:-1], (time[:-1] + time[1:]) / 2, time[1:])]
    return np.column_stack([np.diff(time), *inputs, np.isin(np.round(time[1:], 9), np.round(output_time, 9))])


def integrator(rates, output, moved, rest):
    """RK4 on a tuple of states, which stay in registers. Returns the sum of squared errors."""

    @njit(fastmath=True)
    def squared_error(p, steps, data):
        y, k, total = rest, 0, 0.0
        for i in range(len(steps)):
            h = steps[i, 0]
            a = rates(y, steps[i, 1], p)
            b = rates(moved(y, a, h / 2), steps[i, 2], p)
            c = rates(moved(y, b, h / 2), steps[i, 2], p)
            d = rates(moved(y, c, h), steps[i, 3], p)
            y = moved(y, moved(moved(a, d, 1.0), moved(b, c, 1.0), 2.0), h / 6)
            if steps[i, 4]:
                total += (output(y, p) - data[k]) ** 2
                k += 1
        return total

    return squared_error


def gaussian(squared_error, steps, data, sigma, first):
    """``first`` says that the first sample is of the structure at rest."""
    constant = -len(data) * np.log(sigma * np.sqrt(2 * np.pi)) - first * 0.5 * (data[0] / sigma) ** 2
    data = data[first:]

    def likelihood(p):
        value = constant - 0.5 * squared_error(p, steps, data) / sigma**2
        return value if value > -1e100 else -1e100

    return likelihood


def lognormal(mean, sd):
    spread = np.sqrt(np.log1p((np.array(sd) / mean) ** 2))
    centre = np.log(mean) - spread**2 / 2
    return lambda u: np.exp(centre + spread * ndtri(u))


def rayleigh(k, m):
    first, second = np.sqrt(eigh(k / m * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]]))[0][:2])
    return 0.06 * first * second / (first + second), 0.06 / (first + second)


def table(path, **options):
    return np.loadtxt(SHARED / path, **({"delimiter": ",", "skiprows": 1} | options)).T


def example_1(level):
    alpha, beta = rayleigh(8e6, 3e5)

    @compiled
    def rates(y, ag, p):
        u1, u2, u3 = y[0], y[1] - y[0], y[2] - y[1]
        f1 = (8e6 + p[0]) * u1 + 8e6 * beta * y[3]
        f2 = (8e6 + p[1] * u2 * u2) * u2 + 8e6 * beta * (y[4] - y[3])
        f3 = (8e6 + p[2] * abs(u3)) * u3 + 8e6 * beta * (y[5] - y[4])
        a1, a2, a3 = (f2 - f1) / 3e5 - alpha * y[3], (f3 - f2) / 3e5 - alpha * y[4], -f3 / 3e5 - alpha * y[5]
        return y[3], y[4], y[5], a1 - ag, a2 - ag, a3 - ag

    @compiled
    def moved(y, k, h):
        return y[0] + h * k[0], y[1] + h * k[1], y[2] + h * k[2], y[3] + h * k[3], y[4] + h * k[4], y[5] + h * k[5]

    time, x = table("cases/example-1/x1.csv")
    steps = schedule(*table("data/elcentro/elcentro_ns_342.txt", delimiter=None, skiprows=0), time, 0.02 / 2**level)
    likelihood = gaussian(integrator(rates, compiled(lambda y, p: y[0]), moved, (0.0,) * 6), steps, x, 0.2 * x.std(), 1)
    return lognormal([25e6, 18e6, 18e6], [2.5e6] * 3), likelihood


def example_2(level):
    alpha, beta = rayleigh(40e6, 3e5)

    @compiled
    def forces(y, p):
        f1, f2, f3 = (
            40e6 * (y[1] - y[0] + beta * (y[5] - y[4])),
            40e6 * (y[2] - y[1] + beta * (y[6] - y[5])),
            40e6 * (y[3] - y[2] + beta * (y[7] - y[6])),
        )
        d1, d2, d3 = alpha * (y[5] - y[4]), alpha * (y[6] - y[4]), alpha * (y[7] - y[4])
        isolator = p[0] * y[0] + p[1] * y[4] + p[3] * (1 - p[2]) * y[8]
        return (f1 + 3e5 * (d1 + d2 + d3) - isolator) / 5e5, (f2 - f1) / 3e5 - d1, (f3 - f2) / 3e5 - d2, -f3 / 3e5 - d3

    @compiled
    def rates(y, ag, p):
        a = forces(y, p)
        z = p[0] / (p[2] * p[3]) * (y[4] - 0.5 * (y[4] * abs(y[8]) + abs(y[4]) * y[8]))
        return y[4], y[5], y[6], y[7], a[0] - ag, a[1] - ag, a[2] - ag, a[3] - ag, z

    @compiled
    def moved(y, k, h):
        first = y[0] + h * k[0], y[1] + h * k[1], y[2] + h * k[2], y[3] + h * k[3]
        return first + (y[4] + h * k[4], y[5] + h * k[5], y[6] + h * k[6], y[7] + h * k[7], y[8] + h * k[8])

    time, a = table("cases/example-2/base.csv")
    steps = schedule(*table("cases/example-2/ground.csv"), time, 0.01 / 2**level)
    simulator = integrator(rates, compiled(lambda y, p: forces(y, p)[0]), moved, (0.0,) * 9)
    positive = lognormal([4.5e6, 18e3], [0.25e6, 4e3])
    centre, half = np.array([0.16, 0.0475 * 13729.31e3]), np.sqrt(3) * np.array([0.0058, 0.002887 * 13729.31e3])
    return lambda u: np.concatenate([positive(u[:2]), centre + half * (2 * u[2:] - 1)]), gaussian(
        simulator, steps, a, 0.25 * a.std(), 1
    )


def silverbox(level):
    @compiled
    def rates(y, u, p):
        return y[1], p[0] ** 2 * (p[2] * (u - p[3]) - y[0] - p[4] * y[0] ** 3) - 2 * p[1] * p[0] * y[1]

    u, y = table("data/silverbox/SNLS80mV.csv", usecols=(0, 1), skiprows=49501, max_rows=2500)
    time = np.arange(2500) * 0.0016384
    inside = (time >= 0.5) & (time <= 4)
    moved = compiled(lambda y, k, h: (y[0] + h * k[0], y[1] + h * k[1]))
    simulator = integrator(rates, compiled(lambda y, p: y[0]), moved, (0.0, 0.0))
    steps = schedule(time, u, time[inside], 0.0016384 / 2**level)

    def transform(u):
        return np.array(
            [2 * np.pi * (30 + 90 * u[0]), 0.005 * 60 ** u[1], 0.3 + 2.7 * u[2], 0.01 * ndtri(u[3]), 0.1 * 500 ** u[4]]
        )

    return transform, gaussian(simulator, steps, y[inside], 0.02 * y[inside].std(), 0)


CASES = {
    "Example I": ("cases/example-1/study.yaml", "1-3-2", 2404.658, 3, example_1),
    "Example II": ("cases/example-2/study.yaml", "bouc_wen", 71.566, 4, example_2),
    "Silverbox": ("cases/silverbox/study.yaml", "cubic", 11792.554, 5, silverbox),
}
"""Each one's study, class, known log evidence (from the acceptance cases), dimension, and likelihood."""


def dynesty(transform, likelihood, dimension, seed):
    from dynesty import NestedSampler

    sampler = NestedSampler(likelihood, transform, dimension, rstate=np.random.default_rng(seed))
    sampler.run_nested(print_progress=False)
    return sampler.results.logz[-1]


def ultranest(transform, likelihood, dimension, seed):
    from ultranest import ReactiveNestedSampler

    np.random.seed(seed)
    logging.disable(logging.WARNING)
    sampler = ReactiveNestedSampler([f"p{k}" for k in range(dimension)], likelihood, transform)
    return sampler.run(show_status=False, viz_callback=False)["logz"]


def nautilus(transform, likelihood, dimension, seed):
    from nautilus import Sampler

    sampler = Sampler(transform, likelihood, dimension, seed=seed)
    sampler.run()
    return sampler.log_z


def sample(sampler, transform, likelihood, dimension, seed):
    """The log evidence, and the number of simulations."""
    calls = 0

    def counted(p):
        nonlocal calls
        calls += 1
        return likelihood(p)

    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return sampler(transform, counted, dimension, seed), calls


SAMPLERS = {"dynesty": dynesty, "UltraNest": ultranest, "nautilus": nautilus}
