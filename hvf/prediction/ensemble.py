"""Simulated draws of one output, and their statistics, for one class or averaged over classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.prediction import crests
from hvf.prediction.document import Chance, Statistics
from hvf.prediction.request import Limit
from hvf.storage.store import plain

LEVELS = {"q05": 0.05, "q50": 0.5, "q95": 0.95}
BANDS = ("mean", "sd", *LEVELS)
UNSEEN = 3
"""An event of probability 3/n shows in n independent draws, 19 times in 20."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Some draws: their ``samples[n, N]``, and ``extremes[n, 2]``, each one's lowest and highest value at any time.

    A draw that failed has NaN throughout.
    """

    samples: Array
    extremes: Array

    @staticmethod
    def of(histories: Array, kept: Array | slice) -> "Paths":
        return Paths(histories[:, kept].copy(), crests.at_samples(histories))

    @staticmethod
    def joined(parts: Sequence["Paths"]) -> "Paths":
        return Paths(np.vstack([part.samples for part in parts]), np.vstack([part.extremes for part in parts]))

    def with_errors(self, errors: Array) -> "Paths":
        """Each draw's error is added to its samples, and takes both of its extremes outward."""
        return Paths(self.samples + errors[:, None], self.extremes + np.outer(errors, [-1, 1]))

    def within(self, limits: tuple[float, float] | None) -> "Paths":
        if limits is None:
            return self
        return Paths(np.clip(self.samples, *limits), np.clip(self.extremes, *limits))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """All of a class's draws: their ``bands`` over time, and the ``extremes`` of each.

    ``shared`` holds whole histories, as many as the class's ``weight`` earns it in the average. ``size`` is the
    number of independent draws that they are all worth.
    """

    bands: dict[str, Array]
    extremes: Array
    shared: Array
    weight: float
    size: float

    @staticmethod
    def of(paths: Paths, weight: float, size: float) -> "Ensemble":
        count = int(np.ceil(weight * len(paths.samples) - 0.5)) if weight < 1 else 0
        return Ensemble(bands_of(paths.samples), paths.extremes, paths.samples[:count].copy(), weight, size)

    @property
    def peaks(self) -> Array:
        return peaks_of(self.extremes)


def peaks_of(extremes: Array) -> Array:
    """From lowest and highest values on the last axis."""
    return np.maximum(np.maximum(extremes[..., 1], -extremes[..., 0]), 0.0)


def bands_of(histories: Array) -> dict[str, Array]:
    """Of the draws that could be simulated."""
    columns = np.ascontiguousarray(histories[np.isfinite(histories[:, 0])].T)
    columns.sort(axis=1)
    count = columns.shape[1]
    bands = {"mean": columns.mean(axis=1), "sd": columns.std(axis=1)}
    for name, level in LEVELS.items():
        place = np.clip(level * count - 0.5, 0, count - 1)
        below, above = columns[:, int(place)], columns[:, int(np.ceil(place))]
        bands[name] = below + (above - below) * (place % 1)
    return bands


@dataclass(frozen=True, eq=False)
class Mixture:
    """Beck's model class averaging: the quantiles are the mixture's, never a mean of quantiles."""

    parts: Sequence[Ensemble]

    @property
    def weights(self) -> Array:
        if len(self.parts) == 1:
            return np.ones(1)
        return np.array([part.weight for part in self.parts])

    def bands(self) -> dict[str, Array]:
        weights = self.weights
        likeliest = self.parts[int(weights.argmax())]
        if weights.max() >= 1:
            return likeliest.bands
        means = np.array([part.bands["mean"] for part in self.parts])
        sds = np.array([part.bands["sd"] for part in self.parts])
        mean = weights @ means
        sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))
        pool = np.vstack([part.shared for part in self.parts])
        quantiles = bands_of(pool) if np.isfinite(pool[:, 0]).any() else likeliest.bands
        return quantiles | {"mean": mean, "sd": sd}

    def peak(self) -> Statistics:
        """A failed draw may be a collapse, so the quantiles place it above all others; the moments leave it out."""
        peaks = np.concatenate([part.peaks for part in self.parts])
        counts = [len(part.extremes) for part in self.parts]
        shares = np.repeat(self.weights / counts, counts)
        ran = np.isfinite(peaks)
        mean = np.average(peaks[ran], weights=shares[ran])
        sd = np.sqrt(np.average((peaks[ran] - mean) ** 2, weights=shares[ran]))
        order = np.argsort(peaks)
        places = np.searchsorted(np.cumsum(shares[order]), list(LEVELS.values()))
        return Statistics(*plain([mean, sd, *peaks[order][places]]))

    def chance(self, limit: Limit) -> Chance:
        weights = self.weights
        chances = np.array([limit.passed(part.extremes).mean() for part in self.parts])
        sizes = np.array([part.size for part in self.parts])
        return Chance(
            probability=min(float(weights @ chances), 1.0),
            error=float(np.sqrt(weights**2 @ (chances * (1 - chances) / sizes))),
            resolution=min(float((UNSEEN * weights / sizes).max()), 1.0),
        )
