"""How the ranking rests on the priors that only one of two rivals has. It needs no simulation."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import Dependent
from hvf.inference.priors import Parameter, Prior
from hvf.likelihood.problem import Problem
from hvf.results.parts import Notice, PriorEffect
from hvf.stages.weighing import Weighing

WIDER = 10.0
UNMOVED = 0.9
RIVALS = 3
"""How many classes behind the leader are set against it."""
WELL_INSIDE = 0.4
"""A posterior narrower than this share of its prior has shown all of the likelihood that a wider prior would meet."""


def prior_effects(
    ranked: Sequence[str], log_odds: Mapping[str, float], problems: Mapping[str, Problem], found: Mapping[str, Weighing]
) -> tuple[PriorEffect, ...]:
    """``ranked`` starts with the leader."""
    effects = []
    leader = ranked[0]
    for rival in ranked[1 : 1 + RIVALS]:
        odds = log_odds[leader] - log_odds[rival]
        for owner, other, sign in ((leader, rival, 1), (rival, leader, -1)):
            for name, change in _changes(problems[owner].prior, problems[other].prior, found[owner]):
                effects.append(PriorEffect(leader, rival, owner, name, odds, odds + sign * change))
    return tuple(effects)


def _changes(prior: Prior, other: Prior, weighing: Weighing) -> Iterator[tuple[str, float]]:
    """For each prior that the other class lacks. One that many records have is widened in all of them at once.

    A prior that follows other parameters, or an earlier posterior, has no width that the study chose.
    """
    shared = {(each.name, each.distribution) for each in other.parameters}
    copies: dict[object, list[int]] = {}
    for k, each in enumerate(prior.parameters):
        if not each.is_dependent and (each.name, each.distribution) not in shared:
            copies.setdefault((each.stem, each.distribution), []).append(k)
    for columns in copies.values():
        first = prior.parameters[columns[0]]
        change = sum(log_change(first, weighing.values[:, k], weighing.weights) for k in columns)
        yield first.stem if len(columns) > 1 else first.name, change


def log_change(parameter: Parameter, values: Array, weights: Array) -> float:
    """What a prior `WIDER` times as wide adds to the log evidence: ln Σwᵢπ′(θᵢ)/π(θᵢ), over the posterior.

    That sum cannot see a likelihood that reaches past the prior, so such a one is taken to be Gaussian.
    """
    assert not isinstance(parameter.distribution, Dependent)
    width = parameter.distribution.width
    on_scale = width.scaled(values)
    mean = float(weights @ on_scale)
    share = float(weights @ (on_scale - mean) ** 2) / width.sd**2
    if share < WELL_INSIDE**2:
        return float(np.log(weights @ np.exp(width.log_widened(on_scale, WIDER))))
    share = min(share, 1.0)
    # Where the data have not narrowed it, a small shift is sampling error, which the formula would magnify.
    offset = (mean - width.mean) / width.sd * (share < UNMOVED)
    spread = share + WIDER**2 * (1 - share)
    return -0.5 * float(np.log(spread)) + 0.5 * offset**2 * (WIDER**2 - 1) / spread


def deciding(effects: Sequence[PriorEffect]) -> list[Notice]:
    """The prior that would turn the ranking farthest, if any would."""
    worst = min(effects, key=lambda effect: effect.log_odds_if_wider, default=None)
    if worst is None or not worst.decides:
        return []
    cause = f"If the prior of {worst.parameter} in {worst.owner} were ten times as wide, {worst.rival} would lead."
    return [Notice("prior_decides", f"{cause} The ranking holds only if that prior is what you knew beforehand.")]
