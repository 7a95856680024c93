"""The states of elements that start stretched: those that one slow, steady pull from rest leaves in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hvf.arrays import Array, Values
from hvf.kernel import State
from hvf.language.expressions import TIME, Expr, substitute, symbol
from hvf.language.reverse import Slopes
from hvf.models.equations import KernelSimulator, Linearised
from hvf.models.records import SeriesRecord
from hvf.models.structure.local import rate_when_held, relaxes, vanishes
from hvf.models.structure.members import Member

DURATION = 1e6
"""In seconds: so slow that no law feels the speed."""
HALVINGS = 12
"""4,096 steps, which keep a Bouc-Wen law stable over a pull of some thousand times its yield stretch."""


def can_be_pulled(member: Member) -> bool:
    """Not if its states depend on how long it was held, unless they just fall back to their values at rest."""
    states = member.responses({})[0].states
    relaxing = [state for state in states if relaxes(state)]
    if not relaxing:
        return True
    rest = {state.name: state.initial for state in states}
    settled = all(vanishes(substitute(rate_when_held(state), rest)) for state in relaxing)
    return settled and len(relaxing) == len(states)


def pulled(member: Member, bindings: Mapping[str, Expr], stretches: Sequence[Expr]) -> tuple[State, ...]:
    """Its states during the pull. There are none to follow if they have all relaxed by the time of release."""
    if member.relaxes(bindings):
        return ()
    rates = [stretch / DURATION for stretch in stretches]
    return member.act(bindings, [rate * TIME for rate in rates], rates).states


def at_release(state: str) -> str:
    """The name of the derived parameter that holds a state's value after the pull."""
    return f"released {state}"


@dataclass(frozen=True, eq=False)
class Pull:
    """Gives the derived parameters of `at_release`."""

    simulator: KernelSimulator

    @classmethod
    def of(cls, states: Sequence[State]) -> "Pull":
        times = {at_release(state.name): np.array([0.0, DURATION]) for state in states}
        outputs = tuple(symbol(state.name) for state in states)
        return cls(KernelSimulator(SeriesRecord("pull", "predict", {}, times), tuple(states), outputs))

    def __call__(self, values: Values, count: int) -> dict[str, Array]:
        histories = self.simulator.run(values, count, HALVINGS).outputs
        return {name: history[:, -1] for name, history in histories.items()}

    def has_gradient(self) -> bool:
        return self.simulator.has_gradient(HALVINGS)

    def linearised(self, values: Values, count: int) -> Linearised:
        return Linearised(self(values, count), partial(self._pulled_back, values, count))

    def _pulled_back(self, values: Values, count: int, by_derived: Slopes) -> Slopes:
        at_ends = {name: np.zeros((count, 2)) for name in self.simulator.record.times}
        for name, slopes in at_ends.items():
            slopes[:, 1] = by_derived.get(name, 0.0)
        return self.simulator.gradient(values, count, HALVINGS, at_ends)
