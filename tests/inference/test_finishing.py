"""Outputs that are finished in compiled code, against the likelihood written out with SciPy."""

import numpy as np
import pytest
from scipy.stats import norm

from hvf.running.execute import Executor
from hvf.running.objective import Scorer

TIME = np.arange(80) * 0.05
READINGS = (2 * TIME + 0.1 * np.cos(9 * TIME)).round(3)
STUDY = f"""
data:
  test: {{outputs: {{x: {{values: {READINGS.tolist()}, time: {TIME.tolist()}}}, last: {{values: [3.5], time: [4]}}}}}}
noise: {{x: {{sigma: 0.1}}, last: {{sigma: 0.5}}}}
parameters: {{a: {{normal: {{mean: 2, sd: 0.1}}}}}}
model: {{kind: equations, outputs: {{x: a * t, last: a^2}}}}
"""


@pytest.mark.parametrize("first", [0, 1])
def test_half_of_a_record_in_which_one_output_was_read_once(load, first):
    problem = load(STUDY).classes[0].problem.half(first)
    expected = norm.logpdf(READINGS, 2 * TIME, 0.1)[first::2].sum() + (0 if first else norm.logpdf(3.5, 4, 0.5))
    assert Scorer(problem, Executor(1)).objective(0)(np.zeros((1, 1))) == pytest.approx([expected])
