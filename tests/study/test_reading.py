import numpy as np
import pytest

from hvf.study import load_study

T = np.arange(400) * 0.01
SIMPLE = """
data: {r: {outputs: {y: {values: [1, 2]}}}}
noise: {y: {sigma: 1}}
parameters: {a: &prior {normal: {mean: 0, sd: 1}}, b: *prior}
model: {kind: equations, let: {part: b}, outputs: {y: a + part}}
"""


def predicted(study, **values):
    problem = study.classes[0].problem
    return problem.simulate({name: np.array([value]) for name, value in values.items()}, 1, 0).predicted[0][0]


def test_scalars_are_yaml_1_2(load):
    study = load(SIMPLE + "seed: 010\nclasses: {no: {parameters: {a: 8e6}}, 1.10: {}, null_: }")
    assert (study.settings.seed, [each.name for each in study.classes]) == (10, ["no", "1.10", "null_"])
    assert predicted(study, b=1.0).tolist() == [8_000_001] * 2


def test_a_class_samples_only_what_it_uses(load):
    study = load(SIMPLE + "classes: {both: {}, one: {model: {let: {part: 0}}}}")
    assert [each.problem.prior.names for each in study.classes] == [["a", "b"], ["a"]]


def test_classes_come_first_in_a_name(load):
    study = load(SIMPLE + "choices: {size: {s: {}, l: {weight: 2}}}\nclasses: {x: {weight: 3}, y: {}}")
    assert {each.name: each.weight for each in study.classes} == {"x-s": 3, "x-l": 6, "y-s": 1, "y-l": 2}


def test_an_override_leaves_an_alias_of_its_target_alone(load):
    prior = load(SIMPLE, "parameters.a.normal.mean=5").classes[0].problem.prior
    assert [parameter.distribution.mean for parameter in prior.parameters] == [5, 0]


def test_the_resolved_study_runs_from_its_folder(load, write, tmp_path):
    write("y\n3\n4\n", "y.csv")
    study = load(SIMPLE, "data.r.outputs.y={file: y.csv}")
    (tmp_path / "out").mkdir()
    again = load_study(write(study.resolved(tmp_path / "out"), "out/study.yaml"))
    assert again.classes[0].problem.channels[0].measured.tolist() == [3, 4]


def test_rows_window_units_and_scale(load, write):
    write("ms,y\n" + "".join(f"{100 * k},{k}\n" for k in range(10)), "y.csv")
    record = "{file: y.csv, time: ms, time_unit: ms, rows: [2, 9], window: [0.3, 0.7], every: 2"
    channel = (
        load(SIMPLE, f"data.r={record}, outputs: {{y: {{column: 2, unit: mm, scale: -2}}}}}}", "noise.y.sigma=1 mm")
        .classes[0]
        .problem.channels[0]
    )
    assert (channel.axis, channel.measured) == (pytest.approx([0.3, 0.5, 0.7]), pytest.approx([-0.006, -0.01, -0.014]))


def passing(x, y, output="x"):
    """A study whose model hands its input on."""
    return f"""
    data: {{r: {{dt: 0.01, inputs: {{x: {{values: {x.tolist()}}}}}, outputs: {{y: {{values: {y.tolist()}}}}}}}}}
    noise: {{y: {{sigma: 0.01}}}}
    model: {{kind: equations, outputs: {{y: {output}}}}}
    """


@pytest.mark.parametrize(
    "conditioning",
    ["remove=mean", "remove=trend", "band=[2 Hz, 8 Hz]", "band=[null, 5]", "every=3", "outputs.y.transform=sqrt"],
)
def test_a_perfect_model_stays_perfect_under_conditioning_and_gaps(load, conditioning):
    x = 3 + T + np.random.default_rng(0).uniform(size=len(T))
    y = np.where(np.arange(len(T)) % 50 == 7, np.nan, x)
    study = load(passing(x, y), f"data.r.{conditioning}", "data.r.window=[0.5, 3.5]")
    assert predicted(study) == pytest.approx(study.classes[0].problem.channels[0].measured, abs=1e-12)


def test_the_band_filter_has_no_phase_and_removes_what_is_outside(load):
    kept = np.sin(2 * np.pi * 5 * T)
    y = kept + np.sin(2 * np.pi * 30 * T) + 2
    measured = load(passing(y, y), "data.r.band=[12.566 rad/s, 12 Hz]").classes[0].problem.channels[0].measured
    assert measured[150:250] == pytest.approx(kept[150:250], abs=0.01)


def test_the_derivative_of_an_input_and_of_a_measurement(load):
    study = load(passing(T**2, T**3 / 3), "data.r.inputs.x.derivative=1", "data.r.outputs.y.derivative=2")
    assert predicted(study) == pytest.approx(2 * T, abs=1e-9)
    assert study.classes[0].problem.channels[0].measured[2:-2] == pytest.approx(2 * T[2:-2])


@pytest.mark.parametrize("where", ["inputs.x", "outputs.y"])
def test_a_delay_fixed_or_inferred(load, solve, where):
    text = passing(np.sin(3 * T), np.sin(3 * (T - 0.034)))
    study = load(text, f"data.r.{where}.delay=34 ms", "data.r.window=[0.1, 3.9]")
    assert predicted(study) == pytest.approx(study.classes[0].problem.channels[0].measured, abs=2e-4)
    lag = "parameters.lag={uniform: {low: 0 ms, high: 90 ms}}"
    found = solve(text, f"data.r.{where}.delay=lag", "data.r.window=[0.1, 3.9]", lag, stage="falsify")
    assert found["classes"]["model"]["parameters"]["lag"]["best"] == pytest.approx(0.034, abs=1e-4)


def test_assumed_interpolation_that_matters_is_warned_of(solve):
    text = passing(100 * np.sin(100 * T), 1 - np.cos(100 * T), "q")
    overrides = ["model.states={q: 0}", "model.rates={q: x}"]
    assert [w["code"] for w in solve(text, *overrides, stage="falsify")["warnings"]] == ["interpolation_matters"]
    assert solve(text, *overrides, "data.r.interpolation=cubic", stage="falsify")["warnings"] == []


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (b"x|y\n1|1,5\n2|2,5\n", ["separator='|'", "decimal=','"]),
        ("変位;y\n1;1.5\n2;2.5\n".encode("shift_jis"), ["encoding=shift_jis"]),
    ],
)
def test_a_record_says_how_its_file_is_written(load, faults, tmp_path, content, keys):
    (tmp_path / "y.csv").write_bytes(content)
    settings = ["data.r={file: y.csv, outputs: {y: {column: y}}}", *(f"data.r.{key}" for key in keys)]
    assert load(SIMPLE, *settings).classes[0].problem.channels[0].measured.tolist() == [1.5, 2.5]
    assert faults(SIMPLE, *settings, "data.r.encoding=latin99")[0].key == "data.r.encoding"


@pytest.mark.parametrize(
    ("setting", "clue"),
    [
        ("data.r.files=~no-such-user/*.csv", "No file matches"),
        ("model={kind: python, function: 'm.py:f', folder: ~no-such-user}", "There is no folder"),
    ],
)
def test_a_home_folder_that_does_not_exist(faults, setting, clue):
    assert clue in faults(SIMPLE, setting)[0].message


@pytest.mark.parametrize("name", ["level_dB", "Magnitude dB", "level (dB)"])
def test_decibels_are_known_by_the_end_of_a_heading(load, write, name):
    write(f"f,{name},phase (deg)\n1,20,0\n2,40,0\n3,60,0\n4,20,0\n", "frf.csv")
    text = """
    data: {r: {file: frf.csv, frf: {per: p, frequencies: f}, outputs: {x: {size: 2, phase: 3}}}}
    noise: {x: {sigma: 1}}
    model: {kind: modal, modes: [{frequency: 2, damping: 5%}], outputs: {x: displacement}}
    """
    assert load(text).classes[0].problem.channels[0].values == pytest.approx([10, 100, 1000, 10])


def test_an_influence_vector_is_not_taken_for_a_list_of_dofs(load, faults, write):
    write("2 -1\n-1 1\n", "K.txt")
    write("1 0\n0 1\n", "M.txt")
    text = """
    data: {r: {dt: 0.1, inputs: {ag: {values: [0, 1], unit: m/s^2}}, outputs: {u: {values: [0, 1]}}}}
    noise: {u: {sigma: 1}}
    model: {kind: matrices, mass: [{file: M.txt}], stiffness: [{file: K.txt}], modal_damping: 0,
        ground_acceleration: ag, influence: [1, 1], outputs: {u: displacement(2)}}
    """
    assert "DOF 1 is listed twice" in faults(text)[0].message
    for influence in ("[1, 2]", "{values: [1, 1]}"):
        model = load(text, f"model.influence={influence}").classes[0].model
        assert model.pencil.influences[0].tolist() == [1, 1]
