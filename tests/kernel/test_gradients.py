"""Gradients from the compiler against closed forms and against differences."""

import numpy as np
import pytest

from hvf.kernel import Drive, Input, Method, System, Timeline, integrate, slopes
from hvf.language.expressions import ONE, derivative, evaluate
from hvf.language.reverse import pulled_back
from hvf.language.syntax import parse
from tests.kernel.systems import building, chain, shaking, springs, system


def gradient(root, names):
    return pulled_back([root], [ONE], names)


@pytest.mark.parametrize(
    "text",
    [
        "a * b / (a + b) - a^3 + b^a + 2^(-a)",
        "sqrt(a) * exp(b) + log(a * b) + sin(a) * cos(a * b) + tanh(a - b)",
        "abs(a - b) * sign(a - 1) + min(a, b^2) + max(a * b, 1) + (a > b) * a",
        "where(a > b, log(a - b), sqrt(b - a))",
        "sqrt(max(a - b, 0))",
    ],
)
def test_reverse_mode_against_differences(text):
    root, rng = parse(text), np.random.default_rng(0)
    values = {name: rng.uniform(0.5, 2, 20) for name in "ab"}
    slopes = gradient(root, {"a", "b"})
    for name, value in values.items():
        above, below = (evaluate(root, values | {name: value + step}) for step in (1e-7, -1e-7))
        assert evaluate(slopes[name], values) == pytest.approx((above - below) / 2e-7, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("n", [0.5, 1.0, 2.5])
def test_a_power_of_zero_has_no_slope(n):
    root, values = parse("abs(a * z)^n"), {"a": 2.0, "z": 0.0, "n": n}
    slopes = gradient(root, {"a", "n"})
    assert [evaluate(slopes[name], values) for name in "an"] == [0, 0]
    assert evaluate(derivative(root, {"n": ONE}), values) == 0


def test_reverse_mode_grows_as_the_expression_does():
    names = [f"p{k}" for k in range(50)]
    root = parse("tanh(" * 50 + "1" + "".join(f" * {name})" for name in names))
    total = sum(gradient(root, names).values())
    assert len(total.nodes) < 5 * len(root.nodes)


def test_compiled_slopes_of_outputs_at_their_own_times():
    early, late = np.linspace(0, 1, 5), np.linspace(0.3, 2, 7)
    formulas = System(("a", "n", "unused"), (Input("u"),), (), (parse("a * u^n"), parse("t"), parse("sin(a * t)")))
    timeline = Timeline([Drive(np.array([0.0, 2]), np.array([0.0, 4]))], [early, early, late], 0.0, stepped=False)
    rng = np.random.default_rng(0)
    parameters = rng.uniform(0.5, 2, (11, 3))
    weights = [rng.standard_normal((11, len(time))) for time in (early, early, late)]
    a, n = parameters[:, :1], parameters[:, 1:2]
    u, weight = 2 * early[1:], weights[0][:, 1:]
    by_a = (weight * u**n).sum(axis=1) + (weights[2] * late * np.cos(a * late)).sum(axis=1)
    by_n = (weight * a * u**n * np.log(u)).sum(axis=1)
    assert slopes(formulas, timeline, parameters, 0, weights) == pytest.approx(np.column_stack([by_a, by_n, 0 * by_a]))


TIME = np.arange(40) * 0.05
EVEN = Timeline([Drive(TIME, 3 * np.sin(5 * TIME) + TIME, "cubic")], [TIME, TIME[::3]], 0.0, True)
SLIDER = {"z": ("0", "z + k * (x - last)", "-p", "p"), "last": ("0.01 * p", "x")}
BRACED = {"x": ("0", "v"), "v": ("0", "u - 40 * x - f"), "f": ("0", "k * (v - sign(f) * abs(f)^p)")}
LINEAR = {"x": ("1 / p", "v"), "v": ("0", "p * u - k * x - v + p^2")}
STEPPED = {
    "small": building(2, "p"),
    "large": building(12, "p"),
    "limits": system("k p", ["u"], {"x": ("p / 9", "u - k * x / 99", "-0.2", "p / 4")}, ["x", "p * x^2"]),
    "memory": system("k p", ["u"], {"x": ("0", "v"), "v": ("p", "u - z - v")}, ["x", "z"], SLIDER),
    "memory alone": system("k p", ["x"], {}, ["z", "last * t"], SLIDER),
    "branches": system("k p", ["u"], {"x": ("0", "u - where(x > 0, p * x^p, x * log(k))")}, ["x", "k"]),
}


@pytest.mark.parametrize("timeline", [EVEN, shaking()], ids=["even", "uneven"])
@pytest.mark.parametrize("name", STEPPED)
def test_slopes_through_classical_steps(name, timeline):
    check_against_differences(STEPPED[name], timeline, springs(11), 1, Method.CLASSICAL)


def test_slopes_through_relaxing_steps():
    check_against_differences(system("k p", ["u"], BRACED, ["x", "f"]), EVEN, springs(11), 3, Method.RELAXING)


def test_slopes_through_exact_steps():
    check_against_differences(system("k p", ["u"], LINEAR, ["x", "v * k"]), EVEN, springs(11), 1, Method.EXACT)
    check_against_differences(chain(10), EVEN, np.random.default_rng(0).uniform(100, 900, (11, 10)), 0, Method.EXACT)


def check_against_differences(equations, timeline, parameters, level, method):
    rng = np.random.default_rng(0)
    weights = [rng.standard_normal((len(parameters), length)) for length in timeline.lengths]

    def total(at):
        outputs = integrate(equations, timeline, at, level, method)
        return sum((output * weight).sum(axis=1) for output, weight in zip(outputs, weights, strict=True))

    steps = 1e-6 * np.diag(parameters[0])
    differences = np.column_stack([(total(parameters + s) - total(parameters - s)) / (2 * s.sum()) for s in steps])
    found = slopes(equations, timeline, parameters, level, weights, method)
    assert differences.any(axis=1).all()
    assert found == pytest.approx(differences, rel=1e-5, abs=1e-7 * np.abs(differences).max())
    alone = slopes(equations, timeline, parameters[9:], level, [weight[9:] for weight in weights], method)
    assert np.array_equal(found[9:], alone)
