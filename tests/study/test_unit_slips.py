import pytest

from hvf.language.units import ACCELERATION, DAMPING, FORCE, LENGTH

STUDY = """
data: {test: {file: beam.csv, inputs: {P: {column: 1}}, outputs: {d: {column: 2}}}}
noise: {d: {sigma: 1 mm}}
model: {kind: equations, outputs: {d: P / 1e6}}
"""
ROWS = "".join(f"{k},{k}\n" for k in range(1, 31))


@pytest.fixture
def heading(write):
    return lambda text, rows=ROWS: write(f"{text}\n{rows}", "beam.csv")


@pytest.mark.parametrize("text", ["P (kN),d (mm)", "P (KN),D (MM)", "P [kN],d [millimetres]", "P_kN,d_mm"])
def test_a_heading_in_any_case_gives_the_same_signal(load, heading, text):
    heading(text)
    study = load(STUDY.replace(": ", ":\u00a0"))
    assert (study.classes[0].problem.channels[0].measured[0], study.warnings) == (0.001, ())


@pytest.mark.parametrize(
    ("text", "setting", "clue"),
    [
        ("P (kN),d (mm)", "data.next={use: predict, inputs: {P: {values: [150]}}}", "in record 'test' it is in kN"),
        ("P (kN),d (mm)", "data.test.outputs.d.scale=0.001", "convert it twice"),
        ("P (ton),d (mm)", "seed=0", "ambiguous"),
        ("P (kN),d (NM)", "seed=0", "may be"),
        ("P (ticks),d (mm)", "data.test.time=1", "`time_unit`"),
        ("P,d (mm)", "seed=0", "This has no unit"),
        ("P (N),d", "seed=0", "its sigma is in mm"),
        ("P (counts),d (m)", "noise.d.sigma=0.001 m", "'counts' is not known"),
        ("P,d (m)", "noise.d.sigma=0.1 cm", "is in cm"),
        ("P,d", "noise.d.sigma=2 deg", "its sigma is in deg"),
        ("floor_g,d (mm)", "seed=0", "may or may not be in g"),
        ("P (kN),d (mm)", "model.outputs.d=P / 48", "a whole number is pure"),
        ("P (kN),d (mm)", "classes.pined=null", "no 'pined' to remove"),
    ],
)
def test_refusals(faults, heading, text, setting, clue):
    heading(text)
    assert clue in faults(STUDY, setting)[0].message


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("P,d (mm)", ["data.test.inputs.P.unit=1"]),
        ("P,d (m)", ["noise.d.sigma=0.001"]),
        ("P,d", ["noise.d.sigma=1", "parameters={tau: 2 min, a: 30 deg, b: 5%}", "model.outputs.d=P * tau * a * b"]),
        ("P (kN),d (mm)", ["noise.d={sigma: s rms, floor: 0.1 mm}", "parameters.s={uniform: {low: 0.1, high: 1}}"]),
        ("P (kN),d (mm)", ["noise.d.sigma=0.05 * a", "parameters.a=3 mm"]),
        ("P (kN),d (mm)", ["noise.d.sigma=0.05", "data.test.outputs.d.transform=log"]),
    ],
)
def test_what_is_not_ambiguous(load, heading, text, settings):
    heading(text)
    assert load(STUDY, *settings).warnings == ()


@pytest.mark.parametrize(
    "settings",
    [
        ["noise.d.sigma=0.05"],
        ["noise.d={sigma: 5% rms, floor: 0.05}"],
        [f"noise.d.sigma={[0.05] * 30}"],
        ["noise.d.sigma={file: sigma.csv}"],
        ["noise.d.sigma=2 * s", "parameters.s={loguniform: {low: 0.01, high: 1}}"],
        ["noise.d={family: mixture, components: [{weight: 1, sigma: 0.05}]}"],
        ["data.test.rows=[1, 2]", "noise.d={covariance: [[1, 0], [0, 1]]}"],
    ],
)
def test_a_bare_sigma_for_a_signal_in_cm(faults, heading, write, settings):
    heading("P (kN),d (cm)")
    write("sigma\n" + "0.05\n" * 30, "sigma.csv")
    (fault,) = faults(STUDY, *settings)
    assert fault.key.startswith("noise.d") and "'d' is in cm" in fault.message


def test_a_file_of_sigmas_may_state_their_unit_itself(load, heading, write):
    heading("P (kN),d (cm)")
    write("sigma (cm)\n" + "0.05\n" * 30, "sigma.csv")
    noise = load(STUDY, "noise.d.sigma={file: sigma.csv}").classes[0].problem.channels[0].noise
    assert noise.scales == pytest.approx(0.0005)


def test_a_force_headed_lb(load, heading):
    heading("P (lb),d (mm)")
    record = load(STUDY, "data.test.inputs.P.unit=lbf").classes[0].problem.experiments[0].record
    assert record.inputs["P"].values[0] == pytest.approx(4.448222)  # NIST SP 811


@pytest.mark.parametrize(
    ("time", "seconds"), [("Time/min", 60), ("t_ms", 1e-3), ("t in ms", 1e-3), ("elapsed_min", 60)]
)
def test_a_time_in_another_unit(load, heading, time, seconds):
    heading(f"{time},d (mm)")
    study = load(STUDY, "data.test={file: beam.csv, time: 1, outputs: {d: {column: 2}}}", "model.outputs.d=t")
    assert study.classes[0].problem.channels[0].axis[0] == pytest.approx(seconds)
    assert study.units.of_time("test").factor == pytest.approx(seconds)


def test_whole_numbers_in_a_study_without_units(load):
    study = load("""
    data: {r: {dt: 1, inputs: {x: {values: [0, 1]}}, outputs: {f: {values: [0, 23]}}}}
    noise: {f: {sigma: 1}}
    model:
      kind: structure
      imposed: {top: x}
      elements: {e: {from: ground, to: top, law: equations, let: {size: abs(u)}, force: 20 * size + 3 * v}}
      outputs: {f: force(e) + 0 * displacement(top)}
    """)
    assert study.classes[0].problem.simulate({}, 1, 0).predicted[0][0, 1] == pytest.approx(23)


def test_derived_values_are_shown_in_the_studys_units(load, heading):
    heading("P (kN),d (mm)")
    derived = "twice: 2 * k, reach: Fy / k, w: 2 * pi * f, natural: sqrt(k / m) / (2 * pi), ratio: f / natural"
    parameters = f"parameters={{k: {{uniform: {{low: 1 MN/m, high: 2 MN/m}}}}, Fy: 9 kN, f: 2 Hz, m: 3 t, {derived}}}"
    units = load(STUDY, parameters, "data.test.dt=1", "model.outputs.d=P / twice + reach * ratio * sin(w * t)").units
    shown = [units.of_parameter("model", name) for name in ("twice", "reach", "w", "natural", "ratio")]
    assert [unit and unit.text for unit in shown] == ["MN/m", "mm", "rad/s", "Hz", None]
    assert [units.of(each).text for each in (FORCE * LENGTH, DAMPING, ACCELERATION)] == ["kN*mm", "kN*s/mm", "mm/s^2"]
    assert units.of(DAMPING).factor == pytest.approx(1e6)


def test_a_derived_value_takes_its_unit_from_the_key_that_names_it(load):
    study = load("""
    data: {r: {modes: {frequencies: [1]}}}
    noise: {frequencies: {sigma: 0.1}}
    parameters: {soft: 4 MN/m, ratio: {uniform: {low: 0.1, high: 0.2}}, stiff: soft / ratio}
    model: {kind: structure, storeys: {count: 1, mass: 500 t, k: stiff}}
    """)
    assert study.units.of_parameter("model", "stiff").text == "MN/m"


@pytest.mark.parametrize(
    ("prior", "clue"),
    [
        ("{normal: {mean: 30 deg, sd: 2}}", "Give this one its unit"),
        ("{uniform: {low: 100 microstrain, high: 500}}", "Give this one its unit"),
        ("{normal: {mean: 30 deg, sd: 10%}}", "not a share of the mean"),
        ("{normal: {mean: 30 deg, sd: 2 deg}, otherwise: 45}", "Give this its unit"),
    ],
)
def test_a_plain_number_beside_an_angle_or_a_strain(faults, heading, prior, clue):
    heading("P (kN),d (mm)")
    assert clue in faults(STUDY, f"parameters.a={prior}", "model.outputs.d=P * a / 1e6")[0].message


def test_a_plain_number_beside_a_percentage_is_a_ratio(load, heading):
    heading("P (kN),d (mm)")
    study = load(STUDY, "parameters.a={uniform: {low: 0.01, high: 5%}}", "model.outputs.d=P * a / 1e6")
    assert study.classes[0].problem.prior.parameters[0].distribution.support == (0.01, 0.05)


def test_the_unit_of_a_joint_covariance_is_that_of_its_roots(load, faults):
    text = """
    data: {r: {outputs: {a: {values: [1, 2], unit: mm}, b: {values: [3, 5], unit: mm}}}}
    noise: {a + b: {covariance: {values: [[4, 1], [1, 9]], unit: mm}}}
    model: {kind: equations, outputs: {a: 0, b: 0}}
    """
    assert load(text).classes[0].problem.channels[0].noise.covariance[0, 0] == pytest.approx(4e-6)
    assert "a length (m) is needed" in faults(text.replace("9]], unit: mm", "9]], unit: mm^2"))[0].message
