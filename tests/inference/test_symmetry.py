"""Like parts: the sums against brute force, the fold against its defining property, and what is detected."""

import itertools
import math

import numpy as np
import pytest
from scipy import special, stats

from hvf.inference.budget import Budgeted
from hvf.inference.climb import Peak
from hvf.inference.distributions import LogNormal, Normal, Uniform
from hvf.inference.landscape import Landscape
from hvf.inference.priors import Parameter, Prior
from hvf.inference.sample import Sample
from hvf.inference.symmetry.assignments import draw_assignment, log_permanent
from hvf.inference.symmetry.fold import Fold
from hvf.inference.symmetry.parts import Flip, LikeParts
from tests.inference.targets import LeastSquares, stage_1

ORDERS = np.array(list(itertools.permutations(range(4))))


def test_permanents_against_all_orders():
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((60, 4, 4)) * np.geomspace(0.1, 300, 60)[:, None, None]
    terms[rng.random(terms.shape) < 0.2] = -np.inf
    for each in (terms, np.repeat(terms[:, :1], 4, axis=1)):
        expected = special.logsumexp(each[:, np.arange(4), ORDERS].sum(axis=2), axis=1)
        assert log_permanent(each) == pytest.approx(expected, abs=2e-4)


def test_assignments_are_drawn_by_their_weights():
    rng = np.random.default_rng(0)
    terms = 0.5 * rng.standard_normal((4, 4))
    drawn = draw_assignment(np.tile(terms, (6000, 1, 1)), rng)
    counts = (drawn[:, None] == ORDERS).all(axis=2).sum(axis=0)
    assert stats.chisquare(counts, 6000 * special.softmax(terms[np.arange(4), ORDERS].sum(axis=1))).pvalue > 0.01


@pytest.mark.parametrize(
    "distributions",
    [
        (Normal(0.3, 1), Normal(0.3, 1), Normal(0.3, 1)),
        (Uniform(-1, 2), Uniform(0, 3), Uniform(1.5, 4)),
        (LogNormal(1, 0.5), Normal(0, 2), Uniform(-3, 1)),
    ],
)
def test_a_fold_keeps_the_mean_of_any_symmetric_function_and_can_be_undone(distributions):
    rng = np.random.default_rng(0)
    prior = Prior(tuple(Parameter(f"x{k}", each) for k, each in enumerate(distributions)))
    parts = LikeParts(np.arange(3)[:, None], np.array([[Flip.NONE], [Flip.SIGN]]))
    fold = Fold.onto(Peak(np.array([-0.5, 0.2, 0.6]), 0.0, 3 * np.eye(3)), prior, [parts])
    z = rng.standard_normal((12_000, 3))
    gains, symmetric = np.exp(fold.log_gain(z)), np.exp(-np.abs(prior.matrix(z)).max(axis=1))
    for function in (np.ones(len(z)), symmetric):
        change = (gains - 1) * function
        assert abs(change.mean()) < 4 * stats.sem(change)
    gathered = fold.gathered(z[:3000], rng)
    assert gathered.mean(axis=0) == pytest.approx(gains @ z / gains.sum(), abs=0.1)
    back = fold.unfolded(Sample(gathered, np.zeros(3000), np.zeros(3000), 0.0), rng).z
    assert min(stats.kstest(column, "norm").pvalue for column in back.T) > 0.001


T = np.linspace(0, 6, 60)


def pulses(x):
    return np.sum(x[:, 0::2, None] * np.exp(-(((T - x[:, 1::2, None]) / 0.5) ** 2)), axis=1)


def families(model, priors, truth):
    prior = Prior(tuple(Parameter(name, each) for name, each in priors.items()))
    data, rng = model(np.array([truth])), np.random.default_rng(0)
    target = LeastSquares(lambda z: (model(prior.matrix(z)) - data) / 0.05)
    landscape = Landscape(Budgeted(target, np.inf), stage_1(target, prior, rng), rng)
    return [(parts.columns.tolist(), parts.flips.tolist()) for parts in landscape.fold.families]


@pytest.mark.parametrize("names", ["a1 m1 a2 m2 a3 m3", "p q big where u vv"])
def test_parts_are_found_whatever_they_are_called(names):
    priors = dict(zip(names.split(), [Uniform(0, 3), Uniform(0, 6)] * 3, strict=True))
    assert families(pulses, priors, [1, 1.2, 1.6, 3, 2.3, 4.9]) == [([[0, 1], [2, 3], [4, 5]], [[0, 0]])]


def test_parts_that_only_look_alike_are_not_folded():
    priors = dict(zip(["a1", "m1", "a2", "m2"], [Uniform(0, 3), Uniform(0, 6)] * 2, strict=True))
    assert families(lambda x: pulses(x * [1, 1, 1.02, 1]), priors, [1, 1.2, 1.6, 4]) == []


def test_a_sign_that_flips_with_half_a_turn_of_phase():
    priors = {"a": Uniform(-3, 3), "phase": Uniform(0, 2 * math.pi), "offset": Normal(0, 1)}
    found = families(lambda x: x[:, :1] * np.sin(T + x[:, 1:2]) + x[:, 2:], priors, [1.5, 1, 0.5])
    assert found == [([[0, 1]], [[0, 0], [Flip.SIGN, Flip.HALF_TURN]])]


def test_a_symmetry_that_leaves_the_peak_where_it_is_needs_no_fold():
    assert families(lambda x: x, {"a1": Normal(0, 1), "a2": Normal(0, 1)}, [0, 0]) == []
