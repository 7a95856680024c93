"""A suite and a plan's risk keep a prediction's rules on the time step and the model's error. Against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

import hvf
from tests.report.studies import saved

X = np.linspace(-1, 1, 401)
RIPPLE = 0.06 * np.cos(6 * np.pi * X)
SHARE = RIPPLE.std() / X.std()
"""The error of y = x on data that have the ripple too."""
LORENZ = {
    "states": {"p": 1, "q": 1, "r": 1},
    "rates": {"p": "10 * (q - p)", "q": "p * (x - r) - q", "r": "p * q - 8 / 3 * r"},
    "outputs": {"y": "p"},
}
"""It comes to rest for x under 1, and is chaotic at 28."""


def rippled(new, offset=0.0, use="fit"):
    measured = X + offset + RIPPLE + 0.02 * np.random.default_rng(0).standard_normal(len(X))
    data = {"test": {"dt": 0.1, "inputs": {"x": {"values": X}}, "outputs": {"y": {"values": measured}}, "use": use}}
    if use == "holdout":
        data["exact"] = {"dt": 0.1, "inputs": {"x": {"values": X}}, "outputs": {"y": {"values": measured - RIPPLE}}}
    data["new"] = {"inputs": {"x": {"values": [0.5, 1]}}} | new
    model = {"kind": "equations", "outputs": {"y": f"x + {offset}"}}
    return {"data": data, "noise": {"y": {"sigma": 0.05}}, "model": model}


def steadily_driven(model, first, new, dt, samples):
    """The fitted record is an instant long and reads ``first``, so that it says nothing of the time step."""
    test = {"dt": dt, "inputs": {"x": {"values": [1, 1]}}, "outputs": {"y": {"values": first}}}
    new = {"dt": dt, "inputs": {"x": {"values": np.ones(samples)}}} | new
    return {"data": {"test": test, "new": new}, "noise": {"y": {"sigma": 1}}, "model": {"kind": "equations"} | model}


def suite(*scales):
    return {"use": "predict", "suite": {"scales": scales}}


def candidate(*amplitudes):
    return {"use": "candidate", "measure": ["y"], "amplitudes": amplitudes}


@pytest.fixture
def on_suite(tmp_path):
    def on_suite(study, **options):
        found = hvf.predict(saved(tmp_path, study), classes="model", jobs=1, **options)
        return found.document["suites"]["new"]["outputs"]["y"]

    return on_suite


@pytest.fixture
def risks(tmp_path):
    def risks(study, limit, **options):
        found = hvf.plan(saved(tmp_path, study), limits=limit, jobs=1, **options)
        return [each["risk"] for each in found.document["candidates"]["new"]["amplitudes"]]

    return risks


def test_a_level_that_no_step_settles_gets_no_number(on_suite):
    with pytest.raises(hvf.NoAnswer, match=r"finest time step.*Scale is 28"):
        on_suite(steadily_driven(LORENZ, [1, 1], suite(0.5, 28), 1, 200), draws=20)


def test_nor_does_the_risk_of_such_a_test(risks):
    with pytest.raises(hvf.NoAnswer, match=r"finest time step.*28 times"):
        risks(steadily_driven(LORENZ, [1, 1], candidate(28), 1, 200), "y=100", priors=True)


def test_a_weak_level_may_need_the_finer_step(on_suite):
    """A free swing from a velocity of 1, whose peak is 1/ω. It has ω = 1/x, so it is fastest at the weakest level."""
    model = {"states": {"u": 0, "v": 1}, "rates": {"u": "v", "v": "-u / x^2"}, "outputs": {"y": "u"}}
    found = on_suite(steadily_driven(model, [0, 0.1], suite(0.04, 1), 0.1, 40), draws=20)
    assert found["q50"] == pytest.approx([0.04, 1], rel=2e-3)


@pytest.mark.parametrize("samples_per_swing", [4.5, 10])
def test_a_solvers_peak_is_found_between_its_samples_or_not_given(on_suite, tmp_path, samples_per_swing):
    (tmp_path / "model.py").write_text("def simulate(parameters, record):\n    return {'y': record.inputs['x'].values}")
    swings = {"values": np.sin(2 * np.pi * np.arange(19) / samples_per_swing)}
    driven = {"dt": 0.1, "inputs": {"x": swings}}
    study = {"data": {"test": driven | {"outputs": {"y": swings}}, "new": driven | suite(1, 2)}}
    study |= {"noise": {"y": {"sigma": 0.1}}, "model": {"kind": "python", "function": "model.py:simulate"}}
    if samples_per_swing == 10:
        assert on_suite(study)["q50"] == pytest.approx([1, 2], rel=0.005)
    else:
        with pytest.raises(hvf.NoAnswer, match="more finely"):
            on_suite(study)


@pytest.mark.parametrize(("offset", "use"), [(0, "fit"), (300, "fit"), (0, "holdout")])
def test_the_models_error_grows_alike_in_a_risk_and_a_suite(risks, on_suite, offset, use):
    """Three times as far as the test went, the error has three times the share of three times the swing."""
    limit, exact = f"y>{offset + 3.4}", norm(3, 9 * SHARE).sf(3.4)
    assert risks(rippled(candidate(1, 3), offset, use), limit) == pytest.approx([0, exact], abs=0.05)
    (curve,) = on_suite(rippled(suite(1, 3), offset, use), limits=limit, draws=2000)["limits"]
    assert curve["probability"] == pytest.approx([0, exact], abs=0.04)


def test_a_test_that_only_the_grown_error_makes_unsafe_is_not_advised(tmp_path):
    assert norm(3, 3 * SHARE).sf(3.7) < 0.01 and norm(3, 9 * SHARE).sf(3.7) > 0.1
    found = hvf.plan(saved(tmp_path, rippled(candidate(2, 3))), limits="y=3.7", jobs=1)
    assert found.document["candidates"]["new"]["amplitude"] == 2
    assert "y reaches 2, but the fitted records took it only from -1 to 1" in repr(found)


def test_an_unmeasured_output_may_have_a_parameter_of_the_fitted_records_own(tmp_path):
    study = rippled({"use": "predict", "parameters": {"gain": 2}})
    study["parameters"] = {"gain": 1}
    study["data"]["test"]["parameters"] = {"gain": {"normal": {"mean": 1, "sd": 0.01}}}
    study["model"]["outputs"]["w"] = "gain * x"
    found = hvf.predict(saved(tmp_path, study), draws=20, jobs=1).document["records"]["new"]["outputs"]["w"]
    assert found["average"]["model_error"] == pytest.approx(2 * SHARE, rel=0.1)


RAMP = {"dt": 0.1, "inputs": {"x": {"values": np.arange(21) / 10}}}
"""y = x reaches 2, but only 0.5 within the window."""
WINDOW = {"window": [0, 0.5]}


def test_the_specimen_feels_the_input_after_the_window_too(risks, tmp_path):
    assert risks(rippled(RAMP | WINDOW | candidate(0.1, 1)), "y=0.8") == pytest.approx([0, 1], abs=0.02)
    blind = RAMP | WINDOW | {"use": "predict", "outputs": {"y": RAMP["inputs"]["x"]}}
    found = hvf.predict(saved(tmp_path, rippled(blind)), draws=20, jobs=1)
    average = found.document["records"]["new"]["outputs"]["y"]["average"]
    assert average["peak_without_model_error"]["q50"] == pytest.approx(2)
    assert (average["measured"]["peak"], average["measured"]["treatment"]) == (0.5, ["partial"])
    assert "y reaches 2," in repr(found)


def test_and_a_free_vibration_before_its_first_sample(tmp_path):
    """y = exp(−t) is let go from 1, and is sampled when it is under 0.05."""
    study = {"data": {"new": {"use": "candidate", "time": [3, 4], "measure": ["y"]}}, "noise": {"y": {"sigma": 1}}}
    study["model"] = {"kind": "equations", "states": {"u": 1}, "rates": {"u": "-u"}, "outputs": {"y": "u"}}
    assert hvf.plan(saved(tmp_path, study), limits="y=0.9", jobs=1).document["candidates"]["new"]["risk"] == 1


def test_a_limit_that_a_candidate_lacks_an_input_for_is_refused(risks):
    study = rippled(candidate(1))
    study["data"]["test"]["inputs"]["z"] = {"values": X}
    study["model"]["outputs"]["w"] = "z"
    with pytest.raises(hvf.InputError, match="record 'new' lacks"):
        risks(study, "w=1")
