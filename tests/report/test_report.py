import hashlib
import json
import os
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from scipy.stats import norm

from hvf.prediction.response import thinned
from hvf.reporting import gather, page
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.figures import stages
from hvf.reporting.text import file_name
from hvf.results.verdict import sentences
from tests.report.studies import CONJUGATE, ODD_NAMES, Page, call, oscillator, saved

TOP = file_name("../x")


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of what is stored and said, where drawing would only take time."""
    monkeypatch.setattr(page.figures, "rendered", lambda draw, formats: {"svg": b"<svg></svg>"})


def test_it_opens_with_the_verdict_and_ends_with_what_repeats_the_run(frame):
    report = Page(frame / "study.out" / "report.html")
    verdict = sentences(Artifacts.at(frame / "study.out").result)
    assert report.source.index("<h1") < report.source.index("<figure") and all(line in report.text for line in verdict)
    end = report.text[report.text.rindex("To repeat this run") :]
    assert hashlib.sha256((frame / "fit.csv").read_bytes()).hexdigest() in end
    assert "Seed 7" in end and f"numpy {np.__version__}" in end
    assert " ".join((frame / "study.out" / "study.resolved.yaml").read_text().split()) in end
    assert all(link.startswith(("#", "data:image/png")) for link in report.links) and "script" not in report.tags


def test_every_figure_is_there_with_its_units(frame):
    figures = Page(frame / "study.out" / "report.html").figures
    expected = {
        "path": "1 validated",
        "likelihoods": "bound",
        "evidence": "+  Log Ockham factor",
        f"sketch.{TOP}": "ground",
        f"posterior.{TOP}": "k (N/m)",
        f"pairs.{TOP}": "c (N*s/m)",
        f"fit.{TOP}.first.x": "x (mm)",
        f"holdout.{TOP}.{file_name('<i>')}.x": "Autocorrelation",
        "fallen": "Time (s)",
        "hysteresis": "Degradation factor",
        "predict.next.x": "Peak of |x| (mm)",
    }
    assert list(figures) == list(expected) and all(text in figures[name] for name, text in expected.items())


def test_names_stay_text(frame):
    report = Page(frame / "study.out" / "report.html")
    assert not {"b", "i"} & report.tags
    assert set(ODD_NAMES) <= set(report.pieces) and set(ODD_NAMES) <= set(report.figures["likelihoods"])
    names = [file_name(name) for name in (*ODD_NAMES, "x", "X", "..", "", "nul", "a/b", "a b")]
    assert len({name.lower() for name in names}) == len(names) and not set("".join(names)) & set("./\\ <>$")


def test_the_stored_traces_and_loops_are_the_best_models(frame):
    stored = Artifacts.at(frame / "study.out")
    best = {name: p.best for name, p in stored.result.classes["../x"].parameters.items()}
    exact = {}
    for trace, file in zip(stored.exhibits().traces, ("fit.csv", "holdout.csv"), strict=True):
        time, force, measured = np.loadtxt(frame / file, delimiter=",", skiprows=1).T
        exact[file] = oscillator(time, force, best["k"], best["c"])
        assert trace.whole.best == pytest.approx(exact[file], abs=1e-5)
        assert trace.errors == pytest.approx((measured - 1e3 * exact[file]) / 0.5, abs=0.02)
    loop = stored.exhibits().loops[0]
    assert loop.stretch == pytest.approx(exact["fit.csv"], abs=1e-5)
    assert (loop.factors["eta"] - 1) / 3 == pytest.approx((loop.factors["nu"] - 1) / 2) and loop.factors["nu"][-1] > 1


def test_the_bands_of_the_conjugate_case(tmp_path, undrawn):
    call("run", saved(tmp_path, CONJUGATE))
    found = Artifacts.at(tmp_path / "study.out").exhibits().traces[0].whole
    assert found.band[:, 0] == pytest.approx(norm(0.5, 0.5**0.5).interval(0.9), abs=0.12)
    assert found.noise_band[:, 0] == pytest.approx(norm(0.5, 1.5**0.5).interval(0.9), abs=0.12)


@pytest.mark.slow
def test_it_is_remade_the_same_from_artifacts_alone_and_figures_are_saved(frame, tmp_path):
    folder = shutil.move(frame / "study.out", tmp_path / "kept")
    shutil.rmtree(frame)
    shutil.rmtree(folder / "cache")
    before = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    outcome = call("report", folder, "--figures", "pdf", "--figures", "png", "--json")
    assert (folder / "report.html").read_bytes() == before and not outcome.json["warnings"]
    files = sorted((folder / "figures").iterdir())
    assert sorted(outcome.json["figures"]) == list(map(str, files)) and len(files) == 22
    assert all(file.read_bytes().startswith({".pdf": b"%PDF", ".png": b"\x89PNG"}[file.suffix]) for file in files)


def test_a_cached_run_draws_nothing(frame, monkeypatch):
    monkeypatch.setattr(page, "render", None)
    before = (frame / "study.out" / "report.html").read_bytes()
    outcome = call("run", frame / "study.yaml")
    assert "Warning" not in outcome.stderr and (frame / "study.out" / "report.html").read_bytes() == before


def test_a_fault_in_drawing_changes_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "path", lambda stored: 1 / 0)
    outcome = call("run", study := saved(tmp_path, CONJUGATE), "--json")
    report = Page(tmp_path / "study.out" / "report.html")
    assert outcome.exit_code == 0 and "Missing from this report" in report.text and "likelihoods" in report.figures
    monkeypatch.setattr(page, "render", None)
    again = call("run", study, "--json")
    assert (again.exit_code, again.json) == (0, outcome.json) and "could not be made" in again.stderr


def test_a_fault_in_describing_a_model_costs_no_other_exhibit(tmp_path, monkeypatch, undrawn):
    monkeypatch.setattr(gather, "definition", lambda study, name: 1 / 0)
    call("run", saved(tmp_path, CONJUGATE))
    report = Page(tmp_path / "study.out" / "report.html")
    assert "keys of model are not shown" in report.text and "fit.model.test.y" in report.figures


def test_a_users_own_report_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    outcome = call("run", saved(tmp_path, CONJUGATE), "--out", tmp_path)
    assert outcome.exit_code == 0 and "hvf did not write this" in outcome.stderr
    assert call("report", tmp_path).exit_code == 2 and (tmp_path / "report.html").read_text() == "mine"


def test_a_run_with_no_report_gets_one_later(tmp_path, undrawn):
    study, report = saved(tmp_path, CONJUGATE), tmp_path / "study.out" / "report.html"
    call("falsify", study)
    call("report", study)
    assert "This is not a verdict" in Page(report).text
    report.unlink()
    call("run", study, "--no-report")
    assert not report.exists()
    assert call("report", study).exit_code == 0
    assert "Validated: model." in Page(report).text and "fit.model.test.y" in Page(report).figures


def test_an_old_verdict_never_passes_for_that_of_a_changed_study(frame, undrawn):
    with (frame / "fit.csv").open("a") as file:
        file.write("6.02,0,0\n")
    outcome = call("report", frame / "study.yaml")
    assert outcome.exit_code == 2 and "differ from what was run" in outcome.stderr
    (frame / "study.out" / "report.npz").unlink()
    assert "its files have changed" in call("report", frame / "study.out").stderr


@pytest.mark.parametrize("name", ["postcheck.json", "select.npz", "run.json"])
def test_a_damaged_or_missing_result_is_a_clear_error(frame, name, undrawn):
    (frame / "study.out" / name).write_text("{")
    outcome = call("report", frame / "study.out", "--json")
    assert outcome.exit_code == 2 and outcome.json["errors"][0]["file"].endswith(name)
    assert call("report", frame).exit_code == call("report", frame / "absent").exit_code == 2


def test_with_many_classes_of_which_none_stands_each_is_listed(tmp_path):
    options = {str(k): {"parameters": {"a": 9 + k}} for k in range(45)}
    study = CONJUGATE | {"parameters": {}, "choices": {"level": options}}
    assert call("run", saved(tmp_path, study)).exit_code == 3
    report = Page(tmp_path / "study.out" / "report.html")
    assert "No class is validated" in report.text and "misses the data by 52 times the noise" in report.text
    assert "Class, by its rank in the table" in report.figures["likelihoods"] and "Missing" not in report.text


def test_thinning_keeps_every_crest():
    signal = np.random.default_rng(0).standard_normal(100_003)
    signal[::1000] = 9.0 * (-1) ** np.arange(101)
    kept = thinned([signal], 1000)
    assert len(kept) <= 1002 and set(range(0, 100_003, 1000)) <= set(kept)


def test_in_a_browser(frame, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser and not os.environ.get("HVF_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH")
    assert browser, "HVF_REQUIRE_BROWSER is set, but no Chromium is on PATH"
    # The page allows no script, so a copy that does measures how the browser laid it out.
    probe = """<script>addEventListener("load", () => document.body.dataset.found = encodeURIComponent(JSON.stringify({
        headline: document.querySelector("h1").innerText,
        cells: [...document.querySelectorAll("td.class")].map(cell => cell.innerText),
        sizes: [...document.querySelectorAll("figure svg")].map(svg => svg.getBoundingClientRect().height),
        overflow: document.documentElement.scrollWidth - innerWidth,
        requests: performance.getEntriesByType("resource").length})))</script>"""
    source = (frame / "study.out" / "report.html").read_text("utf-8")
    (copy := tmp_path / "probe.html").write_text(source.replace("Content-Security-Policy", "") + probe, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, copy.as_uri()], capture_output=True, encoding="utf-8", timeout=180).stdout
    found = json.loads(unquote(dom.split('data-found="')[1].split('"')[0]))
    assert found["headline"].startswith("Validated: ../x") and set(ODD_NAMES) <= set(found["cells"])
    assert len(found["sizes"]) == 11 and min(found["sizes"]) > 80
    assert found["overflow"] <= 0 and found["requests"] == 0
