"""A test as a model sees it: the inputs that drove it, and the times at which its outputs are wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from hvf.arrays import Array
from hvf.expressions import Expr
from hvf.units import Unit

Use = Literal["fit", "holdout", "predict"]
Interpolation = Literal["linear", "cubic", "hold"]


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples in SI units. A fixed delay is already in ``time``; ``delay`` is one that depends on parameters.

    ``assumed`` marks a sampled signal whose interpolation the study left to the default.
    """

    time: Array
    values: Array
    unit: Unit | None = None
    interpolation: Interpolation = "linear"
    delay: Expr | None = None
    assumed: bool = False


@dataclass(frozen=True, eq=False)
class Record:
    """``start`` is when the simulation starts. Where ``timed`` is false, times are row numbers from 0."""

    name: str
    use: Use
    inputs: Mapping[str, Signal]
    times: Mapping[str, Array]
    start: float = 0.0
    timed: bool = True

    def smoothed(self) -> "Record":
        """The same record with cubic interpolation wherever linear was assumed."""
        cubic = {n: replace(s, interpolation="cubic") for n, s in self.inputs.items() if s.assumed}
        return replace(self, inputs={**self.inputs, **cubic})
