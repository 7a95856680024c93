"""Hz and rad/s are 2π apart, and alike to the check of dimensions."""

import math

import numpy as np
import pytest
from scipy import stats

VALUES = {"f": "{uniform: {low: 1 Hz, high: 5 Hz}}", "w": "12 rad/s", "speed": "600 rpm", "omega": "2 * pi * f"}
VALUES |= {"m": "2 kg", "k": "50 N/m", "e": "1 m", "mu": "3 kg/m", "zeta": "0.02", "rate": "2 1/s", "alias": "f"}


def study(model, record="dt: 0.1, outputs: {y: {values: [1, 2]}}"):
    """A second class uses every parameter."""
    parameters = ", ".join(f"{name}: {value}" for name, value in VALUES.items())
    everything = " * ".join(f"sign({name})" for name in VALUES)
    return f"""
    data: {{r: {{{record}}}}}
    noise: {{y: {{sigma: 1}}}}
    parameters: {{{parameters}}}
    classes:
      rest: {{model: {{kind: equations, outputs: {{y: {everything}}}}}}}
      tried: {{model: {{{model}}}}}
    """


def formula(text):
    return f"kind: equations, outputs: {{y: {text}}}"


def dynamics(rate, output="x", let=""):
    return f"kind: equations, states: {{x: 1}}, let: {{{let}}}, rates: {{x: {rate}}}, outputs: {{y: {output}}}"


def spring(k, mass="m"):
    element = f"{{from: ground, to: a, law: linear, k: {k}}}"
    return f"kind: structure, masses: {{a: {mass}}}, loads: {{a: 1}}, elements: {{s: {element}}}, outputs: {{y: 1}}"


@pytest.mark.parametrize(
    ("model", "clue"),
    [
        (formula("sin(f * t)"), "'f' is in Hz"),
        (formula("cos(alias * sqrt(1 - zeta^2) * t + 1)"), "'f' is in Hz"),
        (formula("exp(-zeta * f * t)"), "'f' is in Hz"),
        (formula("m * e * speed^2"), "'speed' is in rpm"),
        (formula("f / sqrt(k / m)"), "'f' is in Hz"),
        (formula("1 / (1 - (f / w)^2)"), "one unit for both"),
        (formula("f - w"), "one unit for both"),
        (formula("sin(2 * pi * w * t)"), "2π times too large"),
        (formula("sin(2 * pi * omega * t)"), "2π times too large"),
        (formula("sin(2 * pi * speed / 60 * t)"), "converts 'speed' from rpm itself"),
        (dynamics("-f * x"), "'f' is in Hz"),
        (dynamics("-omega * x - 2 * zeta * f * x"), "'f' is in Hz"),
        (dynamics("-a * x", let="a: 2 * f"), "'f' is in Hz"),
        (dynamics("speed", "sin(x)"), "'speed' is in rpm"),
        (spring("m * f^2"), "'f' is in Hz"),
        (spring("0.5 * f^2", mass=0.5), "'f' is in Hz"),
        (spring("m * (2 * pi * w)^2"), "2π times too large"),
    ],
)
def test_a_slip_of_two_pi(faults, model, clue):
    (fault,) = faults(study(model))
    assert clue in fault.message


@pytest.mark.parametrize(
    "model",
    [
        formula("sin(2 * pi * f * t)"),
        formula("sin(6.283 * f * t)"),
        formula("sin(2 * pi * speed * t)"),
        formula("sin(pi * f * t)^2"),
        formula("exp(-zeta * omega * t) * cos(w * t)"),
        formula("exp(-rate * t)"),
        formula("f * t"),
        formula("(t < 1 / f)"),
        formula("2 * pi / w"),
        formula("omega / w"),
        formula("f - w / (2 * pi)"),
        formula("exp(-(f / 3)^2)"),
        formula("4 * mu * e^2 * f^2"),
        formula("pi * e^2 * mu * w^2"),
        dynamics("-omega^2 * x"),
        dynamics("-2 * pi * a * x", let="a: f"),
        dynamics("f", "sin(2 * pi * x)"),
        spring("4 * pi^2 * m * f^2"),
        spring("m * w^2"),
    ],
)
def test_what_is_sound(load, model):
    assert len(load(study(model)).classes) == 2


def test_a_natural_frequency_against_one_measured_in_hertz(load, faults):
    record = "outputs: {y: {values: [0.8], unit: Hz}}"
    assert "Divide it by 2 * pi" in faults(study(formula("sqrt(k / m)"), record))[0].message
    tried = load(study(formula("sqrt(k / m) / (2 * pi)"), record)).classes[1]
    assert tried.problem.simulate({}, 1, 0).predicted[0][0, 0] == pytest.approx(0.795775)  # 5 rad/s


MODES = """
data: {r: {modes: {frequencies: [1.1]}}}
noise: {frequencies: {sigma: 1 Hz}}
model: {kind: structure, storeys: {count: 1, mass: 1, k: 4 * pi^2}}
"""
"""The model's frequency is 1 Hz."""
FIFTH = f"{0.4 * math.pi} rad/s"
"""0.2 Hz."""


def log_likelihood(study):
    problem = study.classes[0].problem
    return problem.score(problem.simulate({}, 1, 0)).log_likelihood()[0]


@pytest.mark.parametrize(
    ("settings", "mean"),
    [
        ([f"noise.frequencies.sigma={FIFTH}"], 0),
        (["noise.frequencies.sigma=s", f"parameters.s={FIFTH}"], 0),
        (["noise.frequencies={sigma: 0.01 Hz, floor: s}", f"parameters.s={FIFTH}"], 0),
        ([f"noise.frequencies={{covariance: {{values: [[{(0.4 * math.pi) ** 2}]], unit: rad/s}}}}"], 0),
        ([f"noise.frequencies={{family: mixture, components: [{{weight: 1, mean: {FIFTH}, sigma: 0.2 Hz}}]}}"], 0.2),
    ],
)
def test_the_noise_of_frequencies_may_be_in_radians(load, settings, mean):
    assert log_likelihood(load(MODES, *settings)) == pytest.approx(stats.norm.logpdf(0.1, mean, 0.2))


def test_the_covariance_of_a_gyroscope_stays_in_radians(load):
    text = """
    data: {r: {outputs: {y: {values: [1, 2], unit: rad/s}}}}
    noise: {y: {covariance: {values: [[4, 1], [1, 9]], unit: rad/s}}}
    model: {kind: equations, outputs: {y: 0}}
    """
    assert log_likelihood(load(text)) == pytest.approx(stats.multivariate_normal.logpdf([1, 2], cov=[[4, 1], [1, 9]]))


@pytest.mark.parametrize(("unit", "square"), [("Hz^2", 4), ("hz^2", 4), ("rpm^2", 120**2), ("1/s^2", 16 * np.pi**2)])
def test_the_square_of_two_hertz(load, unit, square):
    study = load(MODES, f"data.r.modes.frequencies={{values: [{square}], unit: {unit}}}")
    assert study.classes[0].problem.channels[0].measured == pytest.approx([2])
