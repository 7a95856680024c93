import numpy as np
import pytest
from scipy import signal, stats

from benchmarks import known_evidence as known

WAVE = np.sin(np.arange(60.0))
NOISE = np.random.default_rng(0).standard_normal(2000)


def model(result):
    return result["classes"]["model"]


def test_the_unfalsified_fraction_at_each_phi(solve):
    """With one datum at 0 and a standard normal prior, a draw passes with probability φ."""
    text = known.study({"a": known.NORMAL}, [("a", 0.0, 1.0)])
    found = model(solve(text, "falsify={phi: [95%, 0.5], draws: auto}", stage="falsify"))
    assert [row["unfalsified_fraction"] for row in found["by_phi"]] == pytest.approx([0.95, 0.5], abs=0.05)
    assert [row["log_bound"] for row in found["by_phi"]] == pytest.approx(
        stats.norm.logpdf(stats.norm.ppf([0.975, 0.75]))
    )


def test_automatic_draws_grow_until_the_fraction_settles(solve):
    found = model(
        solve(known.study({"a": known.NORMAL}, [("a", 0.0, 1.0)]), "falsify={phi: 0.5, draws: auto}", stage="falsify")
    )
    assert found["draws"] >= 2500
    assert found["unfalsified_fraction"] == pytest.approx(0.5, abs=0.03)


def test_the_search_saves_a_class_that_no_draw_does(solve):
    found = model(solve(known.regression(30, 3, 0.001)[0], stage="falsify"))
    assert (found["status"], found["unfalsified_fraction"]) == ("unfalsified", 0)


def test_the_search_stays_inside_the_prior(solve):
    found = model(solve(known.study({"a": known.NORMAL}, [("a", 5.0, 0.1)])))
    assert (found["status"], found["probability"]) == ("falsified", None)
    assert found["log_evidence"] == pytest.approx(stats.norm.logpdf(5, 0, np.hypot(1, 0.1)), abs=0.05)


def test_error_bounds_get_a_search_of_their_own(solve):
    """The mean misses the outlier by 3.96σ, but the midrange misses nothing by over 2.2σ."""
    text = known.study({"a": known.uniform(-1e4, 1e4)}, [("a", [0.0] * 9 + [4.4], 1.0)])
    tests = "falsify={test: residuals, correction: bonferroni}"
    assert model(solve(text, tests, stage="falsify"))["status"] == "unfalsified"
    assert model(solve(text.replace("4.4", "6.0"), tests, stage="falsify"))["status"] == "falsified"


def test_inferred_noise_is_tested_at_its_own_bound(solve):
    text = known.study({"s": known.uniform(0.1, 2)}, [("0", 3.0, "s")])
    found = model(solve(text, stage="falsify"))
    assert found["unfalsified_fraction"] == pytest.approx((2 - 3 / 1.96) / 1.9, abs=0.04)
    assert found["log_bound"] == pytest.approx(stats.norm.logpdf(1.959964) - np.log(2), abs=1e-3)


def test_a_class_that_never_runs_has_failed_and_is_not_falsified(solve):
    result = solve(known.study({"a": known.uniform(1, 2)}, [("sqrt(-a)", 0.3, 0.02)]))
    assert (model(result)["status"], model(result)["failed_fraction"], result["complete"]) == ("failed", 1, False)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (known.study({}, [("x", WAVE, 0.14)] * 5 + [("0", WAVE, 0.14)], {"x": WAVE}), "channel_misfit"),
        (known.study({"s": known.uniform(0.01, 10)}, [("0", WAVE, "s")]), "no_better_than_constant"),
        (known.study({"a": known.uniform(-1000, 1000)}, [("a", 0.0, 0.1)]), "prior_too_wide"),
        (known.study({"a": known.uniform(0, 2)}, [("a * x", WAVE, 0.1)], {"x": WAVE}), None),
    ],
)
def test_each_reason_for_rejection(solve, text, reason):
    found = model(solve(text))
    assert (found["status"], found["reason"]) == ("rejected" if reason else "validated", reason)


def test_the_gamma_bound(solve):
    """The Ockham factor of the conjugate case is exp(−1/4)/√2 = 0.55."""
    text = known.study({"a": known.NORMAL}, [("a", 1.0, 1.0)])
    assert solve(text, "postcheck.bound={gamma: 0.5}")["validated"] == ["model"]
    assert model(solve(text, "postcheck.bound={gamma: 0.6}"))["reason"] == "evidence_below_bound"


def series(errors, noise="{sigma: 1}"):
    y = 10 * np.sin(np.arange(len(errors)) * 0.05) + errors
    return f"""
    data: {{r: {{outputs: {{y: {{values: {y.tolist()}, dt: 0.05}}}}}}}}
    noise: {{y: {noise}}}
    parameters: {{a: {{normal: {{mean: 10, sd: 2}}}}}}
    model: {{kind: equations, outputs: {{y: a * sin(t)}}}}
    """


def test_correlated_residuals_widen_the_posterior_unless_white_noise_is_stated(solve):
    errors = signal.lfilter([0.6], [1, -0.8], NOISE)
    tempered, white = model(solve(series(errors))), model(solve(series(errors, "{sigma: 1, correlation: 0}")))
    factor = tempered["channels"]["r"]["y"]["correlation_factor"]
    # The errors' spectrum at the signal's frequency, which about ten lines estimate to within 30%.
    assert factor == pytest.approx(0.36 / abs(1 - 0.8 * np.exp(0.05j)) ** 2, rel=0.45)
    assert white["parameters"]["a"]["sd"] == pytest.approx(np.sqrt(2 / 2000), rel=0.05)
    assert tempered["parameters"]["a"]["sd"] == pytest.approx(np.sqrt(2 * factor / 2000), rel=0.05)
    margin = white["max_log_likelihood"] - white["log_evidence_bound"]
    assert tempered["log_evidence_bound"] == pytest.approx(white["max_log_likelihood"] / factor - margin, abs=0.01)
    assert model(solve(series(NOISE)))["channels"]["r"]["y"]["correlation_factor"] == 1


def test_refit_selects_on_the_even_samples_under_the_survivors_prior(solve):
    """The odd sample keeps |a| < 1.96 of a flat prior; the normal fitted to that has variance 1.96²/3."""
    text = known.study({"a": {"normal": {"mean": 0, "sd": 10}}}, [("a", [0.0, 1.0], 1.0)])
    found = model(solve(text, "falsify={refit: true, draws: 20000}"))
    assert found["log_evidence"] == pytest.approx(stats.norm.logpdf(1, 0, np.sqrt(1 + 1.96**2 / 3)), abs=0.04)


HELD_OUT = f"""
data:
  first: {{inputs: {{x: &x {{values: {WAVE.tolist()}}}}}, outputs: {{y: {{values: {(2 * WAVE + 1).tolist()}}}}}}}
  second: {{use: holdout, inputs: {{x: *x}}, outputs: {{y: {{values: {(2 * WAVE - 3).tolist()}}}}}}}
noise: {{y: {{sigma: 0.1}}}}
parameters:
  a: {{normal: {{mean: 0, sd: 3}}}}
  offset: {{normal: {{mean: 0, sd: 3}}, per_record: true}}
model: {{kind: equations, outputs: {{y: a * x + offset}}}}
"""


def test_a_held_out_record_fits_only_its_own_parameters(solve):
    found = model(solve(HELD_OUT))
    assert (found["status"], list(found["parameters"])) == ("validated", ["a", "offset[first]"])
    assert found["holdout"]["second"]["parameters"] == {"offset[second]": pytest.approx(-3, abs=0.01)}
    found = model(solve(HELD_OUT, "data.second.outputs.y.scale=1.5"))
    assert (found["reason"], found["parameters"]["a"]["mean"]) == ("holdout_misfit", pytest.approx(2, abs=0.01))
    assert found["channels"]["second"]["y"]["rms_error"] == pytest.approx(WAVE.std(), abs=0.01)


def test_a_record_may_give_a_parameter_its_own_value(solve):
    found = model(solve(HELD_OUT, "data.second.parameters.offset=-3", "data.first.parameters.offset=1"))
    assert (found["status"], list(found["parameters"])) == ("validated", ["a"])


def oscillator(frequency, dt, count):
    t = np.arange(count) * dt
    return f"""
    data: {{r: {{outputs: {{x: {{values: {np.cos(2 * np.pi * frequency * t).tolist()}, dt: {dt}}}}}}}}}
    noise: {{x: {{sigma: 0.05}}}}
    parameters: {{f: {{normal: {{mean: {frequency}, sd: 0.002}}}}}}
    model: {{kind: equations, states: {{u: 1, v: 0}}, rates: {{u: v, v: -(2 * pi * f)^2 * u}}, outputs: {{x: u}}}}
    """


@pytest.mark.parametrize("frequency", [0.3, 3.1])
def test_the_step_is_found_however_coarse_the_samples(solve, frequency):
    """At 0.3 Hz one step a sample damps the motion away, and at 3.1 Hz it blows up."""
    stepped = model(solve(text := oscillator(frequency, 1.0, 40)))
    exact = model(solve(text, "model={kind: equations, outputs: {x: cos(2 * pi * f * t)}}"))
    assert stepped["failed_fraction"] == 0
    assert stepped["log_evidence"] == pytest.approx(exact["log_evidence"], abs=0.05)


def test_an_oscillation_that_two_coarse_steps_both_damp_away(solve):
    assert model(solve(oscillator(5.013, 10.0, 12), "parameters.f.normal.sd=1e-4"))["misfit"] < 0.2


def relaxing(prior, data):
    return f"""
    data: {{r: {{outputs: {{y: {{values: {data}, dt: 1}}}}}}}}
    noise: {{y: {{sigma: 0.02}}}}
    parameters: {{k: {prior}}}
    model: {{kind: equations, states: {{x: 0}}, rates: {{x: k * (1 - x)}}, outputs: {{y: k * x / 300}}}}
    """


@pytest.mark.parametrize("rate", ["k * (1 - x)", "k * (1 - x) + 1e-30 * x^3"], ids=["linear", "nonlinear"])
@pytest.mark.parametrize(
    ("prior", "level"), [("{loguniform: {low: 0.1, high: 1000}}", 1), ("{uniform: {low: 5e4, high: 3e5}}", 900)]
)
def test_a_state_that_relaxes_within_a_step_is_simulated(solve, rate, prior, level):
    text = relaxing(prior, [0, level, level, level])
    exact = model(solve(text, "model={kind: equations, outputs: {y: k * (1 - exp(-k * t)) / 300}}"))
    stepped = model(solve(text, f"model.rates.x={rate}"))
    assert stepped["log_evidence"] == pytest.approx(exact["log_evidence"], abs=0.04)


@pytest.mark.slow
def test_a_model_too_stiff_for_any_step_is_never_falsified(solve):
    text = relaxing("{uniform: {low: 5e4, high: 3e5}}", [0, 900, 900, 900])
    mass = "model.states.v=0", "model.rates={x: v, v: k^2 * (1 - x^3) - k * v}"
    beyond = model(solve(text, *mass, "falsify.draws=16"))
    assert (beyond["status"], "too stiff" in beyond["detail"]) == ("failed", True)


def test_a_pulse_in_time_between_two_samples_is_seen(solve):
    text = """
    data: {r: {outputs: {y: {values: [0, 1, 1], dt: 1}}}}
    noise: {y: {sigma: 0.01}}
    model: {kind: equations, states: {x: 0}, rates: {x: exp(-(250 * (t - 0.37))^2) * 250 / sqrt(pi)}, outputs: {y: x}}
    """
    assert model(solve(text))["log_evidence"] == pytest.approx(3 * stats.norm.logpdf(0, 0, 0.01), abs=0.02)


def test_the_steps_own_error_is_not_taken_for_correlation(solve):
    assert model(solve(oscillator(1.0, 0.05, 51)))["channels"]["r"]["x"]["correlation_factor"] == 1


def test_a_model_that_runs_on_a_sliver_of_its_prior_is_found(solve):
    found = model(
        solve(known.study({"a": known.NORMAL}, [("sqrt(a - 3.4)", 0.3, 0.05)]), "falsify.draws=50", stage="falsify")
    )
    assert (found["status"], found["parameters"]["a"]["best"]) == ("unfalsified", pytest.approx(3.49, abs=0.001))


def test_what_no_fitted_measurement_uses_is_no_parameter_of_the_fit(solve):
    extra = "parameters.b={normal: {mean: 0, sd: 1}}", "model.outputs.unmeasured=a + b"
    assert list(model(solve(HELD_OUT, *extra))["parameters"]) == ["a", "offset[first]"]


@pytest.mark.parametrize("seed", range(3))
def test_a_parameter_that_the_data_leave_flat_meets_a_held_out_record_at_its_centre(solve, seed):
    flat = "data.first.parameters.on=0", "data.second.parameters.on=1", "model.outputs.y=a * x + offset + on * b * x"
    assert (
        model(solve(HELD_OUT, *flat, "parameters.b={normal: {mean: 0, sd: 1}}", f"seed={seed}"))["status"]
        == "validated"
    )


def test_a_step_that_cannot_converge_gives_no_verdict(solve):
    text = """
    data: {r: {outputs: {x: {values: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], dt: 1}}}}
    noise: {x: {sigma: 1e-7}}
    model: {kind: equations, states: {v: 0.3}, rates: {v: 0.3 * sin(t) - sign(v)}, outputs: {x: v * (t > 0)}}
    """
    result = solve(text)
    assert (result["complete"], model(result)["reason"]) == (False, "not_judged")
    assert "finest time step" in model(result)["detail"]


def test_results_do_not_depend_on_jobs_or_on_order(solve):
    text = f"""
    data: {{r: {{dt: 0.1, inputs: {{p: {{values: {WAVE.tolist()}}}}},
        outputs: {{x: {{values: {(0.1 * WAVE).tolist()}}}}}}}}}
    noise: {{x: {{sigma: 0.1}}}}
    parameters: PARAMETERS
    model: {{kind: structure, masses: {{m: 0.01}}, loads: {{m: p}}, elements: ELEMENTS,
        outputs: {{x: displacement(m)}}}}
    classes: CLASSES
    """
    parts = {
        "PARAMETERS": ["k: {uniform: {low: 1, high: 20}}", "c: {uniform: {low: 0.1, high: 1}}"],
        "ELEMENTS": [
            "a: {from: ground, to: m, law: linear, k: k}",
            "b: {from: ground, to: m, law: power, k: 9, p: n, c: c}",
        ],
        "CLASSES": ["two: {parameters: {n: 2}}", "three: {parameters: {n: 3}}"],
    }
    forward, backward = text, text
    for key, entries in parts.items():
        forward = forward.replace(key, "{" + ", ".join(entries) + "}")
        backward = backward.replace(key, "{" + ", ".join(entries[::-1]) + "}")
    assert solve(forward, jobs=1) == solve(backward, jobs=5)
