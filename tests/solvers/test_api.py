import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import norm

import hvf
from tests.solvers.line import DATA, POSTERIOR_MEAN, SIGMA, X, Y

STUDY = DATA + "model: {kind: equations, outputs: {y: a * x}}\nclasses: {line: {}, flat: {parameters: {a: 0}}}\n"


def test_results_come_as_arrays_and_as_the_command_gives_them(write, command):
    result = hvf.run(hvf.load(write(STUDY), {"select": None, "falsify.draws": np.int64(200)}))
    assert result.validated == ["line"] and "Validated: line" in repr(result)
    draws, posterior = result.draws("line"), result.posterior("line")
    assert draws.values.shape == (200, 1) and 0 < draws.unfalsified.mean() < 1
    assert draws.log_likelihood == pytest.approx(norm.logpdf(Y, np.outer(draws["a"], X), SIGMA).sum(axis=1))
    assert posterior.weights @ posterior["a"] == pytest.approx(POSTERIOR_MEAN, abs=0.01)
    assert posterior.resampled(2000).mean() == pytest.approx(POSTERIOR_MEAN, abs=0.02)
    assert hvf.read(result.folder).document == result.document
    assert command("postcheck", result.folder / "study.resolved.yaml", "--json").json == result.document


def test_what_is_not_there_is_explained(write, tmp_path):
    result = hvf.run(write(STUDY), "falsify")
    assert result.validated is None and hvf.read(result.folder).document["stage"] == "falsify"
    with pytest.raises(KeyError, match="no posterior: it is unfalsified"):
        result.posterior("line")
    with pytest.raises(KeyError, match="Did you mean 'line'"):
        result.draws("lines")
    with pytest.raises(ValueError, match="Did you mean 'select'"):
        hvf.run(write(STUDY), "selct")
    with pytest.raises(hvf.InputError, match="falsify.phi"):
        hvf.load(write(STUDY), {"falsify.phi": float("nan")})
    with pytest.raises(hvf.InputError, match="Run the study first"):
        hvf.read(tmp_path)


def test_the_command_line_imports_neither_the_api_nor_numpy():
    code = "import sys, hvf.cli; print(sorted({'numpy', 'hvf.api', 'distributed'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
