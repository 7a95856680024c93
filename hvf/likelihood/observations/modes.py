"""Measured modes: each is paired with a mode of the model, and compared by frequency and by MAC or shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.units import FREQUENCY, Dimension, Unit, power_of_cycles
from hvf.likelihood.channel import Abscissa, Channel
from hvf.likelihood.observations import Observation
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES, Record

MAC = "mac"
SPARE_MODES = 5
"""How many modes of the model a test may have missed."""
REPEATED_IN_MODEL, REPEATED_IN_TEST = 1e-4, 1e-3
"""Frequencies whose relative gap is under this are one repeated frequency."""
UNSEEN = 1e-6
"""A shape this small beside the others has nodes at all the sensors, and what is left of it is rounding."""


def unit_rows(shapes: Array) -> Array:
    lengths = np.sqrt((shapes * shapes).sum(axis=-1, keepdims=True))
    return shapes / np.where(lengths == 0, 1.0, lengths)


def mac(first: Array, second: Array) -> Array:
    """(a·b)² / (a·a)(b·b) for each row a of ``first[..., i, sensors]`` and row b of ``second``: ``[..., i, j]``."""
    return _products(unit_rows(first), unit_rows(second)) ** 2


def _products(first: Array, second: Array) -> Array:
    # One product per set, always on the same memory layout, so that a set's last bits do not depend on its batch.
    return np.ascontiguousarray(first) @ np.ascontiguousarray(second.swapaxes(-1, -2))


def _along(units: Array, shapes: Array) -> Array:
    return (units * shapes).sum(axis=-1, keepdims=True)


def _span(shapes: Array) -> Array:
    """Orthonormal rows that span the same space. Rows that the sensors cannot tell apart give rows of zeros."""
    _, sizes, rows = np.linalg.svd(shapes, full_matrices=False)
    span = np.zeros_like(shapes)
    span[..., : rows.shape[-2], :] = rows * (sizes > UNSEEN * sizes[..., :1])[..., None]
    return span


def _projected(shapes: Array, span: Array) -> Array:
    return _products(shapes, span) @ np.ascontiguousarray(span)


def _runs(tied: Array) -> list[Array]:
    """The groups of two or more neighbours, where ``tied[k]`` joins k and k + 1."""
    return [run for run in np.split(np.arange(len(tied) + 1), np.flatnonzero(~tied) + 1) if len(run) > 1]


def _assign(scores: Array) -> Array:
    """Per set, a distinct column for each row of ``scores[n, i, j]``, so that their sum is largest."""
    chosen = scores.argmax(axis=2)
    if (clashes := np.flatnonzero((np.diff(np.sort(chosen, axis=1), axis=1) == 0).any(axis=1))).size:
        from scipy.optimize import linear_sum_assignment

        for k in clashes:
            chosen[k] = linear_sum_assignment(scores[k], maximize=True)[1]
    return chosen


@dataclass(frozen=True, eq=False)
class Modes(Observation):
    """``frequencies[m]`` in Hz and ``shapes[m, sensors]``. Without shapes, mode i is the model's ``places[i]``.

    A shape is NaN at a sensor that missed it. The channels are the frequencies; then, if ``compared`` names it, the MAC
    matrix or the shapes; and then the damping ratios of the modes ``damped``, if there are any.
    """

    frequencies: Array
    places: Array
    shapes: Array | None = None
    compared: str | None = None
    damped: Array | None = None

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        frequencies = outputs[FREQUENCIES]
        chosen, compared = np.broadcast_to(self.places, (len(frequencies), len(self.places))), []
        if self.shapes is not None:
            chosen, shapes = self.pair(frequencies, outputs[SHAPES])
            compared = self._counterparts(shapes)
        if self.damped is not None:
            compared.append(np.take_along_axis(outputs[DAMPING], chosen[:, self.damped], axis=1))
        return [np.take_along_axis(frequencies, chosen, axis=1), *compared]

    @property
    def channel_count(self) -> int:
        return 1 + (self.shapes is not None and self.compared is not None) + (self.damped is not None)

    @property
    def has_gradient(self) -> bool:
        return self.damped is None and (self.shapes is None or not self._repeats)

    def pulled_back(self, outputs: Mapping[str, Array], by_channel: Sequence[Array]) -> dict[str, Array]:
        """The pairing is held, as it changes only by jumps."""
        by_frequency, by_shape = np.zeros(outputs[FREQUENCIES].shape), np.zeros(outputs[SHAPES].shape)
        sets, chosen = np.arange(len(by_frequency))[:, None], self.places
        if self.shapes is not None:
            chosen, paired = self.pair(outputs[FREQUENCIES], outputs[SHAPES])
            if self.compared is not None:
                by_shape[sets, chosen] = self._by_paired(paired, by_channel[1])
        by_frequency[sets, chosen] = by_channel[0]
        return {FREQUENCIES: by_frequency, SHAPES: by_shape}

    def _by_paired(self, paired: Array, slopes: Array) -> Array:
        """`_counterparts`, backwards."""
        count, modes, sensors = paired.shape
        units = unit_rows(paired)
        if self.compared == MAC:
            measured = unit_rows(self._filled)
            by_unit = 2 * (slopes.reshape(count, modes, modes).swapaxes(1, 2) * _products(units, measured)) @ measured
        else:
            by_entry = np.zeros((count, sensors, modes))
            by_entry[:, self._seen.T] = slopes
            by_entry = by_entry.swapaxes(1, 2)
            by_unit = by_entry * _along(units, self._filled) + self._filled * _along(units, by_entry)
        lengths = _along(units, paired)
        return (by_unit - units * _along(units, by_unit)) * self._seen / np.where(lengths == 0, np.inf, lengths)

    def _counterparts(self, shapes: Array) -> list[Array]:
        if self.compared is None:
            return []
        if self.compared == MAC:
            return [mac(self._filled, shapes).reshape(len(shapes), -1)]
        shapes = unit_rows(shapes)
        scaled = shapes * _along(shapes, self._filled)
        return [scaled.swapaxes(1, 2).reshape(len(shapes), -1).compress(self._seen.T.ravel(), axis=1)]

    def pair(self, frequencies: Array, shapes: Array) -> tuple[Array, Array]:
        """The model's mode for each measured one, ``[n, m]``, and its shape, ``[n, m, sensors]``."""
        shapes = np.ascontiguousarray(np.where(np.isfinite(shapes), shapes, 0.0))
        sizes = np.abs(shapes).max(axis=2, keepdims=True)
        shapes *= sizes > UNSEEN * sizes.max(axis=1, keepdims=True)
        tied = np.diff(frequencies, axis=1) < REPEATED_IN_MODEL * frequencies[:, 1:]
        if not tied.any():
            return self._pair_alike(shapes, [])
        chosen = np.empty((len(shapes), len(self.places)), dtype=int)
        paired = np.empty((*chosen.shape, shapes.shape[2]))
        for pattern in np.unique(tied, axis=0):
            sets = (tied == pattern).all(axis=1)
            chosen[sets], paired[sets] = self._pair_alike(shapes[sets], _runs(pattern))
        return chosen, paired

    def _pair_alike(self, shapes: Array, repeats: list[Array]) -> tuple[Array, Array]:
        """For sets with the same repeated modes.

        Any mix of repeated modes is a mode too. So they are scored as one subspace, and the shape that is compared
        is the mix nearest to the measured one.
        """
        sizes = np.ones(shapes.shape[1])
        for run in repeats:
            sizes[run] = len(run)
        scores = np.empty((len(shapes), len(self.places), len(sizes)))
        views = []
        for modes in self._seen_alike:
            spans = _spans_of(shapes * self._seen[modes[0]], repeats)
            scores[:, modes] = _products(self._spans[modes], spans) ** 2
            views.append(spans)
        for run in repeats:
            scores[:, :, run] = sum(scores[:, :, k : k + 1] for k in run)
        for group in self._repeats:
            scores[:, group] = sum(scores[:, k : k + 1] for k in group) / np.minimum(sizes, len(group))
        # Where the sensors cannot tell modes apart, their order decides.
        chosen = _assign(scores - 1e-11 * (self.places[:, None] - np.arange(len(sizes))) ** 2)
        paired = np.take_along_axis(shapes, chosen[:, :, None], axis=1) * self._seen
        for modes, spans in zip(self._seen_alike, views, strict=True):
            for run in repeats:
                nearest = _projected(self._filled[modes], spans[:, run])
                paired[:, modes] = np.where(np.isin(chosen[:, modes], run)[:, :, None], nearest, paired[:, modes])
        for group in self._repeats:
            paired[:, group] = _projected(self._filled[group], _span(unit_rows(paired[:, group])))
        return chosen, paired

    @cached_property
    def _seen(self) -> Array:
        assert self.shapes is not None
        return np.isfinite(self.shapes)

    @cached_property
    def _filled(self) -> Array:
        """The shapes with 0 at a missing sensor, as the model's are given too."""
        assert self.shapes is not None
        return np.nan_to_num(self.shapes)

    @cached_property
    def _seen_alike(self) -> list[Array]:
        """The modes, grouped by the sensors that saw them."""
        return [np.flatnonzero((self._seen == seen).all(axis=1)) for seen in np.unique(self._seen, axis=0)]

    @cached_property
    def _repeats(self) -> list[Array]:
        repeats = []
        for modes in self._seen_alike:
            order = modes[np.argsort(self.frequencies[modes], kind="stable")]
            rising = self.frequencies[order]
            repeats += [order[run] for run in _runs(np.diff(rising) < REPEATED_IN_TEST * rising[1:])]
        return repeats

    @cached_property
    def _spans(self) -> Array:
        spans = unit_rows(self._filled)
        for group in self._repeats:
            spans[group] = _span(spans[group])
        return spans


def _spans_of(shapes: Array, repeats: list[Array]) -> Array:
    """The model's ``shapes[n, modes, sensors]`` with unit length, and orthogonal within each repeated frequency."""
    spans = unit_rows(shapes)
    for run in repeats:
        spans[:, run] = _span(shapes[:, run])
    return spans


@dataclass(frozen=True, eq=False)
class DampingChannel(Channel):
    """Damping ratios. ``axis`` has the number of each one's mode."""

    kind = DAMPING
    may_be_thinned = False

    def abscissa(self, record: Record) -> Abscissa:
        return Abscissa(self.axis, "Mode")


@dataclass(frozen=True, eq=False)
class FrequencyChannel(Channel):
    """In Hz. Its sigmas may be given in rad/s, or as those of eigenvalues."""

    kind = FREQUENCIES
    may_be_thinned = False

    def sigma_factor(self, unit: Unit) -> float:
        return unit.to_hertz

    def sigma_dimension(self, unit: Unit | None) -> Dimension | None:
        return FREQUENCY**2 if unit and unit.dimension == FREQUENCY**2 else FREQUENCY

    def sigmas(self, listed: Array, unit: Unit | None) -> Array:
        sigmas = super().sigmas(listed, unit)
        if unit and unit.dimension == FREQUENCY**2 and len(sigmas) == len(self):  # λ = ω², so σ_λ = 2ω·σ_ω
            return sigmas / (2 * self.measured * (2 * np.pi) ** (2 - power_of_cycles(unit)))
        return sigmas


@dataclass(frozen=True, eq=False)
class MacChannel(Channel):
    """The MAC of each measured mode with each paired one, row by row."""

    kind = MAC
    may_be_thinned = False
    is_table = True
    takes_percent = True


@dataclass(frozen=True, eq=False)
class ShapeChannel(Channel):
    """The entries of the shapes, sensor by sensor. ``axis`` has the mode of each.

    ``ordinal`` is its place in the whole table of ``modes`` columns, in which some entries may be missing.
    """

    modes: int = 1

    kind = SHAPES
    may_be_thinned = False
    is_table = True

    def sigmas(self, listed: Array, unit: Unit | None) -> Array:
        """One for each mode is like one for all. One for each entry came with the shapes, and is in their scale."""
        sigmas = super().sigmas(listed, unit)
        if len(sigmas) != self.modes or len(sigmas) == len(self):
            return sigmas
        return sigmas[self.ordinal % self.modes] * (1.0 if unit else self.bare_scales())

    def bare_scales(self) -> Array:
        """The largest entry of each shape."""
        largest = np.zeros(self.modes)
        np.maximum.at(largest, self.ordinal % self.modes, np.abs(self.measured))
        return largest[self.ordinal % self.modes]

    def abscissa(self, record: Record) -> Abscissa:
        return Abscissa(self.ordinal + 1.0, "Sample")
