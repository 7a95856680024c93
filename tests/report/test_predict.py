import json
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from hvf.language.expressions import number
from hvf.likelihood.noise import Noise
from hvf.prediction import forecast as stage
from hvf.prediction import reach, response
from hvf.prediction.noise import Sensor
from tests.report.studies import CONJUGATE, Page, call, oscillator, saved


@pytest.fixture
def predict(tmp_path):
    return lambda study, *more: call("predict", saved(tmp_path, study), "--json", "--no-report", *more)


def output(outcome, record, name):
    assert outcome.exit_code == 0, outcome.output
    return outcome.json["records"][record]["outputs"][name]


def codes(outcome):
    return {warning["code"] for warning in outcome.json["warnings"]}


def line(new, **more):
    """y = a x, measured once at x = 1 as 1, so that a is N(1/2, 1/2)."""
    data = {
        "test": {"inputs": {"x": {"values": [1]}}, "outputs": {"y": {"values": [1]}}},
        "new": {"use": "predict", "inputs": {"x": {"values": new}}},
    }
    model = {"kind": "equations", "outputs": {"y": "a * x"}}
    return CONJUGATE | {"data": data, "noise": {"y": {"sigma": 1}}, "model": model} | more


def test_twice_the_conjugate_parameter_has_mean_1_and_variance_2_or_3_with_noise(predict):
    limits = "--limit", "twice=2", "--limit", "twice>2", "--limit", "twice<0"
    found = output(predict(CONJUGATE, *limits), "test", "twice")
    for bands, variance in ((found["bands"], 2), (found["bands"]["with_noise"], 3)):
        assert bands["mean"][0] == pytest.approx(1, abs=0.08)
        assert bands["sd"][0] ** 2 == pytest.approx(variance, rel=0.08)
        assert bands["q95"][0] == pytest.approx(norm(1, variance**0.5).ppf(0.95), abs=0.15)
    bare, noisy = norm(1, 2**0.5), norm(1, 3**0.5)
    for limit, chance in zip(
        found["average"]["limits"],
        (lambda d: d.sf(2) + d.cdf(-2), lambda d: d.sf(2), lambda d: d.cdf(0)),
        strict=True,
    ):
        assert limit["probability"] == pytest.approx(chance(bare), abs=3 * limit["error"]) and limit["error"] < 0.012
        assert limit["with_noise"]["probability"] == pytest.approx(chance(noisy), abs=0.03)


def test_the_average_is_the_mixture_by_posterior_probability(predict, tmp_path):
    """The evidences are N(1; m, 2) for prior means m of 0 and 3, and the second class has twice the prior weight."""
    far = {"weight": 2, "parameters": {"a": {"normal": {"mean": 3, "sd": 1}}}, "model": {"outputs": {"twice": "a + 9"}}}
    outcome = predict(CONJUGATE | {"classes": {"near": {}, "far": far}}, "--limit", "twice>7")
    odds = np.array([1, 2]) * norm([0, 3], 2**0.5).pdf(1)
    weights, parts = odds / odds.sum(), norm([1, 11], [2**0.5, 0.5**0.5])
    assert outcome.json["classes"]["far"]["weight"] == pytest.approx(weights[1], abs=0.015)
    found = output(outcome, "test", "twice")
    mean = weights @ parts.mean()
    assert found["bands"]["mean"][0] == pytest.approx(mean, abs=0.15)
    assert found["bands"]["sd"][0] ** 2 == pytest.approx(weights @ parts.moment(2) - mean**2, rel=0.04)
    for name, level in (("q05", 0.05), ("q95", 0.95)):
        exact = brentq(lambda x, level=level: weights @ parts.cdf(x) - level, -9, 20)
        assert found["bands"][name][0] == pytest.approx(exact, abs=0.2)
    assert found["average"]["peak"]["q95"] == pytest.approx(exact, abs=0.1)
    assert found["average"]["limits"][0]["probability"] == pytest.approx(weights[1], abs=0.015)
    assert found["classes"]["near"]["limits"][0]["probability"] < 0.001
    with np.load(tmp_path / "study.out" / "predict.npz") as arrays:
        assert arrays["test/twice/classes/far/mean"] == pytest.approx([11], abs=0.05)


def test_it_refuses_when_no_class_is_validated_unless_one_is_named(predict, tmp_path):
    study = CONJUGATE | {"data": {"test": {"outputs": {"y": {"values": [-3, 5]}}}}}
    refused = predict(study)
    assert refused.exit_code == 3 and "--class" in refused.json["errors"][0]["message"]
    assert not (tmp_path / "study.out" / "predict.json").exists()
    named = predict(study, "--class", "model")
    assert "not_validated" in codes(named)
    assert output(named, "test", "twice")["bands"]["mean"][0] == pytest.approx(2 * 2 / 3, abs=0.06)
    assert json.loads((tmp_path / "study.out" / "postcheck.json").read_text())["validated"] == []


def test_a_coarse_new_record_gets_its_own_step_and_its_peak_between_samples(predict):
    """The fit is nearly static, so any step does there. The new record rings at three samples to the period."""
    slow, time = np.arange(30) * 0.1, np.arange(40) * 0.1
    force, stiffness = np.random.default_rng(0).standard_normal(40), 420.0
    measured = oscillator(slow, slow, stiffness, 1.0)
    study = {
        "data": {
            "ramp": {"dt": 0.1, "inputs": {"f": {"values": slow}}, "outputs": {"x": {"values": measured}}},
            "new": {"use": "predict", "dt": 0.1, "inputs": {"f": {"values": force}}},
        },
        "noise": {"x": {"sigma": "10% rms"}},
        "model": {
            "kind": "structure",
            "masses": {"m": 1},
            "loads": {"m": "f"},
            "elements": {"spring": {"from": "ground", "to": "m", "law": "linear", "k": stiffness, "c": 1}},
            "outputs": {"x": "displacement(m)"},
        },
    }
    outcome = predict(study, "--output", "x", "--output", "pull=force(spring) - velocity(m) * 1", "--draws", 400)
    exact = oscillator(time, force, stiffness, 1.0, 200)
    peak, found = np.abs(exact).max(), output(outcome, "new", "x")
    assert np.abs(exact[::200]).max() < 0.98 * peak
    assert found["average"]["peak"]["q50"] == pytest.approx(peak, rel=1e-3)
    assert found["bands"]["q50"] == pytest.approx(exact[::200], abs=1e-3 * peak)
    assert np.mean(found["bands"]["with_noise"]["sd"]) == pytest.approx(0.1 * exact[::200].std(), rel=0.03)
    pull = output(outcome, "new", "pull")
    assert pull["average"]["peak"]["q50"] == pytest.approx(stiffness * peak, rel=1e-3)
    assert pull["bands"]["with_noise"] is None
    assert "extrapolation" in codes(outcome)


@pytest.mark.parametrize(("new", "warned"), [([-1, 1.4], False), ([0, 1.6], True), ([-1.6, 0], True)])
def test_it_warns_from_one_and_a_half_times_the_tested_range(predict, new, warned):
    study = line(new, model={"kind": "equations", "outputs": {"y": "a * tanh(9 * x)"}})
    study["data"]["test"] = {"inputs": {"x": {"values": [-1, 1]}}, "outputs": {"y": {"values": [-1, 1]}}}
    assert ("extrapolation" in codes(predict(study, "--draws", 20))) == warned


def test_a_new_records_own_parameters_come_from_their_priors(predict):
    study = line([1], model={"kind": "equations", "outputs": {"y": "a * x + shift"}})
    study["parameters"] = study["parameters"] | {"shift": 0}
    study["data"]["new"]["parameters"] = {"shift": {"normal": {"mean": 10, "sd": 2}}}
    bands = output(predict(study), "new", "y")["bands"]
    assert (bands["mean"][0], bands["sd"][0]) == pytest.approx((10.5, 4.5**0.5), abs=0.1)


def test_draws_that_fail_count_against_a_limit(predict, tmp_path):
    study = line([1], model={"kind": "equations", "outputs": {"y": "a * x", "root": "sqrt(a)"}})
    outcome = predict(study, "--limit", "root=100")
    found = output(outcome, "new", "root")["average"]
    assert found["limits"][0]["probability"] == pytest.approx(norm(0.5, 0.5**0.5).cdf(0), abs=0.03)
    assert found["peak"]["q95"] is None and "simulations_failed" in codes(outcome)
    assert "is at most" in call("predict", tmp_path / "study.yaml", "--limit", "root=100", "--no-report").stdout
    study["model"]["outputs"]["root"] = "sqrt(-1 - a^2)"
    failed = predict(study)
    assert failed.exit_code == 1 and "--output" in failed.json["errors"][0]["message"]


X = np.linspace(-1, 1, 401)
RIPPLE = 0.06 * np.cos(6 * np.pi * X)
RIPPLE_SHARE = RIPPLE.std() / X.std()


def rippled(offset=0.0, ripple=RIPPLE, **more):
    """y = x + offset has no parameter, and lacks a ripple that the data have. The new record peaks at x = 1."""
    measured = X + offset + ripple + 0.02 * np.random.default_rng(0).standard_normal(len(X))
    test = {"dt": 0.1, "inputs": {"x": {"values": X}}, "outputs": {"y": {"values": measured}}}
    data = {"test": test, "new": {"use": "predict", "inputs": {"x": {"values": [0.5, 1]}}}}
    model = {"kind": "equations", "outputs": {"y": f"x + {offset}", "w": "3 * x"}}
    return {"data": data, "noise": {"y": {"sigma": 0.05}}, "model": model} | more


def test_the_models_error_is_in_the_peak_the_bands_and_the_headline(predict, tmp_path):
    outcome = predict(rippled(), "--limit", "y=1.1")
    found = output(outcome, "new", "y")
    share, (limit,) = found["average"]["model_error"], found["average"]["limits"]
    assert share == pytest.approx(RIPPLE_SHARE, rel=0.1)
    assert found["average"]["peak"]["sd"] == pytest.approx(share, rel=0.05)
    assert found["bands"]["sd"] == pytest.approx([share, share], rel=0.05)
    assert found["bands"]["with_noise"]["sd"][1] == pytest.approx(np.hypot(share, 0.05), rel=0.05)
    assert limit["probability"] == pytest.approx(norm(1, share).sf(1.1), abs=0.015)
    assert limit["without_model_error"]["probability"] == 0 == found["average"]["peak_without_model_error"]["sd"]
    unmeasured = output(outcome, "new", "w")["average"]
    assert unmeasured["peak"]["sd"] == pytest.approx(3 * share, rel=0.05)
    shown = call("predict", tmp_path / "study.yaml", "--limit", "y=1.1", "--no-report").stdout
    assert "allow for the model's error" in shown and f"|y| > 1.1 is {limit['probability']:.3f}" in shown


def test_the_models_error_grows_beyond_the_tested_range(predict):
    study = rippled()
    study["data"]["new"]["inputs"]["x"]["values"] = [1, 3]
    assert output(predict(study), "new", "y")["average"]["model_error"] == pytest.approx(3 * RIPPLE_SHARE, rel=0.1)


def test_a_steady_offset_does_not_swell_the_models_error(predict):
    peak = output(predict(rippled(offset=300)), "new", "y")["average"]["peak"]
    assert peak["sd"] == pytest.approx(RIPPLE_SHARE, rel=0.12)


def test_an_error_that_only_a_held_out_record_shows_counts(predict):
    study = rippled(ripple=0)
    assert output(predict(study), "new", "y")["average"]["model_error"] == 0
    study["data"]["other"] = rippled()["data"]["test"] | {"use": "holdout"}
    assert output(predict(study), "new", "y")["average"]["model_error"] == pytest.approx(RIPPLE_SHARE, rel=0.1)


def test_understated_noise_widens_the_readings_only(predict):
    found = output(predict(rippled(ripple=0, noise={"y": {"sigma": 0.0125}}), "--class", "model"), "new", "y")
    assert found["bands"]["with_noise"]["sd"] == pytest.approx([0.02, 0.02], rel=0.1)
    assert found["bands"]["sd"] == [0, 0]


def test_what_a_few_values_miss_by_is_laid_on_the_model(predict):
    """The residuals are 3 and the noise is 1, so the model's error has the variance 8."""
    study = line([10]) | {"parameters": {"a": 1}}
    study["data"]["test"] = {"inputs": {"x": {"values": [-10, 10]}}, "outputs": {"y": {"values": [-13, 13]}}}
    found = output(predict(study, "--class", "model"), "new", "y")
    assert found["average"]["model_error"] == pytest.approx(8**0.5 / 13, rel=0.01)


@pytest.mark.parametrize(
    ("keys", "treatment", "peak"),
    [
        ({}, [], 7),
        ({"remove": "mean"}, ["filtered"], 2),
        ({"transform": "x^2"}, ["transformed"], 49),
        ({"rows": [1, 3]}, ["partial"], 5),
        ({"every": 3}, ["partial"], 6),
    ],
)
def test_a_measured_peak_is_set_beside_its_like(predict, keys, treatment, peak):
    """The model is exact, so a reading of the largest value is as likely over it as under."""
    values = {"values": [3, 4, 5, 6, 7]}
    study = {"data": {"test": {"dt": 1, "inputs": {"x": values}, "outputs": {"y": values | keys}}}}
    study |= {"noise": {"y": {"sigma": 0.01}}, "model": {"kind": "equations", "outputs": {"y": "x"}}}
    found = output(predict(study), "test", "y")["average"]["measured"]
    assert (found["peak"], found["treatment"]) == (pytest.approx(peak), treatment)
    assert found["predicted"]["q50"] == pytest.approx(peak, abs=0.01)
    assert found["exceeded"]["probability"] == pytest.approx(0.75 if "remove" in keys else 0.5, abs=0.03)


def test_a_record_to_predict_shows_its_measured_peak_and_learns_nothing_from_it(predict):
    study = line([1, 2], parameters={"a": 1})
    study["data"]["new"]["outputs"] = {"y": {"values": [0, -5]}}
    found = output(predict(study), "new", "y")["average"]
    assert (found["measured"]["peak"], found["model_error"]) == (5, 0)
    assert found["measured"]["exceeded"]["probability"] == pytest.approx(norm(2, 1).sf(5), abs=0.002)


@pytest.mark.parametrize(("formula", "peak"), [("x * sin(pi * t)", 1), ("cos(pi * x / 2)", 0)])
def test_only_a_formula_of_time_has_a_peak_between_its_samples(predict, formula, peak):
    study = line([1, -1] if not peak else [1, 1], parameters={"a": 1})
    study["data"]["new"]["dt"] = 1
    study["data"]["test"] = {"dt": 1, "inputs": {"x": {"values": [1, 2]}}, "outputs": {"y": {"values": [1, 2]}}}
    outcome = predict(study, "--output", f"w={formula}", "--class", "model", "--draws", 20)
    assert output(outcome, "new", "w")["average"]["peak"]["q50"] == pytest.approx(peak, abs=1e-3)


def test_outputs_that_share_a_covariance_each_show_their_measured_peak(predict):
    outputs = {"y": {"values": [1, 2, 3]}, "w": {"values": [2, 4, 6]}}
    study = {"data": {"test": {"inputs": {"x": {"values": [1, 2, 3]}}, "outputs": outputs}}}
    study["noise"] = {"y+w": {"covariance": [[0.01, 0.01], [0.01, 0.04]]}}
    study["model"] = {"kind": "equations", "outputs": {"y": "x", "w": "2 * x"}}
    found = output(predict(study), "test", "w")["average"]["measured"]
    assert (found["peak"], found["predicted"]["sd"]) == pytest.approx((6, 0.2), rel=0.05)


def test_the_measured_peak_is_in_the_terminal_the_report_and_the_figure(frame):
    shown = call("predict", frame / "study.yaml", "--record", "<i>", "--draws", 50).stdout
    peak = np.abs(np.loadtxt(frame / "holdout.csv", delimiter=",", skiprows=1)[:, 2]).max()
    page = Page(frame / "study.out" / "report.html")
    assert "Measured peak of |x|" in shown and f"{peak:.1f}"[:-1] in shown and "Measured peaks" in page.text
    assert any("measured peak" in words for words in page.figures.values())


def test_a_chaotic_response_gets_no_number(predict):
    """Lorenz's equations, for so long that no step settles them."""
    rates = {"p": "10 * (q - p)", "q": "p * (28 - r) - q + x", "r": "p * q - 8 / 3 * r"}
    model = {"kind": "equations", "states": {"p": 1, "q": 1, "r": 1}, "rates": rates, "outputs": {"y": "p"}}
    test = {"dt": 0.001, "inputs": {"x": {"values": [0, 0]}}, "outputs": {"y": {"values": [1, 1]}}}
    new = {"use": "predict", "dt": 1, "inputs": {"x": {"values": np.zeros(200)}}}
    study = {"data": {"test": test, "new": new}, "noise": {"y": {"sigma": 1}}, "model": model}
    outcome = predict(study, "--class", "model", "--draws", 20)
    assert outcome.exit_code == 1 and "finest time step" in outcome.json["errors"][0]["message"]


@pytest.mark.parametrize("samples_per_swing", [4.5, 10])
def test_a_solvers_peak_is_found_between_its_samples_or_not_given(predict, tmp_path, samples_per_swing):
    (tmp_path / "model.py").write_text("def simulate(parameters, record):\n    return {'y': record.inputs['x'].values}")
    swings = {"values": np.sin(2 * np.pi * np.arange(19) / samples_per_swing)}
    study = {"data": {"test": {"dt": 0.1, "inputs": {"x": swings}, "outputs": {"y": swings}}}}
    study |= {"noise": {"y": {"sigma": 0.1}}, "model": {"kind": "python", "function": "model.py:simulate"}}
    outcome = predict(study, "--jobs", 1, "--limit", "y=1")
    if samples_per_swing == 10:
        assert swings["values"].max() < 0.96
        assert output(outcome, "test", "y")["average"]["peak"]["q50"] == pytest.approx(1, abs=0.005)
    else:
        assert outcome.exit_code == 1 and "more finely" in outcome.json["errors"][0]["message"]
        assert output(predict(study, "--jobs", 1), "test", "y")["average"]["peak"] is None


MIXTURE = [{"weight": 3, "mean": -1, "sigma": 1}, {"weight": 1, "mean": 5, "sigma": 2}]


@pytest.mark.parametrize(
    ("noise", "mean", "variance"),
    [
        ({"sigma": 2, "family": "laplace"}, 0, [8, 8]),
        ({"sigma": 1, "family": "student_t", "dof": 12}, 0, [1.2, 1.2]),
        ({"family": "mixture", "components": MIXTURE}, 0.5, [8.5, 8.5]),
        ({"sigma": "10% each"}, 0, [1, 9]),
        ({"sigma": "20% rms"}, 0, [4, 4]),
        ({"sigma": 2, "correlation": 0.8}, 0, [4, 4]),
    ],
)
def test_noise_on_an_unmeasured_output_follows_its_model(predict, noise, mean, variance):
    study = line([10, 30], noise={"y": {"sigma": 1}, "w": noise})
    study |= {"parameters": {"a": 1}, "model": {"kind": "equations", "outputs": {"y": "a * x", "w": "x"}}}
    bands = output(predict(study, "--output", "w"), "new", "w")["bands"]["with_noise"]
    assert bands["mean"] == pytest.approx([10 + mean, 30 + mean], abs=0.15)
    assert np.square(bands["sd"]) == pytest.approx(variance, rel=0.1)


def test_a_share_of_each_value_follows_each_draw_through_zero(predict):
    """w is N(0, 1) times x, so with 50% noise its variance is 1.25 x²."""
    study = line([-2, 0, 4] * 20, noise={"y": {"sigma": 1}, "w": {"sigma": "50% each"}})
    study["parameters"] = {"a": 1, "b": {"normal": {"mean": 0, "sd": 1}}}
    study["model"] = {"kind": "equations", "outputs": {"y": "a * x", "w": "b * x"}}
    bands = output(predict(study, "--output", "w"), "new", "w")["bands"]["with_noise"]
    assert np.square(bands["sd"][:3]) == pytest.approx([5, 0, 20], rel=0.12)


def test_a_new_input_gets_the_interpolation_that_the_data_chose(predict):
    """Straight lines through eight samples a period would lower this sine by 5%."""
    time = np.arange(200) * 0.1
    exact = (1 - np.cos(7.85 * time)) / 7.85
    driven = {"dt": 0.1, "inputs": {"f": {"values": np.sin(7.85 * time)}}}
    measured = exact + 0.002 * np.random.default_rng(0).standard_normal(len(time))
    study = {
        "data": {"test": driven | {"outputs": {"x": {"values": measured}}}, "new": driven | {"use": "predict"}},
        "noise": {"x": {"sigma": 0.002}},
        "model": {"kind": "equations", "states": {"u": 0}, "rates": {"u": "f"}, "outputs": {"x": "u"}},
    }
    found = output(predict(study, "--draws", 200), "new", "x")
    assert found["bands"]["q50"] == pytest.approx(exact, abs=0.002)


def test_correlated_noise_is_correlated():
    noise = Sensor(Noise(number(2.0), correlation=number(0.8)))
    read = noise.read(np.zeros((4000, 3)), {}, np.random.default_rng(0))
    assert np.cov(read.T) == pytest.approx(4 * 0.8 ** np.abs(np.subtract.outer(range(3), range(3))), abs=0.25)


def test_a_transformed_signals_sigma_is_not_added_to_the_raw_output(predict):
    study = line([1]) | {"parameters": {"a": 1}}
    study["data"]["test"]["outputs"]["y"]["transform"] = "log"
    assert output(predict(study), "new", "y")["bands"]["with_noise"] is None


def test_thinned_bands_keep_the_peak_and_the_result_ignores_jobs(predict, monkeypatch):
    monkeypatch.setattr(stage, "KEPT_NUMBERS", 1)
    inputs = np.sin(np.arange(5000.0))
    inputs[1234] = 50
    one, two = (predict(line(inputs), "--draws", 50, "--jobs", jobs) for jobs in (1, 2))
    bands = output(one, "new", "y")["bands"]
    assert len(bands["time"]) < 1100 and 1234 in bands["time"] and one.json == two.json


@pytest.mark.slow
def test_small_batches_take_less_memory_and_change_no_number(predict, monkeypatch):
    time, force = np.arange(30) * 0.1, np.random.default_rng(0).standard_normal(4000)
    fitted = {"inputs": {"f": {"values": time}}, "outputs": {"x": {"values": oscillator(time, time, 420.0, 1.0)}}}
    study = {
        "data": {
            "ramp": fitted | {"dt": 0.1},
            "new": {"use": "predict", "dt": 0.1, "inputs": {"f": {"values": force}}},
        },
        "noise": {"x": {"sigma": "10% rms"}},
        "parameters": {"k": {"normal": {"mean": 420, "sd": 5}}},
        "model": {
            "kind": "structure",
            "masses": {"m": 1},
            "loads": {"m": "f"},
            "elements": {"spring": {"from": "ground", "to": "m", "law": "linear", "k": "k", "c": 1}},
            "outputs": {"x": "displacement(m)", "v": "velocity(m)"},
        },
    }
    usual, peaks, unwatched = predict(study, "--draws", 40), [], stage.predict

    def watched(*arguments):
        tracemalloc.start()
        try:
            return unwatched(*arguments)
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    monkeypatch.setattr(stage, "predict", watched)
    for module in (response, reach):
        monkeypatch.setattr(module, "MEMORY_NUMBERS", 1 << 16)
    assert predict(study, "--draws", 40).json == usual.json and "extrapolation" in codes(usual)
    # One batch of 16 probes, with two outputs at 32 parts to a sample, would take more: it is copied at least once.
    assert peaks[0] < 2 * (16 * 2 * 32 * len(force) * 8)


def test_an_output_of_matrices_is_left_out_where_its_input_is_lacking(predict, tmp_path):
    np.save(tmp_path / "one.npy", np.ones((1, 1)))
    time = np.arange(30) * 0.1
    push, part = {"f": {"values": time}}, [{"file": "one.npy"}]
    fitted = {"inputs": push | {"base": {"values": time}}, "outputs": {"x": {"values": oscillator(time, time, 1, 0.2)}}}
    model = {"kind": "matrices", "mass": part, "stiffness": part, "loads": {"1": "f"}, "modal_damping": 0.1}
    study = {
        "data": {"test": fitted | {"dt": 0.1}, "new": {"use": "predict", "dt": 0.1, "inputs": push}},
        "noise": {"x": {"sigma": 0.01}},
        "model": model | {"outputs": {"x": "displacement(1)", "total": "displacement(1) + base"}},
    }
    assert list(predict(study, "--draws", 20).json["records"]["new"]["outputs"]) == ["x"]
    assert "lacks" in predict(study, "--output", "total").json["errors"][0]["message"]


def test_the_terminal_shows_the_users_units(frame):
    shown = call("predict", frame / "study.yaml", "--limit", "x=1 m", "--draws", 200, "--no-report").stdout
    assert "Predicted by ../x" in shown and "Peak of |x| in record 'next', in mm" in shown
    assert "the probability of |x| > 1000 mm is <0.015" in shown  # 3 in 200 draws


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--class", "<c>"), "There is no class '<c>'"),
        (("--record", "nxt"), "Did you mean 'next'?"),
        (("--output", "travel"), "has no output 'travel'"),
        (("--output", "x=velocity(m)"), "cannot name a new output"),
        (("--output", "v=velocity(roof)"), "Did you mean 'velocity(m)'?"),
        (("--limit", "x"), "Write an output and a value"),
        (("--limit", "x=3 kN"), "is a length (m), but its limit is a force"),
        (("--limit", "x=20"), "Give its unit"),
        (("--limit", "x=-2 mm"), "must be above 0"),
    ],
)
def test_a_bad_request_is_refused_and_loses_nothing(frame, arguments, message):
    before = (frame / "study.out" / "predict.json").read_bytes()
    outcome = call("predict", frame / "study.yaml", "--json", *arguments)
    assert outcome.exit_code == 2 and message in outcome.json["errors"][0]["message"]
    assert (frame / "study.out" / "predict.json").read_bytes() == before


def test_a_clipped_sensor_reads_no_more_than_its_limit_but_the_structure_goes_on(predict):
    study = line([1, 2], noise={"y": {"sigma": 0.02, "clipped": [None, 0.8]}}, parameters={"a": 1})
    measured = np.minimum(X + 0.02 * np.random.default_rng(0).standard_normal(len(X)), 0.8)
    study["data"]["test"] = {"inputs": {"x": {"values": X}}, "outputs": {"y": {"values": measured}}}
    outcome = predict(study, "--record", "test", "--record", "new")
    new, measured = output(outcome, "new", "y")["average"], output(outcome, "test", "y")["average"]["measured"]
    assert (new["peak"]["q50"], new["peak_with_noise"]["q95"]) == (2, 0.8)
    assert measured["treatment"] == ["clipped"]
