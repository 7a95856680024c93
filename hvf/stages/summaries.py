"""The statistics of a class's posterior, and a posterior cut down to little more than those."""

from dataclasses import dataclass, fields

import numpy as np

from hvf.inference.sample import resample
from hvf.language.expressions import Expr, evaluate
from hvf.likelihood.problem import ModelClass
from hvf.stages.posterior import Statistics, summary
from hvf.stages.weighing import Weighing

THINNED_POINTS = 16


@dataclass(frozen=True)
class Summaries:
    """``statistics`` are of each sampled parameter, and of each derived one."""

    statistics: dict[str, Statistics]
    mean_log_likelihood: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Thinned(Weighing):
    """With a few equally likely points in place of thousands, and the ``summaries`` of all of them."""

    summaries: Summaries


def derived(model_class: ModelClass) -> dict[str, Expr]:
    """The parameters that are expressions of the sampled ones, and the same in every record."""
    experiments, sampled = model_class.problem.experiments, set(model_class.problem.prior.names)
    return {
        name: expr
        for name, expr in experiments[0].bindings.items()
        if name not in sampled and set() < expr.names <= sampled
        if all(each.bindings.get(name) == expr for each in experiments)
    }


def summaries(model_class: ModelClass, weighing: Weighing) -> Summaries:
    if isinstance(weighing, Thinned):
        return weighing.summaries
    values = dict(zip(model_class.problem.prior.names, weighing.values.T, strict=True))
    values |= {name: evaluate(expr, values) for name, expr in derived(model_class).items()}
    statistics = {name: summary(column, weighing.weights) for name, column in values.items()}
    return Summaries(statistics, float(weighing.weights @ weighing.log_likelihood))


def thinned(model_class: ModelClass, weighing: Weighing) -> Thinned:
    rows = resample(weighing.weights, min(THINNED_POINTS, len(weighing.weights)))
    parts = {field.name: getattr(weighing, field.name) for field in fields(weighing)}
    parts |= {name: parts[name][rows] for name in ("z", "values", "log_likelihood")}
    parts |= {"weights": np.full(len(rows), 1 / len(rows)), "nested": np.zeros(0)}
    return Thinned(summaries=summaries(model_class, weighing), **parts)
