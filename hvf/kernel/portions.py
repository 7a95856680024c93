"""A long call of machine code, cut into portions. Between two of them Python can hear a signal, or a time limit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hvf.kernel.timeline import Timeline

OPERATIONS = 20_000_000
"""The work in one portion, as steps times operations in a stage. That is a few hundredths of a second."""

_ALL = 2**62


class Portion(NamedTuple):
    """Ranges of sets, of nodes, and of the steps after each node. One that starts midway has a single batch."""

    first_set: int
    stop_set: int
    first_node: int
    stop_node: int
    first_step: int = 0
    stop_step: int = _ALL


def batches_in_portion(timeline: Timeline, level: int, operations: int) -> int:
    return OPERATIONS // (operations * (timeline.steps(level) + len(timeline.nodes)))


def portions(timeline: Timeline, level: int, sets: int, lanes: int, operations: int) -> Iterator[Portion]:
    """As many whole batches as fit into a portion; or else runs of nodes; or else runs of steps."""
    budget = max(OPERATIONS // operations, 1)
    nodes = len(timeline.nodes)
    batches = batches_in_portion(timeline, level, operations)
    if batches:
        for first in range(0, sets, batches * lanes):
            yield Portion(first, min(first + batches * lanes, sets), 0, nodes)
        return
    counts = timeline.counts(level)
    before = np.concatenate([[0], np.cumsum(counts + 1)])
    for first in range(0, sets, lanes):
        batch = first, min(first + lanes, sets)
        node = 0
        while node < nodes:
            stop = int(np.searchsorted(before, before[node] + budget, side="right")) - 1
            if stop > node:
                yield Portion(*batch, node, stop)
            else:
                for step in range(0, counts[node], budget):
                    yield Portion(*batch, node, node + 1, step, step + budget)
            node = max(stop, node + 1)
