"""What becomes of a batch's outputs while they are still in their lanes, so that only what is wanted is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.kernel.layout import RECIPE

SECTIONS = 4
"""Of every filter. One with fewer is filled up with sections that pass all."""
SECTION_TERMS = 5
"""A section's numbers in a `Filter.table`."""
_PASSES_ALL = 0.0, 0.0, 1.0, 0.0, 0.0


@dataclass(frozen=True, eq=False)
class Filter:
    """Second-order ``sections``, run forwards and then backwards. Each pass starts in its steady state.

    ``steady`` has each section's two states under a unit input. ``pad`` samples are mirrored about each end first.
    """

    sections: Array
    steady: Array
    pad: int

    @property
    def table(self) -> Array:
        """The whole gain; and then, of each section without its own, b₁, a₁, a₂ and the two states."""
        b0, b1, b2, _, a1, a2 = self.sections.T
        if not np.allclose(b2 / b0, 1):
            raise ValueError("A section's zeros must lie on the unit circle, as a Butterworth filter's do.")
        rows = np.tile(_PASSES_ALL, (SECTIONS, 1))
        later_gains = b0.prod() / b0.cumprod()
        rows[: len(b0)] = np.column_stack([b1 / b0, a1, a2, self.steady * later_gains[:, None]])
        return np.append(b0.prod(), rows)


@dataclass(frozen=True, eq=False)
class Finish:
    """In this order: the orthonormal rows of ``removed`` are projected out, it is filtered, and ``picks`` are kept.

    With a ``target``, all that is left of it is one number: the rms of its difference from that.
    """

    removed: Array | None = None
    filter: Filter | None = None
    picks: Array | None = None
    target: Array | None = None

    @property
    def pad(self) -> int:
        return self.filter.pad if self.filter else 0


class Readout:
    """A `Finish` for each output, of these ``lengths``.

    Attributes:
        recipes: A `RECIPE` for each output. A batch's histories lie end to end, and each has its ``start``.
        room: The slots that those histories take.
        treats: Whether any is filtered, or has something removed.
    """

    def __init__(self, lengths: Sequence[int], finishes: Sequence[Finish] | None = None) -> None:
        self.lengths = list(lengths)
        self._finishes = [Finish()] * len(lengths) if finishes is None else list(finishes)
        self._all = np.arange(max(lengths, default=0), dtype=np.int32)
        self._held: list[Array] = []
        self.recipes = np.zeros(len(lengths), dtype=[(name, np.int64) for name in RECIPE])
        self.room = 0
        widths = []
        for recipe, length, finish in zip(self.recipes, lengths, self._finishes, strict=True):
            self._write(recipe, length, finish)
            recipe["start"] = self.room + finish.pad
            self.room += length + 2 * finish.pad
            widths.append(int(recipe["count"]) if finish.target is None else 1)
        self._bounds = [0, *accumulate(widths)]
        self.recipes["place"] = self._bounds[:-1]
        self.address: int = self.recipes.ctypes.data
        self.treats = bool(self.recipes["bases"].any() or self.recipes["pad"].any())

    def _write(self, recipe: np.void, length: int, finish: Finish) -> None:
        """Machine code checks no index, so each size is checked here."""
        picks = self._all[:length] if finish.picks is None else finish.picks
        if len(picks) and not 0 <= picks.min() <= picks.max() < length:
            raise ValueError(f"An output of {length} samples lacks some of those that are picked.")
        recipe["length"], recipe["count"], recipe["picks"] = length, len(picks), self._address(picks, np.int32)
        if finish.removed is not None:
            recipe["bases"] = len(finish.removed)
            recipe["removed"] = self._address(finish.removed.reshape(len(finish.removed), length))
        if finish.filter is not None:
            if not 0 < finish.pad < length:
                raise ValueError(f"A signal of {length} samples cannot be mirrored over {finish.pad}.")
            recipe["sections"], recipe["pad"] = self._address(finish.filter.table), finish.pad
        if finish.target is not None:
            recipe["target"] = self._address(finish.target.reshape(len(picks)))

    def _address(self, array: Array, dtype: type = np.float64) -> int:
        self._held.append(np.ascontiguousarray(array, dtype=dtype))
        return self._held[-1].ctypes.data

    @property
    def width(self) -> int:
        """The numbers that are written for one set."""
        return self._bounds[-1]

    def split(self, results: Array, sets: int) -> list[Array]:
        """``[sets, samples]`` for each output."""
        ends = pairwise(self._bounds)
        return [results[sets * start : sets * stop].reshape(sets, stop - start) for start, stop in ends]

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses mean nothing in another process."""
        return Readout, (self.lengths, self._finishes)
