"""How often each test rejects a true model, and the misfit at which it rejects half the time, at φ = 0.95."""

import numpy as np
from common import header, row
from scipy.optimize import brentq

from hvf.inference.bounds import Criterion, log_adjusted_p
from hvf.inference.families import GAUSSIAN

COUNTS, TRIALS, NO_SHAPE = (1, 5, 42, 601), 100_000, np.empty((1, 0))
CORRECTIONS = ("benjamini_hochberg", "bonferroni", "sidak")
CRITERIA = [Criterion(0.05, kind, c) for kind in ("likelihood", "residuals") for c in CORRECTIONS]


def rate(criterion, errors):
    if criterion.kind == "residuals":
        return np.mean(log_adjusted_p(GAUSSIAN.p_values(errors, NO_SHAPE), criterion.correction) < np.log(0.05))
    return np.mean(GAUSSIAN.total(errors, NO_SHAPE) < criterion.log_bound(GAUSSIAN, NO_SHAPE, errors.shape[1]))


if __name__ == "__main__":
    samples = [np.random.default_rng(count).standard_normal((TRIALS, count)) for count in COUNTS]
    header("`test`", "`correction`", *(f"N = {count}" for count in COUNTS), "Misfit rejected half the time, N = 601")
    for criterion in [*CRITERIA, Criterion(kind="chi_square")]:
        halfway = brentq(lambda misfit, c=criterion: rate(c, misfit * samples[-1][:2000]) - 0.5, 1, 6, xtol=1e-3)
        correction = "" if criterion.kind == "chi_square" else f"`{criterion.correction}`"
        row(
            f"`{criterion.kind}`",
            correction,
            *(f"{rate(criterion, errors):.2%}" for errors in samples),
            f"{halfway:.2f}",
        )
