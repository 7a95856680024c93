"""Where the steps of a simulation fall, and what is read at each node."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.kernel.drives import COLUMNS, CONSTANT, Drive, fill_pieces
from hvf.kernel.layout import PLAN
from hvf.kernel.readout import Readout


class Timeline:
    """One drive per input of a system, and one increasing array of sample times per output.

    ``stepped`` says that the system has states. Without them only the output times are visited.

    Attributes:
        nodes: The times visited. No input has a sample between two of them.
        coarsest: The longest step at level 0.
        tolerance: Times that differ by no more than this are the same time.
        table: The pieces of all drives, one after another (see `fill_pieces`).
        rows: ``[nodes, drives]``, the piece that holds each node and the interval after it.
        spans: ``[drives, 4]``: the first row, the number of samples, the first time and the mean spacing.
        samples: ``[all output samples, 2]`` in the order of time: which output, and which of its samples.
        due: ``samples[due[i]:due[i + 1]]`` fall on node i.
        lengths: Each output's number of samples.
    """

    def __init__(self, drives: Sequence[Drive], times: Sequence[Array], start: float, stepped: bool) -> None:
        outputs = [np.asarray(time, dtype=float) for time in times]
        inputs = [np.asarray(drive.time, dtype=float) for drive in drives]
        wanted = np.concatenate([np.empty(0), *outputs])
        end = wanted.max(initial=start)
        finest, typical = _spacings(inputs + outputs)
        finest = min(finest, end - start or np.inf)
        self.tolerance = float(max(1e-6 * finest if finest < np.inf else 0, 4 * np.spacing(max(abs(start), abs(end)))))
        self.stepped = stepped

        visited = [wanted]
        if stepped or not len(wanted):
            visited += [np.array([start], dtype=float)]
            visited += [time[slice(*np.searchsorted(time, [start, end]))] for time in inputs]
        self.nodes = _merged(visited, self.tolerance)
        self.coarsest = min(typical, _typical_gap(self.nodes))

        self._index_outputs([len(time) for time in outputs], np.searchsorted(self.nodes, wanted))
        self._index_inputs(drives, inputs)
        self._plans: dict[tuple[int, int], tuple[int, object]] = {}
        self._steps: dict[int, int] = {}

    def _index_inputs(self, drives: Sequence[Drive], times: list[Array]) -> None:
        self.table = np.zeros((sum(len(time) + 1 for time in times), COLUMNS))
        self.rows = np.empty((len(self.nodes), len(drives)), dtype=np.int32)
        self.spans = np.empty((len(drives), 4))
        first = 0
        for column, time in enumerate(times):
            fill_pieces(self.table[first : first + len(time) + 1], drives[column])
            self.rows[:, column] = first + np.searchsorted(time, self.nodes + self.tolerance, side="right")
            spacing = (time[-1] - time[0]) / (len(time) - 1) if len(time) > 1 else 1.0
            self.spans[column] = first, len(time), time[0], spacing
            first += len(time) + 1

    def _index_outputs(self, lengths: list[int], nodes: Array) -> None:
        self.lengths, bounds = lengths, np.cumsum([0, *lengths])
        order = np.argsort(nodes, kind="stable")
        output = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[order]
        self.samples = np.stack([output, order - bounds[output]], axis=1, dtype=np.int32)
        self.due = np.searchsorted(nodes[order], np.arange(len(self.nodes) + 1)).astype(np.int64)

    @cached_property
    def readout(self) -> Readout:
        """Of every sample as it is."""
        return Readout(self.lengths)

    @cached_property
    def is_even(self) -> bool:
        """Whether all steps of level 0 are equally long. Rounded times can give some intervals one step more."""
        if len(self.nodes) < 2 or np.ptp(self.counts(0)[:-1]):
            return False
        even = np.linspace(self.nodes[0], self.nodes[-1], len(self.nodes))
        return bool(np.abs(self.nodes - even).max() <= self.tolerance)

    @cached_property
    def degrees(self) -> tuple[int, ...]:
        """Of each drive's pieces."""
        pieces = (self.table[first : first + samples + 1] for first, samples in self.spans[:, :2].astype(int))
        return tuple(int(np.flatnonzero(rows[:, CONSTANT:].any(axis=0)).max(initial=0)) for rows in pieces)

    def counts(self, level: int) -> Array:
        """How many equal steps follow each node: the fewest that are no longer than ``coarsest / 2**level``."""
        counts = np.zeros(len(self.nodes), dtype=np.int64)
        if self.stepped:
            ratios = np.diff(self.nodes) / self.coarsest
            rounding = self.tolerance / self.coarsest * np.maximum(ratios, 1)
            counts[:-1] = np.maximum(np.ceil((ratios - rounding) * 2.0**level), 1)
        return counts

    def steps(self, level: int) -> int:
        """Runge-Kutta steps in one simulation."""
        if level not in self._steps:
            self._steps[level] = int(self.counts(level).sum())
        return self._steps[level]

    def plan(self, level: int, halvings: int = 0) -> int:
        """The address of this level's `PLAN`, which stays valid as long as the timeline lives.

        An exact step takes further ``halvings`` within itself.
        """
        if (level, halvings) not in self._plans:
            counts = self.counts(level)
            own = {
                "counts": counts,
                "lengths": np.diff(self.nodes, append=self.nodes[-1]) / np.maximum(counts, 1),
                "tolerance": np.array([self.tolerance]),
                "spacing": np.array([np.ptp(self.nodes) / max(counts.sum(), 1)]),
                "halvings": np.array([halvings], dtype=np.int64),
            }
            arrays = vars(self) | own
            words = np.array([arrays[name].ctypes.data for name in PLAN], dtype=np.uint64)
            # Of two threads that race here the first must win, as it may be running on its plan already.
            self._plans.setdefault((level, halvings), (words.ctypes.data, (words, own)))
        return self._plans[level, halvings][0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}


def _spacings(signals: list[Array]) -> tuple[float, float]:
    """The smallest spacing and the smallest median spacing, or infinity where no signal has two samples."""
    smallest = typical = np.inf
    for spacings in (np.diff(time) for time in signals if len(time) > 1):
        smallest, typical = min(smallest, float(spacings.min())), min(typical, float(np.median(spacings)))
    return smallest, typical


def _merged(times: list[Array], tolerance: float) -> Array:
    """All the times in order. Of those that are within the tolerance of each other, the last stands for all."""
    ordered = np.sort(np.concatenate(times), kind="stable")
    return np.asarray(ordered[np.diff(ordered, append=np.inf) > tolerance])


def _typical_gap(nodes: Array) -> float:
    """Half the time is spent in gaps at least this long.

    Interleaved signals make gaps shorter than any signal's spacing. A longer coarsest step would leave most of them
    whole at the next level, and two equal results would pass for convergence.
    """
    gaps = np.sort(np.diff(nodes))
    elapsed = np.cumsum(gaps)
    return float(gaps[np.searchsorted(elapsed, elapsed[-1] / 2)]) if len(gaps) else 1.0
