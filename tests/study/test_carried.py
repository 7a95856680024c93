"""One study's posterior as another's prior. For a straight line, two steps must give what one fit of all gives."""

import json

import numpy as np
import pytest
from scipy import stats

SIGMA = 0.1
X = {"first": np.linspace(2, 4, 8), "second": np.linspace(3, 6, 6)}
Y = {name: 1 + 2 * x + SIGMA * stats.norm.rvs(size=len(x), random_state=len(x)) for name, x in X.items()}
WIDE = {"normal": {"mean": 0, "sd": 3}}
CARRIED = {"posterior": "first.yaml"}


def line(name, a, b, formula="a + b * x"):
    record = {"inputs": {"x": {"values": list(X[name])}}, "outputs": {"y": {"values": list(Y[name])}}}
    model = {"kind": "equations", "outputs": {"y": formula}}
    return json.dumps(
        {"data": {"r": record}, "noise": {"y": {"sigma": SIGMA}}, "parameters": {"a": a, "b": b}, "model": model}
    )


def exact(*names):
    """The log evidence, and the posterior's mean and sd."""
    x, y = (np.concatenate([each[name] for name in names]) for each in (X, Y))
    design = np.column_stack([np.ones(len(x)), x])
    covariance = np.linalg.inv(design.T @ design / SIGMA**2 + np.eye(2) / 9)
    log_evidence = stats.multivariate_normal.logpdf(y, cov=9 * design @ design.T + SIGMA**2 * np.eye(len(x)))
    return log_evidence, covariance @ design.T @ y / SIGMA**2, np.sqrt(np.diag(covariance))


@pytest.fixture
def first(write, command):
    path = write(line("first", WIDE, WIDE), "first.yaml")
    assert command("postcheck", path, "--jobs", 1).exit_code == 0
    return path


def test_two_steps_give_what_one_fit_gives(first, solve):
    found = solve(line("second", CARRIED, CARRIED))["classes"]["model"]
    both, mean, sd = exact("first", "second")
    assert found["log_evidence"] == pytest.approx(both - exact("first")[0], abs=0.1)
    assert [found["parameters"][name]["sd"] for name in "ab"] == pytest.approx(sd, rel=0.06)
    assert ([found["parameters"][name]["mean"] for name in "ab"] - mean) / sd == pytest.approx([0, 0], abs=0.12)


def test_the_same_data_may_not_count_twice(first, faults):
    assert "twice" in faults(line("first", CARRIED, CARRIED))[0].message


def test_a_parameter_may_have_another_name_but_must_exist(first, load, faults):
    renamed = {"posterior": {"of": "first.yaml", "parameter": "b"}}
    prior = load(line("second", renamed, 0)).classes[0].problem.prior
    assert prior.matrix(np.zeros((1, 1)))[0, 0] == pytest.approx(exact("first")[1][1], abs=0.01)
    renamed["posterior"]["parameter"] = "c"
    assert "no uncertain parameter 'c'" in faults(line("second", renamed, 0))[0].message


def test_a_study_that_has_changed_or_was_never_run_is_refused(first, write, faults):
    write(line("first", WIDE, WIDE, "a + b * x^2"), "first.yaml")
    assert "again" in faults(line("second", CARRIED, CARRIED))[0].message
    write(line("first", WIDE, WIDE), "other.yaml")
    assert "Run that study first" in faults(line("second", {"posterior": "other.yaml"}, 2))[0].message


def test_the_earlier_study_may_list_the_test_that_was_to_come(write, command, solve, faults):
    planned = json.loads(line("first", WIDE, WIDE))
    planned["data"]["next"] = {"use": "candidate", "inputs": {"x": {"values": list(X["second"])}}, "measure": ["y"]}
    assert command("postcheck", write(json.dumps(planned), "first.yaml"), "--jobs", 1).exit_code == 0
    found = solve(line("second", CARRIED, CARRIED))["classes"]["model"]
    assert found["log_evidence"] == pytest.approx(exact("first", "second")[0] - exact("first")[0], abs=0.1)
    assert "twice" in faults(line("first", CARRIED, CARRIED))[0].message


@pytest.mark.parametrize("prior", ["{posterior: first.yaml}", "{posterior: {of: first.yaml}}"])
def test_a_carried_frequency_in_radians_is_converted_for_a_mode(write, command, load, prior):
    """The first study finds 12 rad/s, and a mode's receptance there is 1 / 2iζω²."""
    first = """
    data: {r: {outputs: {y: {values: [11.9, 12.1], unit: rad/s}}}}
    noise: {y: {sigma: 0.1 rad/s}}
    parameters: {w: {normal: {mean: 12 rad/s, sd: 1 rad/s}}}
    model: {kind: equations, outputs: {y: w}}
    """
    assert command("postcheck", write(first, "first.yaml"), "--jobs", 1).exit_code == 0
    second = """
    data: {r: {frf: {per: p, frequencies: {values: [12, 13, 14, 15], unit: rad/s}},
        outputs: {x: {real: [1, 2, 3, 4], imag: [4, 3, 2, 1], unit: m/N}}}}
    noise: {x: {sigma: 1 m/N}}
    model: {kind: modal, modes: [{frequency: w, damping: 5%}], outputs: {x: displacement}}
    """
    problem = load(second, f"parameters.w={prior}").classes[0].problem
    at_resonance = problem.simulate({"w": np.array([12.0])}, 1, 0).predicted[0][0, :2]
    assert at_resonance == pytest.approx([0, -1 / (2 * 0.05 * 12**2)], abs=1e-9)
