"""Bounded Levenberg-Marquardt from many starts at once, so that every call is a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.target import Slope, Target

TOLERANCE = 1e-3
TRIALS = [(0.02, 3.5), (0.02, 1), (0.4, 1), (8, 1)]
"""Each step tried: a factor on the damping, and a stretch. Under a poor fit, Gauss-Newton steps fall far short."""


@dataclass(frozen=True, eq=False)
class Peak:
    """A local optimum, and how many starts ended on it."""

    z: Array
    value: float
    curvature: Array
    hits: int = 1


@dataclass(frozen=True)
class Tilted:
    """A target plus a known log density that is a sum over the axes: ``terms`` maps ``z[n, d]`` to ``[n, d]``."""

    target: Target
    terms: Callable[[Array], Array]

    @property
    def costly(self) -> bool:
        return self.target.costly

    def __call__(self, z: Array) -> Array:
        return self.target(z) + self.terms(z).sum(axis=1)

    def slope(self, z: Array, steps: Array) -> Slope:
        value, gradient, curvature = self.target.slope(z, steps)
        step = 1e-3
        below, here, above = self.terms(z - step), self.terms(z), self.terms(z + step)
        bend = np.maximum(2 * here - below - above, 0) / step**2
        gradient = gradient + (above - below) / (2 * step)
        return Slope(value + here.sum(axis=1), gradient, curvature + bend[:, :, None] * np.eye(z.shape[1]))


def posterior(likelihood: Target) -> Tilted:
    """The log posterior density of ``z``, less the log evidence and (d/2) ln 2π."""
    return Tilted(likelihood, lambda z: -0.5 * z * z)


def climb(
    target: Target, starts: Array, reach: float | Array, goal: float = -np.inf, iterations: int = 150
) -> list[Peak]:
    """The distinct optima reached from ``starts[n, d]`` within ``|z| <= reach``, best first.

    A start far under the leader, or under ``goal``, stops once its gains are a negligible share of that gap.
    """
    z = np.clip(starts, np.negative(reach), reach)
    count, dimension = z.shape
    if not dimension:
        return [Peak(z[0], value, np.zeros((0, 0)), count) for value in target(z[:1]) if np.isfinite(value)]
    value, damping = np.full(count, -np.inf), np.full(count, np.nan)
    gradient, curvature = np.zeros_like(z), np.zeros((count, dimension, dimension))
    widths, stalls = np.full_like(z, 1e-4), np.zeros(count, dtype=int)
    moved, active = np.ones(count, dtype=bool), np.ones(count, dtype=bool)
    leader = np.arange(count)
    factors, stretches = np.array([(0.1, 1)] if target.costly else TRIALS).T
    for _ in range(iterations):
        if (fresh := np.flatnonzero(active & moved)).size:
            steps = widths[fresh] * np.where(z[fresh] > 0, -1, 1)
            value[fresh], gradient[fresh], curvature[fresh] = target.slope(z[fresh], steps)
            # A small share of the peak's own width: true for a sharp peak, and clear of a solver's rounding.
            diagonal = np.diagonal(curvature[fresh], axis1=1, axis2=2)
            widths[fresh] = np.clip(0.03 / np.sqrt(diagonal + 1e-9), 1e-9, 3e-3)
        active &= np.isfinite(value)
        _follow(z, value, curvature, active, leader)
        if not (i := np.flatnonzero(active)).size:
            break
        tolerance = TOLERANCE + 1e-4 * (max(goal, value.max()) - value[i])
        damping[i] = np.where(np.isnan(damping[i]), np.linalg.norm(gradient[i], axis=1), damping[i])
        moves, promise = _moves(z[i], gradient[i], curvature[i], damping[i, None] * factors, reach)
        done = promise < tolerance
        active[i[done]] = False
        if not (i := i[~done]).size:
            break
        trials = np.clip(z[i, None] + moves[~done] * stretches[:, None], np.negative(reach), reach)
        values = target(trials.reshape(-1, dimension)).reshape(len(i), -1)
        pick = values.argmax(axis=1)
        gain = values.max(axis=1) - value[i]
        moved[i] = better = gain > 0
        z[i[better]], value[i[better]] = trials[better, pick[better]], values[better, pick[better]]
        damping[i] = np.where(better, damping[i] * factors[pick], damping[i] * factors[-1] * 300 + 1e-3)
        stalls[i] = np.where(gain < tolerance[~done], stalls[i] + 1, 0)
        active[i] = stalls[i] < (6 if target.costly else 3)
    while (leader != leader[leader]).any():
        leader = leader[leader]
    ends = zip(*np.unique(leader[np.isfinite(value)], return_counts=True), strict=True)
    return distinct([Peak(z[k], float(value[k]), curvature[k], int(hits)) for k, hits in ends])


def _follow(z: Array, value: Array, curvature: Array, active: Array, leader: Array) -> None:
    """Stop each start that has come within a standard deviation of a better one, since both would end alike."""
    i = np.flatnonzero(active)
    gaps = z - z[i, None]
    distances = np.sum((gaps @ curvature[i] + 10 * gaps) * gaps, axis=2)
    near = (distances < 1) & (value > value[i, None]) & (leader == np.arange(len(z)))
    joined = near.any(axis=1)
    active[i[joined]], leader[i[joined]] = False, near[joined].argmax(axis=1)


def _moves(z: Array, gradient: Array, curvature: Array, damping: Array, reach: float | Array) -> tuple[Array, Array]:
    """The step for each damping ``[n, trials, d]``, and the most that an undamped step could gain ``[n]``."""
    free = ~((np.abs(z) >= reach) & (gradient * z > 0))
    bends, axes = np.linalg.eigh(curvature * free[:, :, None] * free[:, None, :])
    bends = np.maximum(bends, 0) + 1e-6
    along = np.einsum("nij,ni->nj", axes, gradient * free)
    moves = np.einsum("nij,ntj->nti", axes, along[:, None] / (bends[:, None] + damping[:, :, None]))
    return moves, 0.5 * np.sum(along**2 / bends, axis=1)


def distinct(peaks: Sequence[Peak]) -> list[Peak]:
    """Best first, with each peak that lies on the slope of a better one merged into it."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.value):
        for k, other in enumerate(kept):
            gap = peak.z - other.z
            drop = other.value - peak.value
            if gap @ gap < 1 and gap @ other.curvature @ gap < 1 + min(8 * drop, 25):
                kept[k] = replace(other, hits=other.hits + peak.hits)
                break
        else:
            kept.append(peak)
    return kept


def anneal(score: Callable[[Array], Array], start: Peak, reach: float, rng: np.random.Generator) -> float:
    """The highest found of a score with no useful slope, by the cross-entropy method from a peak. Stops above 0."""
    centre, top = start.z, float(score(start.z[None])[0])
    covariance = 16 * np.linalg.inv(start.curvature + 16 * np.eye(len(centre)))
    for _ in range(30 if len(centre) else 0):
        if top >= 0:
            break
        z = np.clip(rng.multivariate_normal(centre, covariance, 64, method="eigh", check_valid="ignore"), -reach, reach)
        values = score(z)
        elite = z[np.argsort(-values, kind="stable")[:12]]
        top = max(top, float(values.max()))
        covariance = 0.5 * covariance + 0.5 * (elite - centre).T @ (elite - centre) / len(elite)
        centre = elite.mean(axis=0)
    return top
