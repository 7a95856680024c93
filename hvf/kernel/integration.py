"""Runs a system's machine code on a batch of parameter sets."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from hvf import stopping
from hvf.arrays import Array
from hvf.kernel import linear
from hvf.kernel.portions import batches_in_portion, portions
from hvf.kernel.readout import Readout
from hvf.kernel.system import Method, System, Variant
from hvf.kernel.timeline import Timeline

if TYPE_CHECKING:
    from hvf.kernel.linking import Kernel

_CACHE_LINE = 64
IDLE_SECONDS = 5.0
"""A kernel that has been idle so long is freed when another is made. The disk gives it back in a millisecond."""
MOST_TAPED = 1 << 21
"""Steps times states, for a gradient. Each takes up to 128 bytes on every core."""
_kernels: dict[tuple[str, Variant], "Kernel"] = {}
_compiling = threading.Lock()


def integrate(
    system: System,
    timeline: Timeline,
    parameters: Array,
    level: int,
    method: Method = Method.CLASSICAL,
    readout: Readout | None = None,
) -> list[Array]:
    """Simulate parameter sets ``[n, d]`` with the steps of a level, giving ``[n, samples]`` per output.

    A `Stepper` chooses the ``method``. A ``readout`` says what is wanted of each output.

    A set's result depends on its parameters alone, bit for bit. Any number of threads may call this at once.
    Raises `Stopped` soon after the run that this thread works for is stopped.
    """
    call = _Call(system, timeline, parameters, level, method, reverses=False)
    readout, kernel = readout or timeline.readout, call.kernel
    results = np.empty(call.sets * readout.width)
    treat = treating_code(kernel.lanes) if readout.treats else None
    run = call.entry(readout, results, readout.room)
    for portion in portions(timeline, call.level, call.sets, kernel.lanes, kernel.operations):
        run(treat, len(timeline.nodes), *portion)
    return readout.split(results, call.sets)


def has_slopes(system: System, timeline: Timeline, level: int, method: Method = Method.CLASSICAL) -> bool:
    """Not with an uncertain delay, nor if the states of all steps would fill the memory."""
    uncertain = any(signal.delay is not None and signal.delay.names for signal in system.inputs)
    return not uncertain and timeline.steps(0 if method is Method.EXACT else level) * len(system.states) <= MOST_TAPED


def slopes(
    system: System,
    timeline: Timeline,
    parameters: Array,
    level: int,
    by_output: Sequence[Array],
    method: Method = Method.CLASSICAL,
) -> Array:
    """From some quantity's slopes in each output's samples ``[n, N]``, its slopes in the parameters ``[n, d]``."""
    call = _Call(system, timeline, parameters, level, method, reverses=True)
    readout, kernel = timeline.readout, call.kernel
    given, found = np.empty(call.sets * readout.width), np.empty(parameters.shape)
    for block, values in zip(readout.split(given, call.sets), by_output, strict=True):
        block[:] = values
    run = call.entry(readout, given, timeline.steps(call.level) * len(system.states))
    size = kernel.lanes * max(batches_in_portion(timeline, call.level, kernel.operations), 1)
    for first in range(0, call.sets, size):
        run(len(timeline.nodes), first, min(first + size, call.sets), found.ctypes.data)
    return found


class _Call:
    """What both drivers are given. Exact steps are those of level 0, and take their halvings within themselves."""

    def __init__(
        self, system: System, timeline: Timeline, parameters: Array, level: int, method: Method, reverses: bool
    ) -> None:
        self.parameters = np.ascontiguousarray(parameters, dtype=np.float64)
        self.timeline, self.sets = timeline, len(parameters)
        # Machine code checks no index, so a mismatch would read and write where it must not.
        shape = self.parameters.shape
        if len(shape) != 2 or shape[1] != len(system.parameters):
            raise ValueError(f"Expected parameters of shape [n, {len(system.parameters)}], not {list(shape)}.")
        if (len(timeline.spans), len(timeline.lengths)) != (len(system.inputs), len(system.outputs)):
            raise ValueError("The timeline needs one drive per input of the system, and one array of times per output.")
        if system.states and not timeline.stepped:
            raise ValueError("A system with states needs a stepped timeline.")
        exact = method is Method.EXACT
        variant = Variant(method, timeline.degrees if exact else (), reverses)
        self.level = 0 if exact else level
        self.plan = timeline.plan(self.level, linear.HALVINGS + level if exact else 0)
        self.kernel = _kernels.get((system.digest, variant)) or _compile(system, variant)
        self.kernel.used = time.monotonic()

    def entry(self, readout: Readout, results: Array, history: int) -> Callable[..., None]:
        """The driver, with so many slots of ``history``, as a function of its further arguments."""
        if readout.lengths != self.timeline.lengths:
            raise ValueError("The readout is for other outputs than the timeline's.")
        kernel = self.kernel
        memory = np.empty(kernel.scratch + history * kernel.lanes + _CACHE_LINE // 8)
        scratch = (memory.ctypes.data + _CACHE_LINE - 1) & -_CACHE_LINE
        after_scratch = scratch + memory.itemsize * kernel.scratch
        tables = scratch, kernel.links, self.plan, readout.address
        arguments = *tables, self.parameters.ctypes.data, self.sets, results.ctypes.data, after_scratch
        self._memory = memory  # the machine code has only its address

        def run(*more: object) -> None:
            stopping.check()
            kernel.entry(*arguments, *more)

        return run


@cache
def treating_code(lanes: int) -> Callable[[int, int], None]:
    """The `treatment` of so many lanes, as a function of two addresses."""
    with _compiling:
        from hvf.kernel.linking import treating

        return treating(lanes)


def _compile(system: System, variant: Variant) -> "Kernel":
    key = system.digest, variant
    with _compiling:
        from hvf.kernel.linking import Kernel

        if key not in _kernels:
            for idle in [each for each, kernel in _kernels.items() if time.monotonic() - kernel.used > IDLE_SECONDS]:
                del _kernels[idle]
            _kernels[key] = Kernel(system, variant)
        return _kernels[key]
