"""What an evaluator can run: a forward model whose sets are rows of numbers, and whose outputs become signals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.models.forward import Forward, Simulated


@dataclass(frozen=True, eq=False)
class Batch:
    """Simulated sets: per signal the prediction ``[n, N]``, and per set its `Status` and its halvings of the step."""

    values: Values
    predicted: list[Array]
    status: Array
    level: Array
    complaints: dict[int, str]

    def one(self, row: int) -> "Batch":
        pick = slice(row, row + 1)
        predicted = [part[pick] for part in self.predicted]
        return Batch(of_sets(self.values, pick), predicted, self.status[pick], self.level[pick], {})


class Batched:
    """A frozen dataclass, whose fields are all that its results depend on."""

    @property
    def forward(self) -> Forward:
        raise NotImplementedError

    @property
    def dimension(self) -> int:
        """The numbers in a row."""
        raise NotImplementedError

    @property
    def lengths(self) -> list[int]:
        """Of each signal."""
        raise NotImplementedError

    def values(self, z: Array) -> dict[str, Array]:
        """The parameter values of the rows ``z``."""
        raise NotImplementedError

    def signals(self, simulated: Simulated, values: Values) -> list[Array]:
        raise NotImplementedError

    @cached_property
    def size(self) -> int:
        """The length of all signals together."""
        return sum(self.lengths)

    @cached_property
    def width(self) -> int:
        """The numbers that one set holds in memory."""
        return self.size + self.forward.width

    @cached_property
    def at_a_time(self) -> int:
        """Of those numbers, how many NumPy works on at once. Behind compiled code it takes one signal after another."""
        share = max(self.lengths, default=1) / max(self.size, 1) if self.forward.compiled else 1
        return max(int(share * self.width), 1)

    def named(self, z: Array) -> dict[str, float]:
        """The parameter values of one model."""
        return {name: float(value[0]) for name, value in self.values(z[None]).items()}

    def observe(self, simulated: Simulated, values: Values) -> Batch:
        return Batch(values, self.signals(simulated, values), simulated.status, simulated.level, simulated.complaints)

    def simulate(self, values: Values, count: int, level: int, retry: bool = True) -> Batch:
        with np.errstate(all="ignore"):
            return self.observe(self.forward.run(values, count, level, retry), values)
