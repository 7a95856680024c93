import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import hvf

STUDY = Path(__file__).parents[2] / "studies" / "opensees"
TRUTH = {"k_post": 4.2e6, "yield_force": 700e3}
"""As in make_data.py."""

pytestmark = pytest.mark.skipif(
    not find_spec("openseespy") and not os.environ.get("HVF_REQUIRE_OPENSEES"), reason="OpenSeesPy is not installed"
)


def built_in(law):
    storey = {"law": "linear", "k": 40e6, "c": 300e3}
    isolator = {"law": law, "k_pre": "k_pre", "k_post": "k_post", "yield_force": "yield_force", "c": "c"}
    nodes = ["ground", "base", "floor1", "floor2", "floor3"]
    return {
        "kind": "structure",
        "masses": {"base": 500e3, "floor1": 300e3, "floor2": 300e3, "floor3": 300e3},
        "ground_acceleration": "ag",
        "elements": {f"e{k}": {"from": nodes[k], "to": nodes[k + 1]} | (storey if k else isolator) for k in range(4)},
        "outputs": {"drift": "displacement(base)"},
    }


@pytest.mark.parametrize("law", ["bouc_wen", "bilinear"])
def test_it_agrees_with_the_built_in_law_within_one_percent(law):
    study = hvf.load(STUDY / "study.yaml", {"classes.own": {"model": built_in(law)}})
    problems = {each.name: each.problem for each in study.classes}
    z = np.array([[0, 0], [2, -2], [-2, 2.0]])
    theirs, ours = (problems[n].simulate(problems[n].values(z), len(z), 4).predicted[0] for n in (law, "own"))
    errors = np.linalg.norm(theirs - ours, axis=1) / np.linalg.norm(ours, axis=1)
    print(f"{law}: the RMS difference is at most {errors.max():.2%}")
    assert errors.max() < 0.01


@pytest.mark.slow
def test_the_study_finds_the_law_and_the_values_that_made_its_data(tmp_path):
    result = hvf.run(hvf.load(STUDY / "study.yaml", {"falsify.draws": 30, "select.budget": 250}), out=tmp_path)
    assert result.validated == ["bouc_wen"]
    for name, value in TRUTH.items():
        found = result.classes["bouc_wen"]["parameters"][name]
        assert abs(found["mean"] - value) < 4 * found["sd"] < 0.1 * value
