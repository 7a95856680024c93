"""The classes' draws on a suite, pooled: peaks against intensity, and the probability of passing each limit."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from hvf.arrays import Array
from hvf.language.units import Unit
from hvf.prediction.contributors import Contributor
from hvf.prediction.document import Caution, Fragility, SuiteForecast, SuiteOutput
from hvf.prediction.ensemble import LEVELS, peaks_of
from hvf.prediction.reach import Span
from hvf.prediction.request import Limit, Request, outputs_for, shown, unit_of
from hvf.prediction.suite import SuiteJob
from hvf.stages.run import Run
from hvf.storage.store import plain
from hvf.study.suites import Suite

DRAWS, COSTLY_DRAWS, LEAST_DRAWS = 256, 20, 8
"""For all the classes together, and the fewest for one."""
WEIGHINGS = 4000
"""The random weighings of the motions from which a band is read, over all the draws."""


def draws_in_all(chosen: Sequence[Contributor], request: Request) -> int:
    costly = any(contributor.model_class.problem.forward.costly for contributor in chosen)
    return request.draws or (COSTLY_DRAWS if costly else DRAWS)


@dataclass(frozen=True, eq=False)
class _Pooled:
    """One output's ``extremes[draws, motions, levels, 2]`` in all the classes, and each draw's weight."""

    extremes: Array
    weights: Array
    tested: Span | None

    def fragility(self, limit: Limit, shares: Array) -> Fragility:
        """Each draw has its own curve. For the band, its motions get the random ``shares`` of `_shares`."""
        passed = limit.passed(self.extremes.reshape(-1, 2)).reshape(self.extremes.shape[:-1])
        probability = self.weights @ passed.mean(axis=1)
        seen = np.einsum("dml,wdm->wdl", passed, shares[..., :-1])
        unseen = shares[..., -1:]
        weights = np.tile(self.weights, len(shares))
        low = _quantiles(seen.reshape(len(weights), -1), weights)[0]
        high = _quantiles((seen + unseen).reshape(len(weights), -1), weights)[-1]
        probability, low, high = np.minimum([probability, low, high], 1.0).tolist()
        is_tested = self.tested is not None and limit.passed(np.array([astuple(self.tested)])).item()
        return Fragility(limit.side, limit.value, probability, low, high, is_tested)

    def output(self, suite: Suite, unit: Unit | None, limits: list[Fragility]) -> SuiteOutput:
        peaks = _peaks(self.extremes)
        of_all_motions = peaks.reshape(-1, len(suite.levels))
        q05, q50, q95 = plain(_quantiles(of_all_motions, np.repeat(self.weights, len(suite.sizes))))
        medians = plain(_quantiles(peaks, self.weights)[1])
        return SuiteOutput(
            unit=unit.si if unit else "",
            shown=shown(unit),
            q05=q05,
            q50=q50,
            q95=q95,
            by_motion=dict(zip(suite.sizes, medians, strict=True)),
            tested_peak=self.tested.peak if self.tested else None,
            limits=limits,
        )


def _shares(motions: int, draws: int, rng: np.random.Generator) -> Array:
    """``[weighings, draws, motions + 1]``. A suite is only a sample, so its motions get random shares of all motions.

    The last share is that of motions unlike any in the suite. They pass for the band's upper edge and not for its
    lower, which gives Clopper and Pearson's interval: one that stays open where none or all of the suite pass. A lone
    motion is no sample, and stands for itself.
    """
    if motions == 1:
        return np.tile([1.0, 0.0], (1, draws, 1))
    return rng.dirichlet(np.ones(motions + 1), (max(WEIGHINGS // draws, 1), draws))


def predict_suite(run: Run, chosen: Sequence[Contributor], name: str, request: Request) -> SuiteForecast:
    suite, classes = run.study.suites[name], [each.model_class for each in chosen]
    outputs = outputs_for(classes, next(iter(suite.sizes)), request)
    count = draws_in_all(chosen, request)
    run.progress.stage(f"suite {name}", len(chosen), count * len(suite.sizes) * len(suite.levels), 0)
    drawn = []
    for each in chosen:
        drawn.append(SuiteJob(run, each, suite, outputs, max(round(count * each.weight), LEAST_DRAWS)).draws())
        run.progress.finished(each.name, False)
    extremes = np.concatenate([each.extremes for each in drawn], axis=1)
    weights = np.concatenate([np.full(each.count, each.weight / each.count) for each in drawn])
    shares = _shares(len(suite.sizes), len(weights), run.random(classes[0], "motions"))
    found = {}
    for k, output in enumerate(outputs):
        pooled = _Pooled(extremes[k], weights, drawn[0].tested.get(output))
        limits = [pooled.fragility(limit, shares) for limit in request.limits if limit.output == output]
        found[output] = pooled.output(suite, unit_of(classes[0], output), limits)
    return SuiteForecast(
        measure=suite.measure,
        unit=suite.unit.si if suite.unit else "",
        shown=shown(suite.unit),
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
