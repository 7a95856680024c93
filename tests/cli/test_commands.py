import json
import os
import re

import numpy as np
import pytest
from scipy import stats

STUDY = """
data: {r: {file: line.csv, inputs: {x: {column: x}}, outputs: {y: {column: y}}}}
noise: {y: {sigma: 0.2}}
parameters: {a: {normal: {mean: 0, sd: 1}}}
model: {kind: equations}
classes:
  line: {model: {outputs: {y: a * x}}}
  flat: {model: {outputs: {y: a}}}
"""


@pytest.fixture
def study(write):
    write("x,y\n1,0.9\n2,2.2\n3,2.9\n", "line.csv")
    return write(STUDY)


def simulated(outcome):
    return [int(count.replace(",", "")) for count in re.findall(r"([\d,]+) new simulation", outcome.stderr)]


def test_exit_codes(command, study):
    assert command("postcheck", study).exit_code == 0
    none = command("postcheck", study, "--set", "noise.y.sigma=0.01")
    assert (none.exit_code, none.stdout[:21]) == (3, "No class is validated")
    assert command("postcheck", study, "--set", "classes.flat.model.outputs.y=sqrt(-1 - a^2)").exit_code == 1
    bad = command("postcheck", study, "--set", "noise.y.sigma=x y", "--json")
    assert (bad.exit_code, bad.json["errors"][0]["key"]) == (2, "noise.y.sigma")
    assert command("postcheck", study, "--jobs", "0", "--json").json["errors"]


def test_artifacts(command, study):
    result, folder = command("postcheck", study, "--json").json, study.with_suffix(".out")
    assert result == json.loads((folder / "postcheck.json").read_text())
    assert json.loads((folder / "falsify.json").read_text())["classes"]["line"]["status"] == "unfalsified"
    with np.load(folder / "select.npz") as arrays:
        assert arrays["line/weight"] @ arrays["line/parameters"] == pytest.approx(14 / 14.04, abs=0.005)


def test_the_cache_redoes_only_what_changed(command, study, write):
    first = command("postcheck", study, "--json")
    write(STUDY + "# a comment")
    again = command("postcheck", study, "--json")
    assert (simulated(again), again.json) == ([0, 0, 0], first.json)
    assert simulated(command("postcheck", study, "--set", "falsify.phi=0.9"))[:2] == [0, 0]
    assert "3 classes, 2 reused" in command("falsify", study, "--set", "classes.new.model.outputs.y=a * x^2").stderr
    assert simulated(command("postcheck", study, "--force"))[0] == simulated(first)[0]


def test_one_changed_byte_is_noticed_whatever_the_date(command, study):
    before, data = command("falsify", study, "--json").json, study.with_name("line.csv")
    stamp = data.stat()
    data.write_text(data.read_text().replace("2.2", "2.3"))
    os.utime(data, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert command("falsify", study, "--json").json["classes"]["line"]["misfit"] > before["classes"]["line"]["misfit"]


def test_a_damaged_cache_is_redone(command, study):
    first = command("postcheck", study, "--json").json
    for path in (study.with_suffix(".out") / "cache").rglob("*.*"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    assert command("postcheck", study, "--json").json == first


def test_a_changed_study_leaves_no_stale_verdict_and_spares_other_files(command, study, write):
    command("postcheck", study)
    notes = write("mine", "study.out/notes.txt")
    write(STUDY.replace("0.2", "0.3"))
    command("falsify", study)
    assert (notes.read_text(), notes.with_name("postcheck.json").exists()) == ("mine", False)
    write("mine", "select.json")
    assert command("select", study, "--out", study.parent).exit_code == 2


def test_a_sweep_overwrites_nothing(command, study):
    for setting in ("seed=1", "seed=2", "data.r.file=./line.csv"):
        command("falsify", study, "--set", setting)
    assert len(list(study.with_suffix(".out").glob("*/falsify.json"))) == 3


def test_names_stay_text_in_the_terminal(command, study, write):
    write(STUDY.replace("  line:", '  "[red]:smile:\\e[2J../x":'))
    for name in ("check", "postcheck"):
        shown = command(name, study).stdout
        assert "[red]:smile:\\x1b[2J../x" in shown and "\x1b" not in shown
        assert max(map(len, shown.splitlines()[3:])) <= 80


def test_a_table_of_draws_run_elsewhere(command, study, write):
    write(
        STUDY.replace("0.2", "0.5").split("model:")[0] + "model: {kind: table, file: runs.csv}\nfalsify: {draws: 4000}"
    )
    runs = study.with_name("runs.csv")
    assert command("draws", study, "--out", runs).exit_code == 0
    assert runs.read_text().splitlines()[1] == "a,y_1,y_2,y_3"
    a = np.loadtxt(runs, delimiter=",", skiprows=2, usecols=0)
    np.savetxt(runs, np.outer(a, [1, 1, 2, 3]), "%.8g", ",", header="a,y_1,y_2,y_3", comments="")
    found = command("postcheck", study, "--json").json["classes"]["model"]
    exact = stats.multivariate_normal(cov=np.outer([1, 2, 3], [1, 2, 3]) + np.eye(3) / 4).logpdf([0.9, 2.2, 2.9])
    assert (found["status"], found["log_evidence"]) == ("validated", pytest.approx(exact, abs=0.15))
    assert "do not follow its prior" in command("check", study, "--set", "parameters.a.normal.mean=1").stderr
