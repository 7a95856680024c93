"""Simulated draws of one output, and their statistics, for one class or averaged over classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.prediction.request import Limit

LEVELS = {"q05": 0.05, "q50": 0.5, "q95": 0.95}
BANDS = ("mean", "sd", *LEVELS)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """``bands`` are over time, and ``extremes[n, 2]`` has each draw's lowest and highest value, or NaN if it failed.

    ``shared`` holds whole histories, as many as the class's probability earns it in the average. ``size`` is the
    number of independent draws that they are all worth.
    """

    bands: dict[str, Array]
    extremes: Array
    shared: Array
    size: float

    @staticmethod
    def of(histories: Array, extremes: Array, weight: float, size: float) -> "Ensemble":
        shared = histories[: int(np.ceil(weight * len(histories) - 0.5))]
        return Ensemble(bands_of(histories), extremes, shared.copy() if weight < 1 else shared[:0].copy(), size)

    @property
    def peaks(self) -> Array:
        return np.abs(self.extremes).max(axis=1)


def bands_of(histories: Array) -> dict[str, Array]:
    """Of the draws that could be simulated."""
    columns = np.ascontiguousarray(histories[np.isfinite(histories[:, 0])].T)
    columns.sort(axis=1)
    places = np.clip(np.array(list(LEVELS.values())) * columns.shape[1] - 0.5, 0, columns.shape[1] - 1)
    quantiles = [columns[:, int(at)] * (1 - at % 1) + columns[:, int(np.ceil(at))] * (at % 1) for at in places]
    return dict(zip(BANDS, (columns.mean(axis=1), columns.std(axis=1), *quantiles), strict=True))


def mixed_bands(parts: Sequence[Ensemble], weights: Array) -> dict[str, Array]:
    """Beck's model class averaging: the quantiles are the mixture's, never a mean of quantiles."""
    if weights.max() >= 1:
        return parts[int(weights.argmax())].bands
    means, sds = (np.array([part.bands[key] for part in parts]) for key in ("mean", "sd"))
    mean = weights @ means
    moments = {"mean": mean, "sd": np.sqrt(weights @ (sds**2 + (means - mean) ** 2))}
    pool = np.vstack([part.shared for part in parts])
    return (bands_of(pool) if np.isfinite(pool[:, 0]).any() else parts[0].bands) | moments


def peak_of(parts: Sequence[Ensemble], weights: Array) -> dict[str, float]:
    """A failed draw may be a collapse, so the quantiles place it above all others; the moments leave it out."""
    peaks = np.concatenate([part.peaks for part in parts])
    shares = np.concatenate([np.full(len(p.peaks), w / len(p.peaks)) for p, w in zip(parts, weights, strict=True)])
    ran, order = np.isfinite(peaks), np.argsort(peaks)
    mean = float(np.average(peaks[ran], weights=shares[ran]))
    sd = float(np.sqrt(np.average((peaks[ran] - mean) ** 2, weights=shares[ran])))
    places = np.searchsorted(np.cumsum(shares[order]), list(LEVELS.values()))
    return {"mean": mean, "sd": sd, **dict(zip(LEVELS, peaks[order][places].tolist(), strict=True))}


def chance_of(limit: Limit, parts: Sequence[Ensemble], weights: Array) -> dict[str, Any]:
    """``resolution`` is the least probability that so many draws would not miss: 3/n, at 95% confidence."""
    chances, sizes = np.array([limit.passed(p.extremes).mean() for p in parts]), np.array([p.size for p in parts])
    return {
        "probability": min(float(weights @ chances), 1.0),
        "error": float(np.sqrt(weights**2 @ (chances * (1 - chances) / sizes))),
        "resolution": min(float((3 * weights / sizes).max()), 1.0),
    }
