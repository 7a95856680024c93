"""Frequencies that are off by 2π: Hz or rpm where a formula needs rad/s, and the reverse."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from hvf.language.cycles import MixedUnits, Term, one_for_all, term_of, term_of_unit
from hvf.language.expressions import Expr
from hvf.language.units import ACCELERATION, DAMPING, FREQUENCY, STIFFNESS, Unit
from hvf.study.context import Refused
from hvf.study.nodes import Node
from hvf.study.scope import Scope, in_order, numbers_of

_POWER_OF_OMEGA = {STIFFNESS: 2, ACCELERATION: 2, DAMPING: 1}
"""As in k = m ω², a = ω² x and c = 2 ζ m ω."""


class Frequencies:
    """The `Term` of each value of one class. ``inputs`` has the inputs' units."""

    def __init__(self, scope: Scope, inputs: Mapping[str, Unit]) -> None:
        self.scope = scope
        self.inputs = inputs

    @cached_property
    def _parameters(self) -> dict[str, Term]:
        """The scope lists each parameter after those that it names."""
        known: dict[str, Term] = {}
        for name in self.scope.dimensions:
            with suppress(Refused):
                terms = [self._defined(name, node, known) for node in self.scope.nodes_of(name)]
                known[name] = one_for_all(terms)
        return known

    def of_name(self, name: str) -> Term:
        if name in self.inputs:
            return term_of_unit(self.inputs[name], name)
        return self._parameters.get(name, Term(timed=name == "t"))

    def _defined(self, name: str, node: Node, known: Mapping[str, Term]) -> Term:
        def named(other: str) -> Term:
            return known.get(other, Term(free=True))

        if node.is_scalar:
            term = self.of_value(node, named, name)
            is_plain = not self.scope.context.value(node).expr.names and node not in self.scope.context.units
            return replace(term, free=term.free or is_plain)
        terms = [self.of_value(part, named, name) for part in numbers_of(node)]
        with_units = [term for term in terms if term.unit]
        return one_for_all(with_units) if with_units else Term(free=True)

    def of_value(self, node: Node, named: Callable[[str], Term], label: str = "") -> Term:
        """Refuses a slip inside the value: in a sum, or in the argument of sin, cos or exp."""
        value = self.scope.context.value(node)
        if value.unit:
            return term_of_unit(value.unit, label or node.text)

        def in_function(argument: Term) -> None:
            if argument.timed or argument.radians == -argument.hertz:
                self.need_radians(node, argument)

        try:
            return term_of(value.expr, named, in_function)
        except MixedUnits as mixed:
            cause = f"'{mixed.term.name}' is in {mixed.term.unit}, and is set against a frequency in rad/s."
            raise self.scope.context.refuse(node, f"{cause} They differ by 2π: use one unit for both.") from None

    def need_radians(self, node: Node, term: Term) -> None:
        name = term.name
        if term.converts_rpm:
            cause = f"hvf converts '{name}' from rpm itself, so this would divide it by 60 twice."
            fix = f"For rad/s write 2 * pi * {name}."
        elif term.lacks_turn:
            cause = f"'{name}' is in {term.unit}, but it is used here as a circular frequency, which is 2π times that."
            fix = f"Write 2 * pi * {name}, or give it in rad/s. If it is a plain rate, give it in 1/s."
        elif term.has_extra_turn:
            cause = f"'{name}' is in {term.unit}, and here it comes out 2π times too large for a circular frequency."
            fix = "Only a frequency in Hz or rpm takes the 2 * pi, and only once."
        else:
            return
        raise self.scope.context.refuse(node, f"{cause} {fix}")

    def check_use(self, node: Node, term: Term, is_rate: bool = False) -> None:
        """A value that the model takes as it is, so that no later 2π can put it right."""
        refuse = self.scope.context.refuse
        need = self.scope.needs.get(node)
        if term.lacks_turn and term.radians == -term.hertz:
            raise refuse(node, f"'{term.name}' is in {term.unit}, and is set against rad/s. Use one unit for both.")
        if need == FREQUENCY and term.angular and not term.radians:
            raise refuse(node, "This is a circular frequency, in rad/s, but Hz is needed. Divide it by 2 * pi.")
        by_need = need is not None and term.frequency == _POWER_OF_OMEGA.get(need)
        drives_state = term.state and (is_rate or term.frequency == 2) and term.name not in self.inputs
        with_mass = term.frequency * term.inertia > 0 or term.frequency == -2 * term.stiffness
        if drives_state or with_mass or by_need or term.converts_rpm:
            self.need_radians(node, term)


def check_frequencies(frequencies: Frequencies, model: Node, measured: Mapping[str, Unit]) -> None:
    """``measured`` has the unit of each output."""
    scope = frequencies.scope
    for node, named, is_rate in _values(frequencies, model, frequencies.of_name):
        with suppress(Refused):
            term = frequencies.of_value(node, named)
            frequencies.check_use(node, term, is_rate)
            for name, unit in measured.items():
                if node is model["outputs"][name] and {term.angular, unit.angular} == {True, False}:
                    given, fix = ("rad/s", "Divide") if term.angular else ("Hz", "Multiply")
                    message = f"This is in {given}, but '{name}' is measured in {unit.text}. {fix} it by 2 * pi."
                    scope.context.faults.add(node, message)
    for name in _handed_on(scope):
        with suppress(Refused):
            frequencies.check_use(scope.nodes_of(name)[0], frequencies.of_name(name))


def _handed_on(scope: Scope) -> list[str]:
    """The parameters that no expression names. A solver takes them as they are."""
    nodes = [node for name in scope.dimensions for node in scope.nodes_of(name)]
    named = set(scope.used).union(*map(scope.names_in, nodes))
    return [name for name in scope.dimensions if name not in named]


Found = tuple[Node, Callable[[str], Term], bool]
"""A value, what its names mean, and whether it is a state's rate."""


def _values(frequencies: Frequencies, node: Node, named: Callable[[str], Term]) -> Iterator[Found]:
    """Every value under a part of the model, whatever its kind. A `let` counts where it is used."""
    if node in frequencies.scope.needs:
        yield node, named, False
    if node["states"] or node["let"]:
        named = _with_locals(frequencies, node, named)
    for key, part in node.entries.items():
        if key == "rates":
            yield from ((rate, named, True) for rate in part.entries.values() if rate in frequencies.scope.needs)
        elif key != "let":
            yield from _values(frequencies, part, named)
    for item in node:
        yield from _values(frequencies, item, named)


def _with_locals(frequencies: Frequencies, node: Node, outer: Callable[[str], Term]) -> Callable[[str], Term]:
    scope = frequencies.scope
    lets = {name: part for name, part in node["let"].entries.items() if part in scope.needs}
    order = in_order(scope.context, lets, {name: scope.names_in(part) for name, part in lets.items()})
    known = dict.fromkeys(node["states"].entries, Term(state=True))

    def named(name: str) -> Term:
        return known[name] if name in known else outer(name)

    def read_lets() -> None:
        for name in order:
            with suppress(Refused):
                known[name] = frequencies.of_value(lets[name], named, name)

    read_lets()
    for name, part in node["rates"].entries.items():
        with suppress(Refused):
            rate = frequencies.of_value(part, named)
            if rate.frequency == 1 and not rate.state:  # it adds up cycles or radians, as f * t does
                known[name] = replace(rate, timed=True)
    read_lets()
    return named


def in_hertz(scope: Scope, node: Node, expr: Expr) -> Expr:
    """``expr`` is the frequency at ``node``. Hz and rad/s are alike in SI, so its unit is traced to its source."""
    angular = _written_in_radians(scope, node, frozenset())
    if len(angular) > 1:
        raise scope.context.refuse(node, "This is in Hz in one record and in rad/s in another. Use one of them.")
    return expr / (2 * math.pi) if True in angular else expr


def _written_in_radians(scope: Scope, node: Node, seen: frozenset[str]) -> set[bool]:
    """True for each source of the value that is in rad/s, and False for each in Hz."""
    value = scope.context.value(node)
    if value.unit:
        return set() if value.unit.angular is None else {value.unit.angular}
    found: set[bool] = set()
    for name in value.expr.names - seen:
        for definition in scope.nodes_of(name):
            for number in numbers_of(definition):
                found |= _written_in_radians(scope, number, seen | {name})
    if True in found and value.expr.op != "name":
        message = "This computes with a frequency in rad/s, so its own unit is unclear. Give those parameters in Hz."
        raise scope.context.refuse(node, message)
    return found
