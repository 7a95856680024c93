"""All the classes that a study offers. Each is built only when it is asked for."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from hvf.arrays import Values
from hvf.language.units import Dimension
from hvf.likelihood.problem import ModelClass
from hvf.study.agreement import check_noise_units
from hvf.study.assemble import assemble
from hvf.study.candidates import Proposed, Setup
from hvf.study.classes import Axes, Candidate, Options
from hvf.study.context import Context, Refused
from hvf.study.counted import counted_out
from hvf.study.nodes import Node
from hvf.study.optional import KEYS, OptionalParameter, log_prior, read_optional, settled, with_only
from hvf.study.radians import Frequencies, check_frequencies
from hvf.study.records import Test, unsampled_inputs
from hvf.study.scope import Scope, check_name
from hvf.study.shown import StudyUnits, study_units

NONE = "none"
LEAST_WEIGHT = 1e-300
UNITS_AT_ONCE = 100
"""Classes whose scopes are held until their units are worked out."""


@dataclass(frozen=True, order=True)
class Point:
    """A class: its option on each axis, and the optional parameters that it includes, in the study's order."""

    options: Options
    included: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Family:
    """The classes with the same options. ``optional`` has those parameters that the ``fullest`` of them uses."""

    options: Options
    candidate: Candidate
    optional: tuple[OptionalParameter, ...]
    fullest: ModelClass

    def point(self, included: Iterable[str]) -> Point:
        """Names that are not optional here are passed over."""
        chosen = set(included)
        return Point(self.options, tuple(each.name for each in self.optional if each.name in chosen))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.optional)

    def __iter__(self) -> Iterator[Point]:
        for count in range(len(self.optional) + 1):
            yield from (Point(self.options, chosen) for chosen in itertools.combinations(self.names, count))


class Space:
    """Building a class records its faults in the context, and raises `Refused` if it cannot go on.

    ``used`` has the parameters that the classes so far use, ``in_force`` their entries in the study, and ``counted``
    what each bare name stands for.
    """

    def __init__(self, context: Context, root: Node, tests: Mapping[str, Test]) -> None:
        self.context, self.axes = context, Axes(context, root)
        self.used: set[str] = set()
        self.in_force: set[Node] = set()
        self.sections: list[Node] = []
        self.counted: dict[str, list[str]] = {}
        self._root = root
        self._tests, self._records = tests, root["data"].entries
        self._inputs = self._read_inputs()
        self._families: dict[Options, Family] = {}
        self._points: dict[str, Point] = {}
        self._units = StudyUnits()
        self._without_units: dict[str, Frequencies] = {}

    def _read_inputs(self) -> dict[str, Dimension | None]:
        inputs: dict[str, Dimension | None] = {}
        for name, node in self._records.items():
            for label, signal in node["inputs"].entries.items():
                check_name(self.context, label, signal, {})
                unit = self._tests[name].record.inputs[label].unit if name in self._tests else None
                inputs[label] = inputs.get(label) or (unit and unit.dimension)
            for label, part in unsampled_inputs(node).items():
                check_name(self.context, label, part, {})
                inputs.setdefault(label, None)
            for prior in node["parameters"].entries.values():
                for key in ("count", *KEYS):
                    if prior[key]:
                        self.context.faults.add(prior[key], f"`{key}` belongs in the study's own `parameters`.")
        return inputs

    @property
    def candidates(self) -> dict[str, Proposed]:
        """The tests that could be run."""
        return {name: test for name, test in self._tests.items() if isinstance(test, Proposed)}

    def as_if_run(self, name: str, setup: Setup, typical: Values) -> "Space":
        """The same classes, with that candidate as a held-out record."""
        test = self.candidates[name].as_if_run(self.context, self._tests, setup, typical)
        return Space(self.context, self._root, {**self._tests, name: test})

    @contextmanager
    def checked(self) -> Iterator[None]:
        """For classes that are built after the study was read. Raises `InputError` if one is faulty."""
        with suppress(Refused):
            yield
        self.context.faults.raise_any(self.size)

    @property
    def families(self) -> list[Family]:
        """Those that have been built."""
        return list(self._families.values())

    @property
    def optional_names(self) -> list[str]:
        return list(dict.fromkeys(name for family in self._families.values() for name in family.names))

    @property
    def size(self) -> int:
        """Exact once every family is built. Until then each is taken to have all the optional parameters."""
        if len(self._families) < self.axes.size:
            return self.axes.size << len(self.optional_names)
        return sum(1 << len(family.optional) for family in self._families.values())

    def family(self, options: Options) -> Family:
        if options not in self._families:
            self._families[options] = self._read_family(options)
        return self._families[options]

    def _read_family(self, options: Options) -> Family:
        self.context.faults.within = None
        stated = self.axes.candidate(options)
        self.in_force.update(stated.parameters.entries.values())
        candidate, counted = counted_out(self.context, stated)
        self.counted |= counted
        self.sections.append(candidate.parameters)
        offered = read_optional(self.context, candidate.parameters)
        fullest, used, frequencies = self._assemble(replace(candidate, parameters=with_only(candidate.parameters, ())))
        optional = tuple(settled(each, frequencies.scope, fullest) for each in offered if each.name in used)
        family = Family(options, candidate, optional, fullest)
        if optional and not fullest.model.runs_new_sets:
            cause = "A table's rows are fixed, so none of its parameters can be left out."
            raise self.context.refuse(optional[0].otherwise, f"{cause} Give each class a table of its own.")
        return replace(family, fullest=self._named(family, family.point(family.names), fullest, frequencies))

    def candidate(self, point: Point) -> Candidate:
        family = self.family(point.options)
        left_out = [each for each in family.optional if each.name not in point.included]
        parameters = with_only(family.candidate.parameters, left_out)
        return replace(family.candidate, name=_name(family, point), parameters=parameters)

    def build(self, point: Point) -> ModelClass:
        family = self.family(point.options)
        if point.included == family.names:
            return family.fullest
        model_class, _, frequencies = self._assemble(self.candidate(point))
        return self._named(family, point, model_class, frequencies)

    def _assemble(self, candidate: Candidate) -> tuple[ModelClass, set[str], Frequencies]:
        """Also the parameters that it uses."""
        faults, tests = self.context.faults, self._tests.values()
        faults.within, before = candidate.name, faults.count
        outputs = {label for node in self._records.values() for label in node["outputs"].entries}
        own = {name: node["parameters"].entries for name, node in self._records.items()}
        driving = {name: s.unit for test in tests for name, s in test.record.inputs.items() if s.unit}
        measured = {name: m.channel.unit for test in tests for name, m in test.outputs.items() if m.channel.unit}
        scope = Scope(self.context, candidate.parameters.entries, own, self._inputs)
        frequencies, model_class = Frequencies(scope, driving), None
        with suppress(Refused):
            model_class, used = assemble(scope, candidate, self._tests, outputs)
        if faults.count == before:  # these follow names to their definitions, which must be sound
            check_frequencies(frequencies, candidate.model, measured)
            check_noise_units(scope, candidate.noise, self._tests)
        faults.within = None
        if model_class is None:
            raise Refused
        self.used |= used
        return model_class, used, frequencies

    def _named(self, family: Family, point: Point, model_class: ModelClass, frequencies: Frequencies) -> ModelClass:
        name = _name(family, point)
        if self._points.setdefault(name, point) != point:
            place = [family.candidate.parameters, *self.axes.patches(point.options)][-1]
            what = "an option" if point.options else f"the parameter '{NONE}'"
            self.context.faults.add(place, f"Two classes would be called '{name}'. Rename {what}.")
        self._without_units[name] = frequencies
        if len(self._without_units) >= UNITS_AT_ONCE and not self.context.faults.found:
            self.units()
        weight = family.candidate.weight * math.exp(log_prior(family.optional, point.included))
        return replace(model_class, name=name, weight=max(weight, LEAST_WEIGHT))

    def units(self) -> StudyUnits:
        """Of the classes built so far, which must be sound."""
        found = study_units(self.context, self._tests, self._without_units)
        self._units = replace(found, parameters={**self._units.parameters, **found.parameters})
        self._without_units = {}
        return self._units

    def name(self, point: Point) -> str:
        return _name(self.family(point.options), point)

    def log_weight(self, point: Point) -> float:
        family = self.family(point.options)
        return math.log(family.candidate.weight) + log_prior(family.optional, point.included)

    def __getitem__(self, name: str) -> Point:
        """Of a class that has been built."""
        return self._points[name]

    def find(self, name: str) -> Point | None:
        """The class of that name, built or not."""
        if name in self._points:
            return self._points[name]
        for options, rest in _readings(name, self.axes.options):
            point = self.family(options).point(rest.split("+"))
            if self.name(point) == name:
                return point
        return None


def _name(family: Family, point: Point) -> str:
    inclusion = ["+".join(point.included) or NONE] if family.optional else []
    return "-".join([*point.options, *inclusion]) or "model"


def _readings(name: str, axes: list[list[str]]) -> Iterator[tuple[Options, str]]:
    """Each way in which a name starts with an option of every axis, with what follows them."""
    if not axes:
        yield (), name
        return
    for option in axes[0]:
        if f"{name}-".startswith(f"{option}-"):
            for options, rest in _readings(name[len(option) + 1 :], axes[1:]):
                yield (option, *options), rest
