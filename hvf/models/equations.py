"""The `equations` kind: differential equations, updates and formulas, run on the kernel."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from hvf.arrays import Array, Values
from hvf.kernel import (
    Drive,
    Finish,
    Input,
    Readout,
    State,
    Stepper,
    System,
    Timeline,
    guard_roots,
    substituted,
)
from hvf.language.expressions import TIME, ZERO, Expr, substitute, substitute_all, symbol, walk
from hvf.language.reverse import Slopes, summed
from hvf.models import Gauge, Model, Prediction, Runner, Simulator
from hvf.models.pulses import may_pulse
from hvf.models.records import SeriesRecord


class Linearised(NamedTuple):
    """Derived parameters; and from some quantity's slopes in them, what they add to its slopes in the others."""

    values: dict[str, Array]
    pulled_back: Callable[[Slopes], Slopes]


class Derived(Protocol):
    """Parameters that no expression can give, such as those that need an eigenvalue."""

    def __call__(self, values: Values, count: int) -> dict[str, Array]: ...

    def has_gradient(self) -> bool: ...

    def linearised(self, values: Values, count: int) -> Linearised: ...


def rate_of(input_name: str, order: int = 1) -> str:
    """The name of an input's time derivative."""
    return input_name + "'" * order


def _kernel_name(parameter: str) -> str:
    """In the kernel ``t`` is the time, but in a study it may be a thickness."""
    return "parameter t" if parameter == TIME.name else parameter


def _by_kernel_name(values: Values) -> Values:
    return {_kernel_name(name): value for name, value in values.items()}


def _in_kernel_names(of_parameters: Expr) -> Expr:
    return substitute(of_parameters, {name: symbol(_kernel_name(name)) for name in of_parameters.names})


def _anonymous(system: System) -> System:
    """With a record's own parameters named by their place, so that records which are alike share one kernel."""
    own = {name: symbol(f"own {k}") for k, name in enumerate(system.parameters) if "[" in name}
    if not own:
        return system
    parameters = tuple(own[name].name if name in own else name for name in system.parameters)
    inputs = tuple(replace(each, delay=each.delay and substitute(each.delay, own)) for each in system.inputs)
    return System(parameters, inputs, substituted(system.states, own), tuple(substitute_all(system.outputs, own)))


class _Plan(NamedTuple):
    system: System
    timeline: Timeline


def _planned(record: SeriesRecord, states: tuple[State, ...], outputs: tuple[Expr, ...]) -> _Plan:
    """Where a root can fail, one more output says at the end whether it did."""
    guarded = guard_roots(states, outputs)
    outputs, times = guarded.outputs, list(record.times.values())
    if guarded.crossed != ZERO:
        outputs += (guarded.crossed,)
        times.append(np.concatenate(times).max(keepdims=True, initial=record.start))
    expressions = [*outputs, *(part for state in guarded.states for part in state.parts.values())]
    names = {node.name for node in walk(expressions) if node.op == "name"}
    parameters = names - {TIME.name, *(state.name for state in guarded.states)}
    inputs, drives = [], []
    for name, signal in sorted(record.inputs.items()):
        delay = signal.delay and _in_kernel_names(signal.delay)
        for order in range(3):
            key = rate_of(f"input {name}", order)
            if key not in names:
                continue
            parameters.remove(key)
            if delay:
                parameters |= delay.names
            inputs.append(Input(key, delay))
            drives.append(Drive(signal.time, signal.values, signal.interpolation, order))
    system = System(tuple(sorted(parameters)), tuple(inputs), guarded.states, outputs)
    return _Plan(system, Timeline(drives, times, record.start, stepped=bool(states)))


def for_kernel(record: SeriesRecord, bindings: Mapping[str, Expr]) -> dict[str, Expr]:
    """Bindings that keep the study's parameters and inputs apart from the kernel's own names."""
    parameters = {name: _in_kernel_names(value) for name, value in bindings.items()}
    return parameters | {name: symbol(f"input {name}") for name in record.inputs}


@dataclass(frozen=True)
class Equations(Model):
    states: tuple[State, ...]
    outputs: Mapping[str, Expr]

    takes_new_outputs: ClassVar[bool] = True

    @property
    def formulas(self) -> Mapping[str, Expr]:
        return self.outputs

    def with_outputs(self, outputs: Mapping[str, Expr]) -> "Equations":
        return replace(self, outputs={**self.outputs, **outputs})

    @property
    def gauges(self) -> Mapping[str, Gauge]:
        return {f"the state {state.name}": Gauge(symbol(state.name)) for state in self.states}

    def bind(self, record: SeriesRecord, bindings: Mapping[str, Expr]) -> "KernelSimulator":
        names = for_kernel(record, bindings) | {state.name: symbol(f"state {state.name}") for state in self.states}
        outputs = substitute_all((self.outputs[name] for name in record.times), names)
        return KernelSimulator(record, substituted(self.states, names), tuple(outputs))


@dataclass(frozen=True, eq=False)
class KernelSimulator(Simulator):
    """``outputs`` has one expression for each entry of ``record.times``."""

    record: SeriesRecord
    states: tuple[State, ...]
    outputs: tuple[Expr, ...]
    derived: tuple[Derived, ...] = ()

    @property
    def has_memory(self) -> bool:
        return bool(self.states)

    @property
    def compiled(self) -> bool:
        return True

    @cached_property
    def may_pulse(self) -> bool:
        system = self._plan.system
        moving = {state.name for state in system.states} | {signal.name for signal in system.inputs}
        return may_pulse([state.change for state in self.states], moving)

    @cached_property
    def _plan(self) -> _Plan:
        return _planned(self.record, self.states, self.outputs)

    def steps(self, level: int) -> int:
        return self._plan.timeline.steps(level) if self.states else 0

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(_anonymous(self._plan.system), self._plan.timeline)

    @property
    def can_finish(self) -> bool:
        return True

    def finishing(self, finishes: Mapping[str, Finish]) -> Runner:
        lengths = self._plan.timeline.lengths
        each = [finishes.get(name, Finish()) for name in self.record.times]
        return partial(self.run, readout=Readout(lengths, each + [Finish()] * (len(lengths) - len(each))))

    def run(self, values: Values, count: int, level: int, readout: Readout | None = None) -> Prediction:
        own = _by_kernel_name(values)
        parameters = self._parameters(own, (source(own, count) for source in self.derived), count)
        results = self._stepper.integrate(parameters, level, readout)
        if len(results) > len(self.outputs):
            crossed = results.pop()[:, 0] != 0
            for result in results:
                result[crossed] = np.nan
        return Prediction(dict(zip(self.record.times, results, strict=True)))

    def has_gradient(self, level: int) -> bool:
        return self._stepper.has_slopes(level) and all(source.has_gradient() for source in self.derived)

    def gradient(self, values: Values, count: int, level: int, by_output: Mapping[str, Array]) -> Slopes:
        system = self._plan.system
        own = _by_kernel_name(values)
        given = [by_output[name] for name in self.record.times]
        given += [np.zeros((count, 1))] * (len(system.outputs) - len(given))  # for the output that watches the roots
        derived = [source.linearised(own, count) for source in self.derived]
        parameters = self._parameters(own, (each.values for each in derived), count)
        table = self._stepper.slopes(parameters, level, given)
        found = dict(zip(system.parameters, table.T, strict=True))
        found = summed([found, *(each.pulled_back(found) for each in derived)])
        return {name: found[_kernel_name(name)] for name in values if _kernel_name(name) in found}

    def _parameters(self, values: Values, derived: Iterable[Values], count: int) -> Array:
        """As the kernel takes them."""
        names, known = self._plan.system.parameters, dict(values)
        for more in derived:
            known |= more
        parameters = np.empty((count, len(names)))
        for k, name in enumerate(names):
            parameters[:, k] = known[name]
        return parameters
