"""Model kinds. A `Model` is what the study states; bound to a record and a class's parameters, it is a `Simulator`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.language.reverse import Slopes
from hvf.models.records import Record, SeriesRecord

if TYPE_CHECKING:
    from hvf.kernel import Finish
    from hvf.models.matrices.model import Matrices
    from hvf.models.structure.lumped import NaturalModes
    from hvf.models.structure.members import Device


class Status(IntEnum):
    """A failed set has zero likelihood. A lost one (a time-out, a dead worker) says nothing about its parameters."""

    OK = 0
    FAILED = 1
    LOST = 2


@dataclass(frozen=True, eq=False)
class Prediction:
    """Per output, ``[n, ...]``. NaN marks a failed set too. ``complaints`` holds what a solver said, by row."""

    outputs: Mapping[str, Array]
    status: Array | None = None
    complaints: Mapping[int, str] = field(default_factory=dict)


Runner = Callable[[Values, int, int], Prediction]
"""Of the values, their count and the level."""


@dataclass(frozen=True, eq=False)
class Simulator:
    """One class's model on one record. Its fields are all that its results depend on: they make the cache key."""

    record: Record

    @property
    def costly(self) -> bool:
        """Whether sets are simulated one at a time, each worth saving as it ends."""
        return False

    @property
    def group(self) -> int:
        """The most sets that one call to a user's solver takes."""
        return 1

    @property
    def solver(self) -> object:
        """The user's solver that it calls, if any. Classes may share one."""
        return None

    @property
    def patience(self) -> int:
        """How many first sets may all fail before a user's solver counts as broken; 0 for hvf's own models."""
        return 0

    @property
    def has_memory(self) -> bool:
        """Whether an output depends on earlier samples of the input."""
        return True

    def has_gradient(self, level: int) -> bool:
        return False

    def gradient(self, values: Values, count: int, level: int, by_output: Mapping[str, Array]) -> Slopes:
        """From the slopes of some quantity in each output ``[n, ...]``, its slope in each parameter ``[n]``."""
        raise NotImplementedError

    @property
    def can_finish(self) -> bool:
        """Whether `finishing` works."""
        return False

    def finishing(self, finishes: Mapping[str, "Finish"]) -> "Runner":
        """Like `run`, but these outputs are filtered, thinned or summed before they leave compiled code."""
        raise NotImplementedError

    @property
    def compiled(self) -> bool:
        """Whether it is all machine code, so that a short simulation costs next to nothing."""
        return False

    @property
    def may_pulse(self) -> bool:
        """Whether something brief may happen between two steps, and so be missed alike by a step and its half."""
        return False

    @property
    def given_draws(self) -> Mapping[str, Array]:
        """By parameter, the only ``z`` that it knows the outputs for. Empty if it can run any."""
        return {}

    @property
    def starts(self) -> Array | None:
        """Rows of ``z`` near the optima, where the data themselves have shown them. No search could better those."""
        return None

    def steps(self, level: int) -> int:
        """Time steps in one simulation after ``level`` halvings; 0 if hvf does not choose the step."""
        return 0

    def run(self, values: Values, count: int, level: int) -> Prediction:
        """Simulate ``count`` sets of the sampled parameters. A set's result depends on its parameters alone."""
        raise NotImplementedError


@dataclass(frozen=True)
class Gauge:
    """An inner motion of a model, such as an element's stretch, with its SI unit if that is known."""

    reading: Expr
    unit: str = ""


@dataclass(frozen=True)
class Loop:
    """A nonlinear element's force against its stretch. ``factors`` are those by which it degrades, by name."""

    element: str
    stretch: Expr
    force: Expr
    elastic: bool
    factors: Mapping[str, Expr] = field(default_factory=dict)


class Model:
    """A frozen dataclass. Code outside the kinds asks it what it can do, and never which kind it is."""

    gives: ClassVar[tuple[type[Record], ...]] = (SeriesRecord,)
    """The kinds of record that it can be bound to."""
    finds_its_modes: ClassVar[bool] = False
    """Whether its posterior's peak was found as the study was read."""
    takes_new_outputs: ClassVar[bool] = False
    """Whether `with_outputs` works."""
    runs_new_sets: ClassVar[bool] = True
    """False for results that were computed elsewhere."""

    def bind(self, record: Any, bindings: Mapping[str, Expr]) -> Simulator:
        """``record`` is of a kind in `gives`. ``bindings`` has the study's parameters in terms of the sampled ones."""
        raise NotImplementedError

    @property
    def formulas(self) -> Mapping[str, Expr]:
        """The outputs that the study writes as expressions."""
        return {}

    def with_outputs(self, outputs: Mapping[str, Expr]) -> "Model":
        """With these as well as its own. Only a model with `gauges` or `loops` is given any."""
        return self

    @property
    def gauges(self) -> Mapping[str, Gauge]:
        """By a name that can stand in a sentence. They show how hard a record drives it when an output saturates."""
        return {}

    def loops(self, bindings: Mapping[str, Expr]) -> Sequence[Loop]:
        """Of its nonlinear elements, those with memory first."""
        return ()

    @property
    def devices(self) -> Mapping[str, "Device"]:
        """Its elements by name, if it is built of any."""
        return {}

    def natural_modes(self, bindings: Mapping[str, Expr], values: Values, count: int) -> "NaturalModes | None":
        """At rest, for ``count`` sets of the sampled parameters. None if it has none to show."""
        return None

    @property
    def reducible(self) -> "Matrices | None":
        """Itself, if it can run on a reduced basis."""
        return None

    def reduced_like(self, fitted: "Model") -> "Model":
        """On the basis that the stages found for ``fitted``, which differs from it in its outputs at most."""
        return self
