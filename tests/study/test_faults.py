"""Each slip gives one fault, at its line, with its cause and fix."""

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hvf.errors import InputError

STUDY = """\
data:
  quake:
    dt: 0.1 s
    inputs:
      ag: {values: [0, 1, 2, 1], unit: m/s^2}
    outputs:
      x: {values: [0, 1, 3, 2], unit: mm}
noise:
  x: {sigma: 20% rms}
parameters:
  stiffness: {lognormal: {mean: 8 MN/m, sd: 1 MN/m}}
model:
  kind: structure
  masses: {roof: 300 Mg}
  ground_acceleration: ag
  elements:
    frame: {from: ground, to: roof, law: linear, k: stiffness}
  outputs:
    x: displacement(roof)
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "clue"),
    [
        ("parameters:", "paramters:", 10, "Did you mean 'parameters'"),
        ("sigma:", "sigam:", 9, "Did you mean 'sigma'"),
        ("lognormal", "lognormle", 11, "Did you mean 'lognormal'"),
        ("k: stiffness", "k: stifness", 17, "Did you mean 'stiffness'"),
        ("to: roof", "to: rof", 17, "Did you mean 'roof'"),
        ("law: linear", "law: linaer", 17, "Did you mean 'linear'"),
        ("kind: structure", "kind: structur", 13, "Did you mean 'structure'"),
        ("displacement(roof)", "displacement(roofs)", 19, "Did you mean 'displacement(roof)'"),
        ("displacement(roof)", "acceleration(roof)", 19, "absolute_acceleration(roof)"),
        ("displacement(roof)", "velocity(roof)", 7, "a velocity"),
        ("300 Mg", "300 kN", 14, "a mass (kg) is needed"),
        ("300 Mg", "-300 Mg", 14, "above 0"),
        ("300 Mg", "300 ton", 14, "ambiguous"),
        ("300 Mg", "1,5 Mg", 14, "decimals with a point"),
        ("8 MN/m, sd: 1 MN/m", "8 MN, sd: 1 MN", 17, "a stiffness (N/m) is needed"),
        ("sd: 1 MN/m", "sd: 1", 11, "Give this one its unit"),
        ("sd: 1 MN/m", "sd: 10%", 11, "not a share of the mean"),
        ("sd: 1 MN/m", "sd: 0 MN/m", 11, "above 0"),
        (", sd: 1 MN/m", "", 11, "'sd' is missing"),
        ("{lognormal: {mean: 8 MN/m, sd: 1 MN/m}}", "2 * stiffness", 11, "defined by itself"),
        ("parameters:", "parameters:\n  spare: 1", 11, "No class uses 'spare'"),
        ("parameters:", "parameters:\n  stiffness: 1", 12, "given twice"),
        ("20% rms", "20%", 9, "20% of what"),
        ("20% rms", "2 kN", 9, "a length (m) is needed"),
        ("20% rms", "1 mm, correlation: 1", 9, "between -1 and 1"),
        ("20% rms", "1 mm, family: student_t", 9, "dof"),
        ("sigma: 20% rms", "family: mixture, components: [{weight: 1, sigma: 1 mm}], floor: 2 mm", 9, "no `floor`"),
        ("sigma: 20% rms", f"covariance: {{values: {np.eye(4).tolist()}, unit: mm^2}}", 9, "a length (m) is needed"),
        ("unit: mm}", "unit: mm, every: 200%}", 7, "a whole number"),
        ("[0, 1, 3, 2]", "[0,1, 3,2]", 7, "decimals with a point"),
        ("[0, 1, 3, 2]", "[1, 1, 1, 1]", 9, "does not vary"),
        ("[0, 1, 3, 2]", "[0, 1, 3, 2, 5]", 7, "inputs cover only 0 to 0.3 s"),
        ("[0, 1, 2, 1]", "[0, null, 2, 1]", 5, "gap"),
        (", unit: m/s^2", "", 5, "needs its unit"),
        ("unit: m/s^2", "unit: m/s", 5, "This is a velocity"),
        ("[0, 1, 2, 1], unit: m/s^2", "[0, 343, -200, 1], unit: g", 5, "343 g"),
        ("dt: 0.1 s", "time: [0, 0.2, 0.1, 0.3]", None, "runs backwards"),
        ("    dt: 0.1 s\n", "", 2, "only rows"),
        ("dt: 0.1 s", "dt: 0.1 Hz", 3, "a time (s) is needed"),
        ("  masses", "\tmasses", 14, "not tabs"),
        ("300 Mg}", "300 Mg", 14, "Close the bracket"),
        ("model:", "falsify: {phi: 95}\nmodel:", 12, "between 0 and 1"),
        ("model:", "select: {method: nestd}\nmodel:", 12, "Did you mean 'nested'"),
        ("model:", "classes: {a: {model: {elements: {fram: null}}}}\nmodel:", 12, "Did you mean 'frame'"),
        ("model:", "classes: {a: {}, b: {model: {outputs: {x: null}}}}\nmodel:", 7, "same observations"),
        (
            "model:",
            "choices: {a: {1: {noise: {x: {sigma: 1 mm}}}}, b: {1: {noise: {x: {sigma: 2 mm}}}}}\nmodel:",
            12,
            "Two axes",
        ),
        ("model:", "choices: {a: {x: {}, x-y: {}}, b: {y-z: {}, z: {}}}\nmodel:", 12, "called 'x-y-z'"),
    ],
)
def test_one_slip(faults, old, new, line, clue):
    found = faults(STUDY.replace(old, new))
    assert clue in found[0].message
    assert found[0].file.endswith("study.yaml")
    assert line is None or [fault.line for fault in found] == [line]


def test_all_faults_come_at_once(faults):
    text = STUDY.replace("sd: 1 MN/m", "sd: 1 kg").replace("300 Mg", "300 m").replace("to: roof", "to: top")
    text = text.replace("20% rms}", "20% rms, colour: red}") + "seed: -1\n"
    assert [fault.line for fault in faults(text)] == [9, 11, 14, 17, 20]


def test_a_fault_of_one_class_names_it(faults):
    (fault,) = faults(STUDY + "classes: {a: {}, b: {parameters: {stiffness: 3 kg}}}")
    assert "(In class b.)" in fault.message


def test_a_fault_in_a_data_file_has_that_files_line(faults, write):
    rows = [f"{k / 10},{np.sin(k)}" for k in range(40)]
    write("\n".join(["t,ag", *rows[:2], *rows[6:]]), "quake.csv")
    (fault,) = faults(STUDY, "data.quake.inputs.ag={file: quake.csv, time: t, column: ag, unit: g}")
    assert (fault.file[-9:], fault.line, "time jumps by 0.5 s" in fault.message) == ("quake.csv", 4, True)


@pytest.mark.parametrize(
    ("signal", "clue"),
    [
        ("dt: 0.1, unit: m/s^2", "is in g, not m/s^2"),
        ("dt: 0.2", "steps by 0.1"),
        ("time: t, time_unit: ms", "time is in s"),
    ],
)
def test_a_study_may_not_contradict_its_file(faults, write, signal, clue):
    write("t (s),ag (g)\n0,0\n0.1,1\n0.2,0\n0.3,0", "quake.csv")
    assert clue in faults(STUDY, f"data.quake.inputs.ag={{file: quake.csv, column: ag, {signal}}}")[0].message


@pytest.mark.parametrize("choice", ["column: ag", "variable: slow, column: 2"])
def test_dt_is_held_against_the_time_of_its_own_sheet_alone(load, faults, tmp_path, choice):
    book = openpyxl.Workbook()
    for title, name, step in (("fast", "other", 0.02), ("slow", "ag", 0.1)):
        sheet = book.create_sheet(title)
        sheet.append(["t (s)", f"{name} (g)"])
        for row, value in enumerate([0, 1, 0.5, 0]):
            sheet.append([row * step, value])
    book.save(tmp_path / "runs.xlsx")
    signal = f"data.quake.inputs.ag={{file: runs.xlsx, {choice}, dt: STEP}}"
    assert load(STUDY, signal.replace("STEP", "0.1")).classes
    assert "steps by 0.1," in faults(STUDY, signal.replace("STEP", "0.02"))[0].message


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(28))
AXES = "choices:\n" + "".join(f"  axis{k}: {{a: {{}}, b: {{}}}}\n" for k in range(40))


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        (BOMB, "aliases expanded"),
        ("a: " + "[" * 100_000, "nested"),
        ("a: &a [*a]", "Define it before"),
        (STUDY + AXES + "select: {search: false}", "5,000 classes"),
        (STUDY + "#" * 9_000_000, "8 MB"),
        ("a: !!python/object/apply:os.getcwd []", "no tags"),
        ("", "not a study"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(faults, text, clue):
    assert clue in faults(text)[0].message


LEAF_PATHS = [
    *("seed", "data", "data.quake", "data.quake.dt", "data.quake.rows", "data.quake.window", "data.quake.band"),
    *("data.quake.time", "data.quake.inputs.ag", "data.quake.outputs.x.values", "data.quake.outputs.x.delay"),
    *(
        "data.quake.outputs.x.every",
        "data.quake.outputs.x.transform",
        "data.quake.parameters",
        "data.quake.outputs.x.file",
    ),
    *("noise", "noise.x", "noise.x.sigma", "noise.x.covariance", "noise.x.floor", "parameters.stiffness"),
    *("parameters.stiffness.lognormal", "model", "model.masses", "model.elements.frame", "model.elements.frame.k"),
    *("model.rayleigh", "model.storeys", "model.loads", "model.imposed", "model.outputs.x", "classes", "classes.a"),
    *(
        "classes.a.model",
        "choices",
        "choices.a",
        "falsify",
        "falsify.phi",
        "postcheck.bound",
        "model.ground_acceleration",
    ),
]
JUNK = ["null", "0", "-1", "1e400", ".nan", "true", "''", "x", "1 m", "[]", "[1]", "[1, 2]", "[[1]]", "[a, null]", "{}"]
JUNK += ["{a: 1}", "{a: null}", "{a: []}", "{ratio: 0}", "{count: 1, mass: 1}", "{file: study.yaml}"]


@settings(derandomize=True, max_examples=600, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.builds("{}={}".format, st.sampled_from(LEAF_PATHS), st.sampled_from(JUNK)), min_size=1, max_size=2))
def test_junk_anywhere_is_a_fault_or_a_study(load, overrides):
    try:
        assert load(STUDY, *overrides).classes
    except InputError as error:
        assert all(fault.file and fault.message for fault in error.faults)


def test_clock_times_of_two_files_are_not_lined_up_by_guess(faults, write):
    for name, start in (("a.csv", 10), ("b.csv", 11)):
        write("when,value\n" + "".join(f"12:00:{start + k},{k}\n" for k in range(4)), name)
    signals = [
        f"data.quake.{side}={{file: {file}, time: when, column: value}}"
        for side, file in (("inputs.ag", "a.csv"), ("outputs.x", "b.csv"))
    ]
    assert "may not line up" in faults(STUDY, *signals)[0].message
