"""The rung with Hamiltonian moves, against evidences that are known by quadrature."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hvf.inference.annealing import annealed_sampling, find_way
from hvf.inference.budget import Budgeted
from hvf.inference.evidence import estimate
from hvf.inference.hamiltonian import Path
from hvf.inference.ladder import Ladder
from hvf.inference.landscape import Landscape
from hvf.inference.rungs import FULL
from hvf.inference.sample import moments
from tests.inference.skewed import WithGradient, sharp, softening
from tests.inference.targets import half_failing, stage_1, standard, two_peaks

SEEDS = 5
SKEWED = [softening] * 12 + [sharp] * 4
BEFORE_SCOUTS = [rung for rung in FULL if rung.scout is None]


def start_of(target, rng):
    start = stage_1(target, standard(target.dimension), rng, draws=200)
    target.count = 0
    return start


@pytest.mark.parametrize("wrong", [1.0, 0.5])
def test_moves_keep_a_density_even_with_a_wrong_gradient(wrong):
    """The likelihood N(0.3, 0.05²) under a standard normal prior, from a Gaussian that does not fit it."""
    target, rng = WithGradient([sharp]), np.random.default_rng(0)
    exact = target.gradient
    target.gradient = lambda z: (exact(z)[0], wrong * exact(z)[1])
    mean, sd = target.turn @ np.full(2, 0.3 * 400 / 401), 401**-0.5
    path = Path(target, mean + 0.05, 0.08 * np.eye(2))
    points = start = path.points((mean + sd * rng.standard_normal((4000, 2)) - path.mean) / 0.08)
    for _ in range(6):
        points = path.move(points, 1.0, 0.6, rng)[0]
    assert abs(np.corrcoef(start.x[:, 0], points.x[:, 0])[0, 1]) < 0.2
    assert stats.kstest(((path.z(points.x) - mean) / sd).ravel(), "norm").pvalue > 0.01


@pytest.mark.parametrize("pairs", [[softening] * 4, [half_failing, softening]], ids=["skewed", "half failing"])
def test_its_errors_are_those_that_it_reports(pairs):
    target, scores = WithGradient(pairs), []
    known = target.known()
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        peak = Landscape(Budgeted(target, np.inf), start_of(target, rng), rng).peaks[0]
        way = find_way(target, peak, rng)
        target.count = 0
        run = annealed_sampling(target, way, 3, 300, rng).extended(target, 300, rng)
        assert target.count == 600 * way.cost(3)
        assert way.log_evidence == pytest.approx(known.log_evidence, abs=5 * way.error)
        if run.efficiency > 0.3:  # the ladder takes no other
            scores.append((run.log_evidence - known.log_evidence) / run.error)
    assert len(scores) >= 3 and abs(np.mean(scores)) < 3.5 / np.sqrt(len(scores))
    assert 0.001 < stats.chi2(len(scores)).cdf(np.sum(np.square(scores))) < 0.999


@pytest.mark.slow
def test_a_skewed_posterior_in_many_dimensions_needs_no_nested_run():
    target, rng = WithGradient(SKEWED), np.random.default_rng(0)
    known = target.known()
    found = estimate(Budgeted(target, np.inf), start_of(target, rng), "auto", rng)
    assert (found.method, found.reliable, found.nested) == ("annealed", True, None)
    assert found.sample.error < 0.02
    assert found.sample.log_evidence == pytest.approx(known.log_evidence, abs=4 * found.sample.error)
    mean, covariance = moments(found.sample.z @ target.turn, found.sample.weights)
    assert mean[0] == pytest.approx(known.mean, abs=0.08 * known.sd)
    assert np.sqrt(covariance[0, 0]) == pytest.approx(known.sd, rel=0.08)
    assert target.count < 400_000


def test_it_keeps_within_a_budget():
    target, rng = WithGradient(SKEWED), np.random.default_rng(1)
    found = estimate(Budgeted(target, 260_000), start_of(target, rng), "auto", rng)
    assert target.count <= 260_000
    assert (found.method, found.reliable) == ("annealed", True)
    assert found.sample.log_evidence == pytest.approx(target.known().log_evidence, abs=4 * found.sample.error)


@pytest.mark.slow
def test_a_second_peak_that_stage_1_did_not_hand_over_is_found():
    target, rng = WithGradient([two_peaks, *SKEWED]), np.random.default_rng(0)
    start = start_of(target, rng)
    landscape = Landscape(Budgeted(target, np.inf), replace(start, optima=start.optima[:1]), rng)
    assert len(landscape.peaks) == 1
    assert not Ladder(landscape, precise=True).climb(BEFORE_SCOUTS).reliable
    assert len(landscape.peaks) == 2


def test_it_is_not_tried_without_a_gradient():
    target, rng = WithGradient(SKEWED), np.random.default_rng(0)
    target.has_gradient = False
    Ladder(Landscape(Budgeted(target, np.inf), start_of(target, rng), rng), precise=True).climb(BEFORE_SCOUTS)
    assert target.count < 5000
