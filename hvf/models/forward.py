"""The forward model: from parameter values to the outputs on each record. It knows of no measurement and no noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.inference.families import squares
from hvf.kernel import Finish
from hvf.models import Runner, Simulator, Status

RETRY_HALVINGS, RETRY_STEPS = 6, 1 << 17
"""A set that blows up is retried with this many more halvings of the step, or up to this many steps if that is more."""
WILD = 1e3
"""An output this many times its usual size may have blown up without yet overflowing."""
SAME_ENERGY = 0.5
"""A wild response is real if a finer step changes the log of its energy by less than this."""
TRIVIAL = 500
"""Steps and samples under which a compiled simulation costs less than the Python around it."""


@dataclass(frozen=True, eq=False)
class Simulated:
    """Per record, its ``outputs`` by name. Per set, its `Status`, its halvings of the step, and what a solver said."""

    outputs: list[Mapping[str, Array]]
    status: Array
    level: Array
    complaints: dict[int, str]


@dataclass(frozen=True, eq=False)
class Trial:
    """A model on one record. ``sizes`` has the usual rms of the outputs for which it is known.

    ``names`` has the only parameters that it needs, where other records have many that it does not.
    ``finishes`` are for a simulator that `can_finish`.
    """

    simulator: Simulator
    sizes: Mapping[str, float] = field(default_factory=dict)
    names: frozenset[str] | None = field(default=None, compare=False)
    finishes: Mapping[str, Finish] = field(default_factory=dict)

    @cached_property
    def run(self) -> Runner:
        return self.simulator.finishing(self.finishes) if self.finishes else self.simulator.run

    def needed(self, values: Values) -> Values:
        return values if self.names is None else {name: values[name] for name in self.names if name in values}

    def energy(self, outputs: Mapping[str, Array]) -> Array:
        """Per set: under 1 unless it is wild, and not finite if it overflowed."""
        total = np.zeros(1)
        for name, output in outputs.items():
            wild = WILD * (self.sizes.get(name) or np.inf)
            total = total + squares(output) / (output.shape[1] * wild**2)
        return total


@dataclass(frozen=True, eq=False)
class Forward:
    """One model on some records. A *level* is a number of halvings from the coarsest step that lands on all samples."""

    trials: tuple[Trial, ...]

    @cached_property
    def simulators(self) -> list[Simulator]:
        return [trial.simulator for trial in self.trials]

    @cached_property
    def width(self) -> int:
        """The numbers that one simulation yields."""
        return sum(simulator.record.width for simulator in self.simulators)

    @cached_property
    def costly(self) -> bool:
        return any(simulator.costly for simulator in self.simulators)

    @cached_property
    def compiled(self) -> bool:
        return all(simulator.compiled for simulator in self.simulators)

    @cached_property
    def may_pulse(self) -> bool:
        return any(simulator.may_pulse for simulator in self.simulators)

    @cached_property
    def stepped(self) -> bool:
        return self.coarsest_steps > 0

    @cached_property
    def coarsest_steps(self) -> int:
        return self.steps(0)

    def steps(self, level: int) -> int:
        return sum(simulator.steps(level) for simulator in self.simulators)

    def is_trivial(self, level: int) -> bool:
        """Whether a simulation is a few hundred operations of compiled code."""
        return self.compiled and self.steps(level) + 2 * self.width < TRIVIAL

    def level_within(self, steps: int) -> int:
        """The most halvings at which a simulation takes no more than these steps."""
        return int(np.log2(steps / max(self.coarsest_steps, 1)))

    def last_retry(self, level: int) -> int:
        return max(level + RETRY_HALVINGS, self.level_within(RETRY_STEPS))

    def run(self, values: Values, count: int, level: int, retry: bool = True) -> Simulated:
        """A set that blows up on a record is retried there at finer steps before it counts as failed."""
        status, levels = np.zeros(count), np.full(count, level)
        outputs: list[Mapping[str, Array]] = []
        complaints: dict[int, str] = {}
        for trial, stepped in zip(self.trials, self._stepped, strict=True):
            needed = trial.needed(values)
            prediction = trial.run(needed, count, level)
            outputs.append(prediction.outputs)
            if prediction.status is not None:
                status = np.maximum(status, prediction.status)
                complaints.update(prediction.complaints)
            if stepped and prediction.outputs:
                last = self.last_retry(level) if retry else level
                energy, reached = _calmed(trial, prediction.outputs, needed, level, last)
                status = np.maximum(status, np.where(np.isfinite(energy), Status.OK, Status.FAILED))
                levels = np.maximum(levels, reached)
        return Simulated(outputs, status, levels, complaints)

    @cached_property
    def _stepped(self) -> list[bool]:
        return [simulator.steps(0) > 0 for simulator in self.simulators]


def _calmed(trial: Trial, outputs: Mapping[str, Array], values: Values, first: int, last: int) -> tuple[Array, Array]:
    """Overwrite the outputs of wild sets with those at finer levels. Returns each set's energy and level."""
    energy = trial.energy(outputs)
    levels = np.full(len(energy), first)
    suspects = np.flatnonzero(~(energy < 1))
    level = first
    while suspects.size and level < last:
        level = min(level + (1 if level < first + 2 else 2), last)
        again = trial.run(of_sets(values, suspects), len(suspects), level).outputs
        for name, output in outputs.items():
            output[suspects] = again[name]
        after = trial.energy(again)
        settled = (after < 1) | (np.abs(np.log(after / energy[suspects])) < SAME_ENERGY)
        energy[suspects], levels[suspects] = after, level
        suspects = suspects[~settled]
    return energy, levels
