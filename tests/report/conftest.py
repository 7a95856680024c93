import shutil

import numpy as np
import pytest

from tests.report.studies import ODD_NAMES, call, oscillator, saved


@pytest.fixture(scope="session")
def _frame(tmp_path_factory, _own_kernel_cache):
    """A mass on a spring that stays elastic, so the truth is exact, in six classes with awkward names."""
    folder, rng = tmp_path_factory.mktemp("frame"), np.random.default_rng(1)
    time = np.arange(301) * 0.02
    data = {}
    for name, use in (("first", "fit"), ("<i>", "holdout"), ("next", "predict")):
        force = rng.standard_normal(len(time))
        measured = 1e3 * oscillator(time, force, 100.0, 1.0) + 0.5 * rng.standard_normal(len(time))
        np.savetxt(folder / f"{use}.csv", np.c_[time, force, measured], delimiter=",", header="t,f,x", comments="")
        data[name] = {"use": use, "file": f"{use}.csv", "time": "t", "inputs": {"f": {"column": "f", "unit": "N"}}}
        data[name] |= {"outputs": {"x": {"column": "x", "unit": "mm"}}} if use != "predict" else {}
    ends = {"from": "ground", "to": "m", "c": "c"}
    classes = {name: {"parameters": {"k": f"{30 + 10 * k} N/m"}} for k, name in enumerate(ODD_NAMES)}
    # Equal slopes before and after yield leave this law linear, though its degradation still grows.
    law = {"law": "bouc_wen", "k_pre": "k", "k_post": "k", "yield_force": "1 N", "delta_nu": 2, "delta_eta": 3}
    classes["../x"] = {"model": {"elements": {"spring": ends | law}}}
    classes["<b>"] = {"parameters": {"k": "97 N/m"}}
    study = {
        "seed": 7,
        "data": data,
        "noise": {"x": {"sigma": "0.5 mm"}},
        "parameters": {
            "k": {"lognormal": {"mean": "100 N/m", "sd": "5 N/m"}},
            "c": {"loguniform": {"low": "0.1 N*s/m", "high": "10 N*s/m"}},
        },
        "model": {
            "kind": "structure",
            "masses": {"m": "1 kg"},
            "loads": {"m": "f"},
            "elements": {"spring": ends | {"law": "linear", "k": "k"}},
            "outputs": {"x": "displacement(m)"},
        },
        "classes": classes,
        "falsify": {"draws": 200},
    }
    outcome = call("predict", saved(folder, study), "--limit", "x=20 mm", "--draws", 200, "--jobs", 1)
    assert outcome.exit_code == 0 and "Warning" not in outcome.stderr, outcome.output
    return folder


@pytest.fixture
def frame(_frame, tmp_path):
    """A copy of that study's folder: it has been run, predicted and reported, into study.out."""
    return shutil.copytree(_frame, tmp_path / "frame")
