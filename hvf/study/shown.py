"""The units that a study writes, so that what is derived from its values can be shown in them too."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hvf.language.expressions import symbol
from hvf.language.units import (
    DURATION,
    FORCE,
    FREQUENCY,
    LENGTH,
    MASS,
    PURE,
    Dimension,
    Unit,
    parse_unit,
    powers_in,
    unit_text,
)
from hvf.study.context import Context
from hvf.study.radians import Frequencies
from hvf.study.records import Test
from hvf.study.scope import Scope, numbers_of


@dataclass(frozen=True)
class StudyUnits:
    """``written`` has the study's units, the commonest first, and ``parameters`` each class's, by name.

    ``times`` has the unit of each record whose times state one.
    """

    written: tuple[Unit, ...] = ()
    parameters: Mapping[str, Mapping[str, Unit]] = field(default_factory=dict)
    times: Mapping[str, Unit] = field(default_factory=dict)

    def of_time(self, record: str) -> Unit:
        return self.times.get(record) or parse_unit("s")

    def of_parameter(self, class_name: str, name: str) -> Unit | None:
        """None for a pure number, and for a parameter whose unit is not known."""
        return self.parameters.get(class_name, {}).get(name)

    def of(self, dimension: Dimension | None) -> Unit | None:
        """The unit written most often for it, or else one made of the study's own: kN and mm give kN/mm."""
        if dimension is None or dimension == PURE:
            return None
        # Only a formula can tell Hz from rad/s, and a time in ms says little about other times.
        if dimension in (FREQUENCY, DURATION):
            return parse_unit(str(dimension))
        for unit in self.written:
            if unit.dimension == dimension:
                return unit
        return self._composed(dimension)

    def _composed(self, dimension: Dimension) -> Unit:
        heavy = FORCE if dimension.kg and dimension.s else MASS
        rest = dimension / heavy**dimension.kg
        powers = {self._base(heavy): dimension.kg, self._base(LENGTH): rest.m, "s": rest.s, "V": rest.V, "K": rest.K}
        return parse_unit(unit_text(powers))

    def _base(self, dimension: Dimension) -> str:
        """The unit that stands alone for a force, a length or a mass, or else the one within other units."""
        alone = [unit for unit in self.written if len(powers_in(unit)) == 1 and unit.dimension == dimension]
        names = [name for unit in (*alone, *self.written) for name in powers_in(unit)]
        return next((name for name in names if parse_unit(name).dimension == dimension), str(dimension))


def study_units(context: Context, tests: Mapping[str, Test], classes: Mapping[str, Frequencies]) -> StudyUnits:
    """To be called once the study has been read, and found sound."""
    common = StudyUnits(tuple(unit for unit, _ in Counter(context.units.values()).most_common()))
    parameters = {}
    for class_name, frequencies in classes.items():
        units = {name: _parameter_unit(frequencies, name, common) for name in frequencies.scope.dimensions}
        parameters[class_name] = {name: unit for name, unit in units.items() if unit}
    times = {
        record: context.units[output.node["time"]]
        for record, test in tests.items()
        for output in test.outputs.values()
        if output.node["time"] in context.units
    }
    return replace(common, parameters=parameters, times=times)


def _parameter_unit(frequencies: Frequencies, name: str, common: StudyUnits) -> Unit | None:
    """Its own, or that of a like parameter that it is derived from, or else the study's for its dimension."""
    scope = frequencies.scope
    sources = {name}.union(*(scope.reached([name], record) for record in scope.own))
    nodes = [node for source in (name, *sorted(sources)) for node in scope.nodes_of(source)]
    written = [scope.context.units.get(part) for node in nodes for part in numbers_of(node)]
    dimension = scope.dimensions[name]
    if dimension is None and any(unit and unit.dimension != PURE for unit in written):
        dimension = _dimension_by_use(scope, name)
    if dimension is None or dimension == PURE:
        return None
    alike = [unit for unit in written if unit and unit.dimension == dimension]
    if dimension == FREQUENCY:
        angular = frequencies.of_name(name).angular
        alike = [unit for unit in alike if unit.angular == angular]
        alike.append(parse_unit({True: "rad/s", False: "Hz", None: "1/s"}[angular]))
    return alike[0] if alike else common.of(dimension)


def _dimension_by_use(scope: Scope, name: str) -> Dimension | None:
    """A stiffness over a plain ratio has no known dimension, until a key that needs a stiffness names it."""
    needs = {need for node, need in scope.needs.items() if need and scope.context.value(node).expr == symbol(name)}
    return needs.pop() if len(needs) == 1 else None
