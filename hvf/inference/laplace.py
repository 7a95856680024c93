"""The posterior's peaks, and Beck's asymptotic evidence about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak, climb, distinct, posterior
from hvf.inference.families import squares
from hvf.inference.mixture import Mixture
from hvf.inference.sample import Sample, log_sum_exp
from hvf.inference.search import basin_leaders
from hvf.inference.target import Target

REACH = 1e4
NEGLIGIBLE = 12.0
"""A peak whose log evidence is this far under the best one's is left out."""


def log_mass(peak: Peak) -> float:
    """The Laplace estimate of the evidence under one posterior peak."""
    return peak.value - 0.5 * float(np.linalg.slogdet(peak.curvature)[1])


def posterior_peaks(likelihood: Target, starts: Array, known: Sequence[Peak] = ()) -> list[Peak]:
    """The peaks that hold a share of the evidence, the heaviest first."""
    floor = max((peak.value for peak in known), default=-np.inf)
    peaks = distinct([*known, *climb(posterior(likelihood), starts, REACH, floor, iterations=60)])
    peaks.sort(key=log_mass, reverse=True)
    return [peak for peak in peaks if log_mass(peak) > log_mass(peaks[0]) - NEGLIGIBLE]


def more_peaks(likelihood: Target, peaks: list[Peak], z: Array, values: Array) -> list[Peak]:
    """Where there are several peaks there may be many: climb from ever more basins until no new one appears."""
    used, known = np.zeros(len(z), dtype=bool), 1
    for count in (48, 192):
        if len(peaks) <= known:
            break
        known, leaders = len(peaks), basin_leaders(z, values, count)
        peaks = posterior_peaks(likelihood, z[leaders[~used[leaders]]], peaks)
        used[leaders] = True
    return peaks


def about(peaks: Sequence[Peak]) -> Mixture:
    """A component on each peak, with its width and about its share."""
    masses = np.array([log_mass(peak) for peak in peaks])
    weights = np.exp(masses - log_sum_exp(masses)) + 0.05 / len(peaks)
    means, curvatures = np.array([peak.z for peak in peaks]), np.array([peak.curvature for peak in peaks])
    return Mixture.of(weights, means, np.linalg.inv(curvatures))


def with_hessian(likelihood: Target, peak: Peak) -> Peak:
    """The full Hessian in place of the Gauss-Newton one, by central differences over half a posterior sd."""
    dimension, step = len(peak.z), 0.5
    bends, axes = np.linalg.eigh(peak.curvature)
    first, second = np.triu_indices(dimension)
    offsets = step * (np.eye(dimension)[first] + np.eye(dimension)[second] * (first != second)[:, None])
    moves = offsets / np.sqrt(bends) @ axes.T
    values = posterior(likelihood)(peak.z + np.concatenate([moves, -moves])).reshape(2, -1)
    if not np.isfinite(values).all():
        return peak
    along = np.zeros((dimension, dimension))
    along[first, second] = along[second, first] = (2 * peak.value - values.sum(axis=0)) / step**2
    own = np.diag(along)
    hessian = (along - own[:, None] - own) / 2
    np.fill_diagonal(hessian, own)
    if np.linalg.eigvalsh(hessian)[0] < 0.02:
        return peak
    root = axes * np.sqrt(bends)
    return replace(peak, curvature=root @ hessian @ root.T)


def laplace_sample(peaks: Sequence[Peak], rng: np.random.Generator, count: int = 8192) -> Sample:
    """Draws from the Gaussian about each peak, with the log-likelihood that it implies. Nothing is simulated."""
    each = max(count // len(peaks), 64)
    parts = []
    for peak, root in zip(peaks, about(peaks).roots, strict=True):
        standard = rng.standard_normal((each // 2, len(peak.z)))
        standard = np.concatenate([standard, -standard])
        z = peak.z + standard @ root.T
        values = peak.value + 0.5 * (squares(z) - squares(standard))
        parts.append((z, values, np.full(len(z), log_mass(peak) - np.log(len(z)))))
    z, values, log_weight = map(np.concatenate, zip(*parts, strict=True))
    return Sample(z, values, log_weight, 0.0)
