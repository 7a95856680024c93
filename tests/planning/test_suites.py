"""Suites of motions on a linear oscillator, whose peaks SciPy gives exactly."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import signal, stats

import hvf

T = np.arange(201) * 0.02
MOTIONS = stats.norm.rvs(size=(4, len(T)), random_state=0) * np.arange(1, 5)[:, None]
OMEGA = 2 * np.pi / 0.5


def response(ground, parts=1):
    time = np.linspace(0, T[-1], 200 * parts + 1)
    return signal.lsim(([-1], [1, 0.1 * OMEGA, OMEGA**2]), np.interp(time, T, ground), time)[1]


PEAKS = np.array([np.abs(response(each, 10)).max() for each in MOTIONS])


@pytest.fixture
def study(write, tmp_path):
    for k, motion in enumerate(MOTIONS):
        np.savetxt(tmp_path / f"quake{k + 1}.csv", motion, header="ag (m/s^2)", comments="")
    measured = response(MOTIONS[1]) + 1e-5 * stats.norm.rvs(size=len(T), random_state=1)
    common = {"dt": 0.02, "inputs": {"ag": {"column": "ag", "interpolation": "linear"}}}
    text = {
        "data": {
            "test": common | {"file": "quake2.csv", "outputs": {"x": {"values": list(measured), "unit": "m"}}},
            "quakes": common | {"use": "predict", "files": "quake*.csv", "suite": {"scales": [0.5, 1, 2]}},
        },
        "noise": {"x": {"sigma": 1e-5}},
        "parameters": {"k": {"normal": {"mean": 158, "sd": 2}}},
        "model": {
            "kind": "structure",
            "storeys": {"count": 1, "mass": 1, "k": "k", "c": 0.1 * OMEGA},
            "ground_acceleration": "ag",
            "outputs": {"x": "displacement(floor1)"},
        },
    }
    return write(json.dumps(text))


@pytest.mark.parametrize(
    ("suite", "peaks"),
    [
        ({"scales": [0.5, 2]}, np.outer(PEAKS, [0.5, 2])),
        ({"peaks": ["0.5 g"]}, (PEAKS * 0.5 * 9.80665 / np.abs(MOTIONS).max(axis=1))[:, None]),
        ({"spectral": ["2 m/s^2"], "period": "0.5 s"}, np.full((4, 1), 2 / OMEGA**2)),
    ],
)
def test_each_motion_is_scaled_to_each_level(study, suite, peaks):
    found = hvf.predict(hvf.load(study, {"data.quakes.suite": suite}), draws=20, jobs=1).document
    by_motion = found["suites"]["quakes"]["outputs"]["x"]["by_motion"]
    assert list(by_motion) == [f"quakes_{k}" for k in range(1, 5)] and not found["records"]
    assert np.array(list(by_motion.values())) == pytest.approx(peaks, rel=3e-3)


def test_fragility_in_the_terminal_a_table_and_the_report(study, command):
    limit = 1.2 * PEAKS[1]
    shown = command("predict", study, "--limit", f"x={limit} m", "--jobs", 1).stdout
    assert "Half the motions give |x| >" in shown and "if the model holds beyond the tests" in shown
    rows = list(csv.DictReader(io.StringIO(command("export", study, "--table", "fragility").stdout)))
    exact = (np.outer(PEAKS, [0.5, 1, 2]) > limit).mean(axis=0)
    assert [float(row["probability"]) for row in rows] == pytest.approx(exact)
    page = hvf.report(study).read_text()
    assert "most in the tests" in page and "This is not to scale" in page and "not shown" not in page


def test_the_band_of_so_few_motions_is_clopper_and_pearsons_even_where_none_or_all_pass(study):
    limit, scales = 1.2 * PEAKS[1], [0.1, 1, 10]
    loaded = hvf.load(study, {"data.quakes.suite": {"scales": scales}})
    found = hvf.predict(loaded, limits=f"x={limit} m", draws=20, jobs=1).document
    (curve,) = found["suites"]["quakes"]["outputs"]["x"]["limits"]
    counts = (np.outer(PEAKS, scales) > limit).sum(axis=0)
    exact = [stats.binomtest(int(count), len(PEAKS)).proportion_ci(0.9) for count in counts]
    assert (counts[0], counts[-1]) == (0, len(PEAKS))
    assert np.transpose([curve["q05"], curve["q95"]]) == pytest.approx(np.array(exact), abs=0.03)


def test_a_limits_unit_is_checked_where_modes_are_predicted_too(study):
    loaded = hvf.load(study, {"data.natural": {"use": "predict", "modes": {"count": 1}}})
    with pytest.raises(hvf.InputError, match="its limit is a force"):
        hvf.predict(loaded, limits="x=3 kN", draws=20, jobs=1)


def test_the_tested_range_is_that_of_the_fitted_record(study):
    found = hvf.predict(study, records="quakes", draws=20, jobs=1)
    assert found.document["suites"]["quakes"]["outputs"]["x"]["tested_peak"] == pytest.approx(PEAKS[1], rel=0.02)
    assert "<caption>Suites</caption>" in found._repr_html_()
    assert "<caption>Classes</caption>" in hvf.run(study)._repr_html_()


def test_a_pull_one_way_tests_no_limit_the_other_way(study):
    pull = {"dt": 0.02, "inputs": {"ag": {"values": list(-T), "unit": "m/s^2", "interpolation": "linear"}}}
    measured = response(-T) + 1e-5 * stats.norm.rvs(size=len(T), random_state=1)
    loaded = hvf.load(study, {"data.test": pull | {"outputs": {"x": {"values": list(measured), "unit": "m"}}}})
    half = measured.max() / 2
    found = hvf.predict(loaded, limits=[f"x>{half}", f"x<{-half}", f"x={half}"], draws=20, jobs=1)
    curves = found.document["suites"]["quakes"]["outputs"]["x"]["limits"]
    assert {each["side"]: each["tested"] for each in curves} == {"above": True, "below": False, "size": True}
    assert str(found).count("if the model holds beyond the tests") == 1


@pytest.mark.parametrize(
    ("suite", "words"),
    [
        ({}, "Give one of"),
        ({"scales": [1], "peaks": ["1 g"]}, "Give one of"),
        ({"peaks": [0.3]}, "give this one too"),
        ({"peaks": ["3 mm"]}, "acceleration"),
        ({"spectral": ["1 g"]}, "'period' is missing"),
        ({"spectral": ["1 g"], "period": 1e-9}, "too short"),
        ({"scales": [0, 1]}, "above 0"),
    ],
)
def test_what_is_refused(study, suite, words):
    with pytest.raises(hvf.InputError, match=words):
        hvf.load(study, {"data.quakes.suite": suite})


def test_with_no_validated_class_there_is_no_answer(study):
    with pytest.raises(hvf.NoAnswer, match="No class"):
        hvf.predict(hvf.load(study, {"parameters.k": 50}), jobs=1)


def test_a_curve_is_not_read_between_levels_that_are_far_apart(study):
    loaded = hvf.load(study, {"data.quakes.suite": {"scales": [0.01, 100]}})
    assert "where Scale is between 0.01 and 100" in repr(hvf.predict(loaded, limits=f"x={PEAKS[0]}", draws=20, jobs=1))
