"""The classes' draws on a suite, pooled: peaks against intensity, and the probability of passing each limit."""

from collections.abc import Sequence

import numpy as np

from hvf.arrays import Array
from hvf.prediction.contributors import Contributor
from hvf.prediction.document import Caution, Fragility, SuiteForecast, SuiteOutput
from hvf.prediction.ensemble import LEVELS, peaks_of
from hvf.prediction.request import Limit, Request, outputs_for, unit_of
from hvf.prediction.suite import SuiteJob
from hvf.stages.run import Run
from hvf.storage.store import plain

DRAWS, COSTLY_DRAWS, LEAST_DRAWS = 256, 20, 8
"""For all the classes together, and the fewest for one."""


def draws_in_all(chosen: Sequence[Contributor], request: Request) -> int:
    costly = any(contributor.model_class.problem.forward.costly for contributor in chosen)
    return request.draws or (COSTLY_DRAWS if costly else DRAWS)


def predict_suite(run: Run, chosen: Sequence[Contributor], name: str, request: Request) -> SuiteForecast:
    suite, classes = run.study.suites[name], [each.model_class for each in chosen]
    outputs, count = outputs_for(classes, next(iter(suite.sizes)), request), draws_in_all(chosen, request)
    run.progress.stage(f"suite {name}", len(chosen), count * len(suite.sizes) * len(suite.levels), 0)
    drawn = []
    for each in chosen:
        drawn.append(SuiteJob(run, each, suite, outputs, max(round(count * each.weight), LEAST_DRAWS)).draws())
        run.progress.finished(each.name, False)
    extremes = np.concatenate([each.extremes for each in drawn], axis=1)
    weights = np.concatenate([np.full(each.count, each.weight / each.count) for each in drawn])
    shares = run.random(classes[0], "motions").dirichlet(np.ones(len(suite.sizes)), len(weights))
    found = {}
    for k, output in enumerate(outputs):
        unit, peaks = unit_of(classes[0], output), _peaks(extremes[k])
        pooled = peaks.reshape(-1, len(suite.levels))
        q05, q50, q95 = plain(_quantiles(pooled, np.repeat(weights, len(suite.sizes))))
        found[output] = SuiteOutput(
            unit=unit.si if unit else "",
            shown=(unit.text, unit.factor) if unit else ("", 1.0),
            q05=q05,
            q50=q50,
            q95=q95,
            by_motion=dict(zip(suite.sizes, plain(_quantiles(peaks, weights)[1]), strict=True)),
            tested_peak=plain(drawn[0].tested[k]),
            limits=[_fragility(each, extremes[k], weights, shares) for each in request.limits if each.output == output],
        )
    return SuiteForecast(
        measure=suite.measure,
        unit=suite.unit.si if suite.unit else "",
        shown=(suite.unit.text, suite.unit.factor) if suite.unit else ("", 1.0),
        levels=suite.levels.tolist(),
        draws=len(weights),
        failed=float(weights @ np.isnan(extremes[0, ..., 0]).mean(axis=(1, 2))),
        outputs=found,
    )


def cautions(name: str, suite: SuiteForecast) -> list[Caution]:
    if not suite.failed:
        return []
    cause = f"In suite '{name}', {100 * suite.failed:.2g}% of the simulations failed, as when a structure collapses."
    return [Caution("simulations_failed", None, f"{cause} They count as passing every limit.", name)]


def _peaks(extremes: Array) -> Array:
    """A failed draw may be a collapse, so it lies above all others."""
    peaks = peaks_of(extremes)
    return np.where(np.isnan(peaks), np.inf, peaks)


def _quantiles(values: Array, weights: Array) -> Array:
    return np.quantile(values, list(LEVELS.values()), axis=0, weights=weights, method="inverted_cdf")


def _fragility(limit: Limit, extremes: Array, weights: Array, shares: Array) -> Fragility:
    """Each draw has its own curve. A suite is only a sample, so for the band its motions get random ``shares``."""
    passed = limit.passed(extremes.reshape(-1, 2)).reshape(extremes.shape[:-1])
    low, _, high = np.minimum(_quantiles(np.einsum("dml,dm->dl", passed, shares), weights), 1.0).tolist()
    return Fragility(limit.side, limit.value, np.minimum(weights @ passed.mean(axis=1), 1.0).tolist(), low, high)
