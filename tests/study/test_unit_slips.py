import pytest

STUDY = """
data: {test: {file: beam.csv, inputs: {P: {column: 1}}, outputs: {d: {column: 2}}}}
noise: {d: {sigma: 1 mm}}
model: {kind: equations, outputs: {d: P / 1e6}}
"""
ROWS = "".join(f"{k},{k}\n" for k in range(1, 31))


@pytest.fixture
def heading(write):
    return lambda text, rows=ROWS: write(f"{text}\n{rows}", "beam.csv")


@pytest.mark.parametrize("text", ["P (kN),d (mm)", "P (KN),D (MM)", "P [kN],d [millimetres]"])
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
        ("P (kN),d (mm)", "classes.pined=null", "no 'pined' to remove"),
    ],
)
def test_refusals(faults, heading, text, setting, clue):
    heading(text)
    assert clue in faults(STUDY, setting)[0].message


@pytest.mark.parametrize("text", ["P,d (mm)", "P (N),d"])
def test_a_unit_that_is_assumed_is_warned_of(load, heading, text):
    heading(text)
    assert [warning["code"] for warning in load(STUDY).warnings] == ["unit_assumed"]


def test_a_loggers_code_for_no_value(solve, faults, heading):
    heading("P (kN),d (mm)", ROWS.replace("\n7,7\n", "\n7,-9999\n"))
    assert "Sample 7 of 'd'" in solve(STUDY)["warnings"][0]["message"]
    heading("P (kN),d (m)", ROWS.replace("\n7,7\n", "\n7,9.9e37\n"))
    assert faults(STUDY)[0].line == 8
