"""The search, against evidences in closed form."""

import json

import numpy as np
import pytest

import hvf.stages.run
from hvf.results import verdict
from hvf.results.document import from_document
from tests.spaces.linear import Linear

TRUTH = np.array([1.0, 0, 0.2, 0, 0, 0, 0, -0.8])
QUICK = "falsify.draws=100", "select.budget=1000"


def inclusion(result):
    return list(result["inclusion"].values())


def test_a_search_agrees_with_every_evidence_in_closed_form(solve):
    law = Linear.drawn(TRUTH)
    result = solve(law.study(), "parameters.total=c1 + c8")
    classes, probabilities = law.posterior()
    best = classes[probabilities.argmax()]
    leader = result["classes"]["+".join(f"c{k + 1}" for k in np.flatnonzero(best))]
    assert inclusion(result) == pytest.approx(law.inclusion(), abs=0.01)
    assert leader["log_evidence"] == pytest.approx(law.log_evidence(best), abs=0.04)
    assert (leader["status"], leader["probability"]) == ("validated", pytest.approx(probabilities.max(), abs=0.01))
    assert leader["derived"]["total"]["mean"] == pytest.approx(law.means(best)[[0, 7]].sum(), abs=0.01)
    sizes = probabilities @ np.array([law.means(chosen) for chosen in classes]) / law.inclusion()
    assert [size["mean"] for size in result["if_present"].values()] == pytest.approx(sizes, abs=0.02)
    assert sum(result["search"]["weights"].values()) == pytest.approx(0.95, abs=0.02)


@pytest.mark.slow
def test_weak_data_leave_the_probability_in_classes_that_are_never_visited(solve):
    law = Linear.drawn(np.zeros(13), sigma=15.0)
    result = solve(law.study(), *QUICK, "select.visits=700")
    assert result["search"]["visited"] <= 700
    assert result["search"]["unvisited_probability"] > 0.3
    assert inclusion(result) == pytest.approx(law.inclusion(), abs=0.06)


def test_terms_that_the_data_cannot_tell_apart_are_grouped_in_the_headline(solve):
    law = Linear.drawn(np.array([1.0, 0, 0.8]))
    law.inputs[:, 1] = law.inputs[:, 2]
    result = solve(law.study(more=", chance: 0.1"), *QUICK)
    assert result["search"] is None
    assert inclusion(result) == pytest.approx(law.inclusion(0.1), abs=0.03)
    assert verdict.headline(from_document(result)).startswith("Validated. Present: c1 (>0.999); c2 or c3 (>0.999).")
    tally = verdict.sentences(from_document(result))[-1]
    assert "that pass. Those are not separate answers: go by the probability of each optional parameter." in tally


def test_choices_are_searched_too(solve):
    law = Linear.drawn(TRUTH[:4])
    free = {"normal": {"mean": 0, "sd": 1}}
    axes = {f"term{k}": {"without": {}, "with": {"parameters": {f"c{k}": free}}} for k in range(1, 5)}
    fixed = {f"c{k}": 0 for k in range(1, 5)}
    text = f"{law.data()}parameters: {json.dumps(fixed)}\nchoices: {json.dumps(axes)}\n"
    result = solve(f"{text}model: {{kind: equations, outputs: {{y: {law.formula}}}}}", *QUICK, "select.search=true")
    assert [options["with"] for options in result["choices"].values()] == pytest.approx(law.inclusion(0.5), abs=0.03)


def test_when_no_class_fits_it_says_so_after_few_visits(solve):
    result = solve(Linear.drawn(np.ones(12), rows=60).study(sigma=0.03), *QUICK)
    assert (result["validated"], result["inclusion"]) == ([], None)
    assert result["search"]["visited"] < 200


def test_a_class_is_found_between_an_emptiest_and_a_fullest_that_are_both_falsified(solve):
    law = Linear.drawn(np.array([0, 3.0, 0, 0, 0, 2.5, 0]))
    text = law.study().replace("normal: {mean: 0, sd: 1}", "uniform: {low: 2, high: 4}")
    assert solve(text, *QUICK)["validated"] == ["c2+c6"]


def test_a_neighbour_that_cannot_be_simulated_withholds_the_verdict(solve):
    text = Linear.drawn(TRUTH).study().replace("c2*x2", "sqrt(-abs(c2))*x2")
    result = solve(text, *QUICK)
    assert (result["complete"], result["validated"]) == (False, None)
    assert all("c2" in name for name, entry in result["classes"].items() if entry["status"] == "failed")


def test_a_search_that_is_cut_short_gives_no_verdict(solve):
    result = solve(Linear.drawn(TRUTH).study(), *QUICK, "select.visits=20")
    assert result["search"]["visited"] <= 20
    assert "Raise `select.visits`" in verdict.headline(from_document(result))


def test_a_stopped_search_resumes_to_the_same_result_on_any_number_of_jobs(command, write, tmp_path):
    study = write(Linear.drawn(TRUTH[:3]).study() + "select: {search: true, budget: 500}\nfalsify: {draws: 100}")
    whole = command("postcheck", study, "--json", "--jobs", 1, "--out", tmp_path / "whole").json
    stopped = command("postcheck", study, "--json", "--jobs", 2, "--max-evaluations", 5000).json
    assert (whole["complete"], stopped["complete"]) == (True, False)
    assert command("postcheck", study, "--json", "--jobs", 2).json == whole


@pytest.mark.slow
def test_a_prediction_is_averaged_over_all_the_classes(command, write):
    law = Linear.drawn(TRUTH)
    new = {"use": "predict", "inputs": {f"x{k}": {"values": [float(k == 3)]} for k in range(1, 9)}}
    settings = [part for each in (*QUICK, f"data.new={json.dumps(new)}") for part in ("--set", each)]
    found = command("predict", write(law.study()), "--json", *settings).json
    classes, probabilities = law.posterior()
    size = probabilities @ np.array([abs(law.means(chosen)[2]) for chosen in classes])
    assert found["records"]["new"]["outputs"]["y"]["average"]["peak"]["mean"] == pytest.approx(size, abs=0.02)
    assert found["left_out"] < 0.06


def test_a_crowd_of_classes_gives_the_same_numbers_and_keeps_less(command, write, tmp_path, monkeypatch):
    study = write(Linear.drawn(TRUTH[:3], sigma=1.0).study() + "select: {budget: 500}")
    whole = command("postcheck", study, "--json", "--out", tmp_path / "whole").json
    monkeypatch.setattr(hvf.stages.run, "CROWD", 4)
    monkeypatch.setattr("hvf.stages.select.KEPT_WHOLE", 4)
    crowded = command("postcheck", study, "--json", "--out", tmp_path / "crowd").json
    assert (crowded["classes"], crowded["inclusion"]) == (whole["classes"], whole["inclusion"])
    sizes = [sum(path.stat().st_size for path in (tmp_path / name).rglob("*.*")) for name in ("crowd", "whole")]
    assert sizes[0] < sizes[1] / 2
    assert "8 classes, 8 reused" in command("falsify", study, "--out", tmp_path / "crowd").stderr


@pytest.mark.slow
def test_a_users_own_solver_is_searched(solve, write):
    law = Linear.drawn(TRUTH[:3])
    terms = " + ".join(f'parameters["c{k}"] * record.inputs["x{k}"].values' for k in (1, 2, 3))
    write(f"def simulate(parameters, record):\n    return {{'y': {terms}}}\n", "model.py")
    text = law.study().partition("model:")[0] + "model: {kind: python, function: 'model.py:simulate'}"
    assert inclusion(solve(text, *QUICK, "select.search=true")) == pytest.approx(law.inclusion(), abs=0.04)
