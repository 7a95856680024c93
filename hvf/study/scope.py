"""The names that one class's expressions may use, resolved down to its sampled parameters."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from hvf.errors import clip, near_miss
from hvf.inference.priors import Parameter
from hvf.language.expressions import ONE, Expr, substitute, symbol, walk
from hvf.language.syntax import NAME
from hvf.language.units import PURE, Dimension, Unit, dimension_of, parse_unit
from hvf.likelihood.hierarchical import Hierarchical
from hvf.study.carried import POSTERIOR, read_carried
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node
from hvf.study.priors import Number, StatedPrior, read_prior, without_scatter

Dimensions = Mapping[str, Dimension | None]


@dataclass(frozen=True)
class Definition:
    """A parameter: an expression of other parameters, or a prior. ``unit`` is the one that it is written in."""

    expr: Expr = ONE
    dimension: Dimension | None = None
    prior: Parameter | None = None
    per_record: bool = False
    unit: Unit | None = None

    @staticmethod
    def of(stated: StatedPrior) -> "Definition":
        unit, parameter = stated.unit, stated.parameter
        return Definition(symbol(parameter.name), unit and unit.dimension, parameter, stated.per_record, unit)


class Binding(NamedTuple):
    """Some names in one record: ``exprs`` of the sampled parameters, which are ``shared`` or the record's ``own``."""

    exprs: dict[str, Expr]
    shared: list[Parameter]
    own: list[Parameter]

    @property
    def parameters(self) -> list[Parameter]:
        return self.shared + self.own


def in_order(context: Context, nodes: Mapping[str, Node], needs: Mapping[str, Iterable[str]]) -> list[str]:
    """The names, each after those that it needs."""
    try:
        order = TopologicalSorter({name: sorted(set(needs[name]) & set(nodes)) for name in nodes}).static_order()
        return list(order)
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"This is defined by itself: {clip(' needs '.join(cycle), 200)}. Give one of them a value."
        raise context.refuse(nodes[cycle[0]], message) from None


def check_name(context: Context, name: str, node: Node, taken: Mapping[str, str]) -> None:
    """``taken`` says what each name in use stands for."""
    if not re.fullmatch(NAME, name):
        message = "cannot stand in an expression. Use letters, digits and _, starting with a letter."
        context.faults.add(node, f"The name '{clip(name)}' {message}")
    elif name == "pi" or name in taken:
        context.faults.add(node, f"'{name}' is already {taken.get(name, 'the number π')}. Rename one of them.")


@dataclass
class Scope:
    """``own`` has each record's own `parameters`, and ``inputs`` the inputs of all records. ``needs`` has every
    value that was read, with the dimension that was asked of it.

    A faulty expression is recorded and read as 1, so that the rest of the class is still checked.
    """

    context: Context
    shared: Mapping[str, Node]
    own: Mapping[str, Mapping[str, Node]]
    inputs: Dimensions
    used: dict[str, Node] = field(default_factory=dict)
    needs: dict[Node, Dimension | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._parameter_names = set(self.shared).union(*self.own.values())
        self._carried = read_carried(self.context, self.shared)
        common = self._define(self.shared, self.own)
        self._definitions = {
            r: self._define({**self.shared, **own}, {}) if own else common for r, own in self.own.items()
        }
        self._distinct = list({id(each): each for each in self._definitions.values()}.values())
        everywhere = [*self._distinct, common]
        self.dimensions = {name: d.dimension for each in everywhere for name, d in each.items()}
        self._common = common

    @property
    def taken(self) -> dict[str, str]:
        return dict.fromkeys(self.inputs, "an input") | dict.fromkeys(self.dimensions, "a parameter")

    def _define(self, nodes: Mapping[str, Node], elsewhere: Mapping[str, Mapping[str, Node]]) -> dict[str, Definition]:
        """In an order that puts each after what it needs. Names given ``elsewhere`` are left open."""
        needs = {name: self.names_in(node) for name, node in nodes.items()}
        definitions = {
            name: Definition(symbol(name)) for own in elsewhere.values() for name in own if name not in nodes
        }
        try:
            order = in_order(self.context, nodes, needs)
        except Refused:
            return {name: Definition() for name in nodes}
        for name in order:
            check_name(self.context, name, nodes[name], dict.fromkeys(self.inputs, "an input"))
            definitions[name] = Definition()
            with suppress(Refused):
                definitions[name] = self._definition(name, nodes[name], definitions)
        return definitions

    def names_in(self, node: Node) -> set[str]:
        if POSTERIOR in node.entries:
            return set()
        if node.entries:
            return {name for part in numbers_of(node) for name in self.names_in(part)}
        with suppress(Refused):
            return set(self.context.value(node).expr.names) if isinstance(node.value, str) else set()
        return set()

    def _definition(self, name: str, node: Node, known: Mapping[str, Definition]) -> Definition:
        dimensions = {other: definition.dimension for other, definition in known.items()}

        def number(part: Node) -> Number:
            value = self.context.value(part)
            dimension = self._check(part, value.expr, dimensions)
            expr = _resolved(value.expr, known)
            return Number(expr, value.unit if expr.is_number else _unit_of(expr, dimension, known))

        if POSTERIOR in node.entries:
            return self._from_posterior(name, node)
        if isinstance(node.value, dict):
            mean = without_scatter(node, number)
            if mean:
                return Definition(mean.expr, mean.unit and mean.unit.dimension)
            sampled = {other: definition.prior for other, definition in known.items() if definition.prior}
            return Definition.of(read_prior(self.context, name, node, number, sampled))
        value = self.context.value(node)
        dimension = self._check(node, value.expr, dimensions)
        return Definition(_resolved(value.expr, known), value.unit.dimension if value.unit else dimension)

    def _from_posterior(self, name: str, node: Node) -> Definition:
        if node is not self.shared.get(name):
            fix = f"Give it in the study's own `parameters` under another name, and write `{name}: that name` here."
            raise self.context.refuse(node, f"An earlier posterior is no record's own. {fix}")
        if name not in self._carried:
            raise Refused
        return Definition.of(self._carried[name])

    def _check(
        self, node: Node, expr: Expr, known: Dimensions, explain: Callable[[str], str] = lambda name: ""
    ) -> Dimension | None:
        unknown = sorted(expr.names - set(known))
        for name in unknown:
            fix = near_miss(name, known) or "Define it in `parameters`."
            if name in self.inputs or name == "t":
                fix = "Only parameters can stand here, not inputs or time."
            self.context.faults.add(node, explain(name) or f"'{clip(name)}' is not known here. {fix}")
        if unknown:
            raise Refused
        try:
            return dimension_of(expr, known, pure_factors=self._is_in_stated_units(expr, known))
        except ValueError as error:
            raise self.context.refuse(node, str(error)) from None

    def _is_in_stated_units(self, expr: Expr, known: Dimensions) -> bool:
        """The stretch and the readings of a structure have a dimension in any study, so `20 * u` may be a force."""
        named = {name for name in expr.names if _has_unit(known[name])}
        if any(name in self.inputs or name in self._parameter_names for name in named):
            return True
        lets = {name for name in named if name not in ("u", "v") and "(" not in name}
        return bool(lets) and any(map(_has_unit, [*self.dimensions.values(), *self.inputs.values()]))

    def measure(
        self, node: Node, local: Dimensions | None = None, explain: Callable[[str], str] = lambda name: ""
    ) -> tuple[Expr, Dimension | None]:
        """An expression of the parameters and the ``local`` names, as written, and its dimension."""
        try:
            value = self.context.value(node)
            self.needs.setdefault(node, None)
            for name in value.expr.names - set(local or ()):
                self.used.setdefault(name, node)
            dimension = self._check(node, value.expr, {**self.dimensions, **(local or {})}, explain)
        except Refused:
            return ONE, None
        return value.expr, value.unit.dimension if value.unit else dimension

    def expr(self, node: Node, need: Dimension | None = None, local: Dimensions | None = None) -> Expr:
        expr, dimension = self.measure(node, local)
        if need is not None and node in self.needs:
            self.needs[node] = need
        with suppress(Refused):
            self.context.check_dimension(node, dimension, need)
        return expr

    def positive(self, node: Node, need: Dimension | None = None) -> Expr:
        expr = self.expr(node, need)
        known = self.constant(expr)
        if known is not None and not known > 0:
            self.context.faults.add(node, f"This must be above 0, but it is {known:g}. Check its value.")
        return expr

    def constant(self, expr: Expr) -> float | None:
        """The value, if it is certain and the same in every record."""
        differing = self._distinct if expr.names else []
        values = {_resolved(expr, definitions) for definitions in differing} or {expr}
        value = values.pop()
        return value.value if value.is_number and not values else None

    @property
    def timely(self) -> dict[str, Dimension | None]:
        """The inputs and time, unless a parameter is called ``t``. Time has no dimension, as formulas rarely do."""
        return {**({} if "t" in self.dimensions else {"t": None}), **self.inputs}

    def nodes_of(self, name: str) -> list[Node]:
        """Where a parameter is given: for all records, and in single ones."""
        return [owner[name] for owner in (self.shared, *self.own.values()) if name in owner]

    def reached(self, names: Iterable[str], record: str) -> set[str]:
        """These names, and all that their definitions name in turn."""
        nodes, found, pending = {**self.shared, **self.own[record]}, set(), list(names)
        while pending:
            name = pending.pop()
            if name not in found:
                found.add(name)
                pending += self.names_in(nodes[name]) if name in nodes else ()
        return found

    def bind(self, record: str, names: Iterable[str]) -> Binding:
        """Of these names, and all that they reach."""
        definitions = self._definitions[record]
        reached = self.reached(names, record)
        for name in sorted(reached & set(self.dimensions) - (set(self.shared) | set(self.own[record]))):
            message = f"'{name}' has no value in record '{record}'. Give it one there, or in `parameters`."
            self.context.faults.add(self.used.get(name) or self.nodes_of(name)[0], message)
        shared: list[Parameter] = []
        own: list[Parameter] = []
        renamed: dict[str, Expr] = {}
        for name, definition in definitions.items():  # each comes after its parents
            prior = definition.prior
            if prior is None or name not in reached:
                continue
            differs = name in self.own[record] or prior != self._common[name].prior
            if definition.per_record or differs or prior.parents & set(renamed):
                own.append(_in_record(prior, record, renamed))
                renamed[name] = symbol(own[-1].name)
            else:
                shared.append(prior)
        exprs = {name: substitute(definitions[name].expr, renamed) for name in sorted(reached & set(definitions))}
        return Binding(exprs, sorted(shared, key=lambda each: each.stem), sorted(own, key=lambda each: each.stem))


def _in_record(prior: Parameter, record: str, renamed: Mapping[str, Expr]) -> Parameter:
    """A record's own copy, whose parents may be the record's own too."""
    distribution = prior.distribution
    if isinstance(distribution, Hierarchical) and prior.parents & set(renamed):
        distribution = distribution.renamed(renamed)
    return replace(prior, name=f"{prior.name}[{record}]", distribution=distribution)


def _unit_of(expr: Expr, dimension: Dimension | None, known: Mapping[str, Definition]) -> Unit | None:
    """Of an expression of sampled parameters: that of one of them, if it has their dimension."""
    if dimension is None:
        return None
    units = [known[name].unit for name in sorted(expr.names)]
    alike = [unit for unit in units if unit and unit.dimension == dimension]
    if alike:
        return alike[0]
    return None if dimension == PURE else parse_unit(str(dimension))


def numbers_of(node: Node) -> list[Node]:
    """A parameter's value, or the numbers of its prior."""
    if node.is_scalar:
        return [node]
    if POSTERIOR in node.entries:
        return [node[POSTERIOR]]
    return [part for prior in node.entries.values() for part in prior.entries.values() if part]


def _has_unit(dimension: Dimension | None) -> bool:
    return dimension not in (None, PURE)


def _resolved(expr: Expr, definitions: Mapping[str, Definition]) -> Expr:
    return substitute(expr, {name: definitions[name].expr for name in expr.names if name in definitions})


def names_of(exprs: Iterable[Expr | None]) -> frozenset[str]:
    return frozenset(node.name for node in walk(expr for expr in exprs if expr is not None) if node.op == "name")
