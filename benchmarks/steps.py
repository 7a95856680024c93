"""Would higher-order or implicit steps beat the kernel's? python benchmarks/steps.py

A simulated oscillator of 1 Hz with one awkward element is shaken for 20 s, sampled at 50 Hz. Each method takes equal
steps, halved until its displacement is within 0.1% of the converged one. The cost is in evaluations of the rates.
"""

import numpy as np
from common import header, row
from numba import njit
from scipy.integrate import DOP853

from hvf.kernel import Drive, Input, Method, State, System, Timeline, integrate
from hvf.language.syntax import parse

DT, TOLERANCE, FINEST = 0.02, 1e-3, 12
GROUND = 3 * np.random.default_rng(0).standard_normal(1001)
SMOOTH, COULOMB, LUGRE, CONTACT, SERIES = range(5)
PROBLEMS = {
    "Cubic spring": (SMOOTH, 4e3),
    "Coulomb friction": (COULOMB, 0.0),
    "LuGre, sticking over 1 mm": (LUGRE, 3e2),
    "LuGre, over 0.01 mm": (LUGRE, 3e4),
    "Contact, 100 times as stiff": (CONTACT, 4e3),
    "Damper in series with a brace, 10 times as stiff": (SERIES, 4e2),
    "The same, 1,000 times": (SERIES, 4e4),
}
CLASSICAL = np.diag([0.5, 0.5, 1.0], k=-1), np.array([1, 2, 2, 1]) / 6, np.array([0, 0.5, 0.5, 1])


@njit
def rates(y, ag, law, k):
    x, v, f = y
    force, change = f, 0.0
    if law == SMOOTH:
        force = k * x**3
    elif law == COULOMB:
        force = 0.3 * np.sign(v)
    elif law == LUGRE:
        change = k * (v - abs(v) * f / (0.3 + 0.1 * np.exp(-((v / 0.01) ** 2))))
    elif law == CONTACT:
        force = k * max(x - 0.04, 0.0)
    else:
        change = k * (v - np.sign(f) * (f / 0.6) ** 2)
    return np.array([v, -ag - 40 * x - 0.6 * v - force, change])


@njit
def explicit(law, k, count, a, b, c):
    y, h, found, slopes = np.zeros(3), DT / count, np.zeros(len(GROUND)), np.zeros((len(b), 3))
    for sample in range(len(GROUND) - 1):
        rise = (GROUND[sample + 1] - GROUND[sample]) / count
        for step in range(count):
            for s in range(len(b)):
                slopes[s] = rates(y + h * (a[s] @ slopes), GROUND[sample] + (step + c[s]) * rise, law, k)
            y = y + h * (b @ slopes)
        found[sample + 1] = y[0]
    return found


@njit
def rosenbrock(law, k, count):
    """RODAS3 (Sandu et al. 1997): third order, L-stable, and with no iteration, so that lanes would stay together."""
    y, h, found = np.zeros(3), DT / count, np.zeros(len(GROUND))
    for sample in range(len(GROUND) - 1):
        rise = (GROUND[sample + 1] - GROUND[sample]) / count
        drift = np.array([0.0, -rise, 0.0])
        for step in range(count):
            ag = GROUND[sample] + step * rise
            here, matrix = rates(y, ag, law, k), np.eye(3) * 2 / h
            for j, nudge in enumerate(1e-9 * np.eye(3)):
                matrix[:, j] -= (rates(y + nudge, ag, law, k) - here) / 1e-9
            if not np.isfinite(matrix).all():
                return found + np.nan
            inverse = np.linalg.inv(matrix)
            first = inverse @ (here + 0.5 * drift)
            second = inverse @ (here + 4 * first / h + 1.5 * drift)
            third = inverse @ (rates(y + 2 * first, ag + rise, law, k) + (first - second) / h)
            ahead = y + 2 * first + third
            y = ahead + inverse @ (rates(ahead, ag + rise, law, k) + (first - second - 8 / 3 * third) / h)
        found[sample + 1] = y[0]
    return found


FORCES = {
    SMOOTH: ("k * x^3", "0"),
    COULOMB: ("0.3 * sign(v)", "0"),
    LUGRE: ("f", "k * (v - abs(v) * f / (0.3 + 0.1 * exp(-(v / 0.01)^2)))"),
    CONTACT: ("k * max(x - 0.04, 0)", "0"),
    SERIES: ("f", "k * (v - sign(f) * (f / 0.6)^2)"),
}
"""Each one's force and the rate of f, for the kernel."""


def relaxing(law, k, count):
    force, change = FORCES[law]
    written = {"x": "v", "v": f"-ag - 40 * x - 0.6 * v - {force}", "f": change}
    states = tuple(State(name, parse("0"), parse(rate)) for name, rate in written.items())
    time = DT * np.arange(len(GROUND))
    timeline = Timeline([Drive(time, GROUND)], [time], 0.0, stepped=True)
    system = System(("k",), (Input("ag"),), states, (parse("x"),))
    return integrate(system, timeline, np.array([[k]]), count.bit_length() - 1, Method.RELAXING)[0][0]


METHODS = {
    "Fourth order": (4, lambda *problem: explicit(*problem, *CLASSICAL)),
    "Eighth order": (12, lambda *problem: explicit(*problem, *map(np.array, (DOP853.A, DOP853.B, DOP853.C)))),
    "Implicit": (8, rosenbrock),
    "The kernel's relaxing stages": (10, relaxing),
}
"""With the evaluations in a step. The implicit one has three, and its Jacobian and four solves count as five more.

Relaxing stages take about 2.4 times as long as classical ones.
"""


def cost(method, problem, converged):
    each, simulate = METHODS[method]
    if simulate is relaxing and problem[0] not in (LUGRE, SERIES):
        return ""
    for level in range(FINEST - 1):
        with np.errstate(all="ignore"):
            if np.std(simulate(*problem, 2**level) - converged) < TOLERANCE * converged.std():
                return f"{each * 2**level:,}"
    return f"over {each * 2**level:,}"


if __name__ == "__main__":
    header("Evaluations to a sample", *METHODS)
    for name, problem in PROBLEMS.items():
        converged = explicit(*problem, 2**FINEST, *CLASSICAL)
        row(name, *(cost(method, problem, converged) for method in METHODS))
