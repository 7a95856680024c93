"""Plans against closed forms. For a linear model, a test's information is half the log of 1 + its signal to noise."""

import json

import numpy as np
import pytest
from scipy import integrate, stats

import hvf
from hvf.inference.reweighing import Pool
from hvf.inference.reweighing import Tests as Readings

X = np.array([1.0, 2.0, 3.0])
STUDY = f"""
data:
  next: {{use: candidate, inputs: {{x: {{values: {X.tolist()}}}}}, measure: [y]}}
noise: {{y: {{sigma: 2}}}}
parameters: {{a: {{normal: {{mean: 0, sd: 1}}}}}}
model: {{kind: equations, outputs: {{y: a * x}}}}
"""
RIVALS = "classes={up: {parameters: {a: 0.5}}, down: {parameters: {a: -0.5}}}", "parameters=null"


@pytest.fixture
def plan(write, command):
    def plan(text, *settings, more=()):
        options = [part for setting in settings for part in ("--set", setting)]
        outcome = command("plan", write(text), *options, *more, "--json", "--jobs", 1)
        assert outcome.exit_code == 0, outcome.output
        return outcome.json["candidates"]["next"]

    return plan


def information(signal_to_noise):
    return pytest.approx(0.5 * np.log1p(signal_to_noise), abs=0.06)


@pytest.mark.parametrize("sigma", [2, 1e-3])
def test_the_information_about_a_parameter(plan, sigma):
    assert plan(STUDY, f"noise.y.sigma={sigma}")["parameter_information"] == information(X @ X / sigma**2)


def test_a_peak_that_no_other_draw_comes_near_is_still_found(plan):
    """For y = sin(a x) the likelihood is a needle among false peaks. The slope is x cos(a x), and cos² averages ½."""
    x = np.random.default_rng(0).uniform(0, 1000, 40)
    settings = f"data.next.inputs.x.values={x.tolist()}", "model.outputs.y=sin(a * x)", "noise.y.sigma=0.1"
    assert plan(STUDY, *settings)["parameter_information"] == information(x @ x / 2 / 0.1**2)


def test_two_known_models_are_confused_as_two_normals_are(plan):
    found, half_gap = plan(STUDY, *RIVALS), 0.5 * np.linalg.norm(X) / 2
    assert found["right_class"] == pytest.approx(stats.norm.cdf(half_gap), abs=4 * found["right_class_error"])
    assert found["confusion"]["up"]["down"] == pytest.approx(stats.norm.sf(half_gap), abs=0.025)
    doubt = stats.norm(half_gap).expect(lambda y: np.logaddexp(0, -2 * half_gap * y))
    assert found["class_information"] == pytest.approx(np.log(2) - doubt, abs=0.015)


def test_a_stated_correlation(plan):
    covariance = 4 * 0.8 ** np.abs(np.subtract.outer(X, X))
    found = plan(STUDY, "noise.y.correlation=0.8")
    assert found["parameter_information"] == information(X @ np.linalg.solve(covariance, X))


def test_the_correlation_factor_of_the_data_carries_over(plan, solve):
    t = np.arange(400) * 0.05
    errors = np.convolve(stats.norm.rvs(size=419, random_state=1), np.ones(20), "valid") / np.sqrt(20)
    drive = {"dt": 0.05, "inputs": {"x": {"values": np.sin(t).tolist()}}}
    first = f"data.first={json.dumps(drive | {'outputs': {'y': {'values': (np.sin(t) + 0.2 * errors).tolist()}}})}"
    settings = first, f"data.next={json.dumps(drive | {'use': 'candidate', 'measure': ['y']})}", "noise.y.sigma=0.2"
    assert solve(STUDY, *settings)["classes"]["model"]["channels"]["first"]["y"]["correlation_factor"] > 4
    assert plan(STUDY, *settings)["parameter_information"] == information(1)  # the same test again halves the variance


def test_a_plan_repeats_that_the_data_push_against_a_prior(write, command):
    first = {"inputs": {"x": {"values": X.tolist()}}, "outputs": {"y": {"values": (1.02 * X).tolist()}}}
    settings = f"data.first={json.dumps(first)}", "parameters.a={uniform: {low: 0, high: 1}}", "noise.y.sigma=0.05"
    words = "plan", write(STUDY), *(part for setting in settings for part in ("--set", setting)), "--jobs", 1
    messages = {each["code"]: each["message"] for each in command(*words, "--json").json["warnings"]}
    unsafe = " ".join(command(*words, "--limit", "y=1").stdout.split())
    assert "No test is advised" in unsafe and messages["posterior_at_prior_edge"] in unsafe


@pytest.mark.slow
def test_a_response_that_no_step_resolves_is_warned_of(write, command):
    """The rate changes sign at least 10,000 times between two samples, which no step follows."""
    model = "model={kind: equations, states: {y: 0}, rates: {y: a * sign(sin(31416 * t^2))}, outputs: {y: y}}"
    record = "data.next={use: candidate, dt: 1, inputs: {x: {values: [0, 0, 0]}}, measure: [y]}"
    options = "--set", model, "--set", record, "--set", "noise.y.sigma=1e-5"
    warnings = command("plan", write(STUDY), *options, "--json", "--jobs", 1).json["warnings"]
    assert [each["code"] for each in warnings] == ["step_not_converged"]


def test_the_strongest_amplitude_that_is_safe_is_advised(plan):
    found = plan(STUDY, "data.next.amplitudes=[1, 2, 4]", more=["--limit", "y=14"])
    risks = [2 * stats.norm.sf(14 / (3 * factor)) for factor in (1, 2, 4)]
    assert [each["risk"] for each in found["amplitudes"]] == pytest.approx(risks, abs=0.05)
    assert (found["amplitude"], found["parameter_information"]) == (2, information(X @ X))


def test_the_best_set_of_sensors_is_not_the_best_two_alone(plan):
    model = "model.outputs={p: 3 * a * x, q: 2.5 * a * x, r: b * x}", "parameters.b={normal: {mean: 0, sd: 1}}"
    noise = "noise={p: {sigma: 1}, q: {sigma: 1}, r: {sigma: 1}}"
    found = plan(STUDY, *model, noise, "data.next.measure=null", "data.next.could_add=[r, q, p]")
    assert [each["added"] for each in found["sensors"]] == [["p"], ["q"], ["r"]]
    assert found["added"] == ["p", "r"]
    assert found["parameter_information"] == information((1 + 9 * X @ X) * (1 + X @ X) - 1)


OSCILLATOR = """
parameters: {k: {lognormal: {mean: 100, sd: 1}}}
model:
  kind: structure
  storeys: {count: 1, mass: 1, k: k, c: 2}
  loads: {floor1: force}
  outputs: {x: displacement(floor1)}
"""


def test_modes(plan):
    data = "data: {next: {use: candidate, modes: {count: 1}}}\nnoise: {frequencies: {sigma: 0.1% each}}"
    assert plan(data + OSCILLATOR.replace("  loads: {floor1: force}\n", ""))["parameter_information"] == information(25)


def test_an_frf(plan):
    lines = np.linspace(1, 2, 11)
    data = f"data: {{next: {{use: candidate, frf: {{per: force, frequencies: {lines.tolist()}}}, measure: [x]}}}}\n"
    slopes = 1 / np.abs(100 - (2 * np.pi * lines) ** 2 + 4j * np.pi * lines) ** 2
    found = plan(data + "noise: {x: {sigma: 1e-3}}" + OSCILLATOR)
    assert found["parameter_information"] == information(slopes @ slopes / 1e-6)


def test_sharp_tests_of_a_curved_response_against_quadrature():
    rng, truths = np.random.default_rng(0), np.array([-1.0, 0.3, 1.5])

    def respond(x):
        return np.exp(x * np.array([0.5, 1.0]))

    def density(x, y):
        return np.exp(-0.5 * np.sum((y - respond(x)) ** 2) * 1e6) * stats.norm.pdf(x)

    x, errors = rng.standard_normal((300, 1)), rng.standard_normal((3, 2))
    readings = respond(truths[:, None]) + 1e-3 * errors
    tests = Readings(readings, np.full((3, 2), 1e6), -0.5 * np.sum(errors**2, axis=1))
    exact = [integrate.quad(density, at - 0.02, at + 0.02, (y,))[0] for at, y in zip(truths, readings, strict=True)]
    assert Pool(x, respond(x), respond).log_evidences(tests, None, rng) == pytest.approx(np.log(exact), abs=0.05)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("data.next.measure=null", "measure"),
        ("data.next.measure=[w]", "'w'"),
        ("data.next.outputs={y: {values: [1, 2, 3]}}", "no measurements"),
        ("data.next.amplitudes=[0]", "above 0"),
        ("data.next.use=predict", "`use: candidate`"),
        ("noise=null", "no noise model"),
    ],
)
def test_what_is_refused(faults, setting, words):
    assert any(words in fault.message for fault in faults(STUDY, setting))


def test_only_a_plan_needs_no_data_and_it_needs_a_verdict_if_there_are_data(write, command):
    path = write(STUDY)
    assert "hvf plan" in command("postcheck", path).stderr
    wrong = "data.first={inputs: {x: {values: [1, 2, 3]}}, outputs: {y: {values: [90, -90, 90]}}}"
    assert command("plan", path, "--set", wrong).exit_code == 3
    assert command("plan", path, "--set", wrong, "--priors", "--json").json["basis"] == "priors"


def test_the_api_gives_the_commands_plan_and_a_table(write, plan):
    path = write(STUDY.replace("next:", "<b>:"), "other.yaml")
    found = hvf.plan(path, jobs=1)
    assert found.document["candidates"]["<b>"] == plan(STUDY)
    assert "The best test is '<b>'" in repr(found)
    assert "<td>&lt;b&gt;</td>" in found._repr_html_()
