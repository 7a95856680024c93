"""What the kinds that run a user's solver share: their files, their handling, and the reading of their outputs."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from hvf.errors import clip
from hvf.language.units import DURATION, PURE, Dimension, Unit
from hvf.models.external.files import File
from hvf.models.external.outputs import Conversion, Wanted
from hvf.models.external.solver import External, Handling, Solver
from hvf.study.conditioning import Measured
from hvf.study.context import Context, sha256_of, typed_path
from hvf.study.kinds import Built, Output
from hvf.study.nodes import Node
from hvf.study.records import Test
from hvf.study.scope import Scope
from hvf.study.specs import Count, Name, Pair, Quantity, Spec, key

MOST_CARRIED = 64 << 20
"""A larger file in `depends` counts in the cache key, but is not copied."""


class SolverSpec(Spec):
    folder: Name | None = key("the folder that the solver's paths are relative to, if not the study's", None)
    depends: list[Name] = key("a list of further files that the results depend on", [])
    timeout: Quantity = key("the longest that one call may take, such as 10 min", None)
    patience: Count = key("how many first calls may all fail before the solver counts as broken", Handling.patience)
    recycle: Count = key("the calls after which a worker process is replaced", Handling.recycle)


class ConversionSpec(Spec):
    dt: Quantity = key("the time between the solver's samples, which start at 0", None)
    rows: Pair[Count] | None = key("[first, last]: rows from 1, inclusive", None)
    unit: str | None = key("a unit such as mm", None)
    scale: Quantity = key("a factor", None)


def read_conversion(context: Context, node: Node, spec: ConversionSpec) -> tuple[Conversion, Unit | None]:
    """The conversion's factor is the scale alone, without the unit's."""
    if node["time"] and node["dt"]:
        raise context.refuse(node["dt"], "Both `time` and `dt` are given. Keep one.")
    if spec.rows and spec.rows[0] > spec.rows[1]:
        raise context.refuse(node["rows"], "The rows end before they start. Give [first, last].")
    scale = context.constant(node["scale"], PURE)[0] if node["scale"] else 1.0
    if not scale:
        raise context.refuse(node["scale"], "A scale of 0 wipes the signal out. Give the real factor.")
    conversion = Conversion((spec.rows[0], spec.rows[1]) if spec.rows else None, scale, _duration(context, node["dt"]))
    return conversion, context.unit(node["unit"]) if node["unit"] else None


def _duration(context: Context, node: Node) -> float | None:
    if not node:
        return None
    seconds = context.constant(node, DURATION)[0]
    if not seconds > 0:
        raise context.refuse(node, "This must be a time above 0. Check it.")
    return seconds


def inner_name(context: Context, node: Node) -> str:
    """A path inside a call's folder."""
    path = PurePosixPath(node.text.replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or ":" in path.parts[0] or "\0" in node.text:
        raise context.refuse(node, f"'{clip(node.text)}' is not a file inside the call's folder. Give a plain name.")
    return str(path)


@dataclass
class Home:
    """The folder that a solver's files are in. ``digests`` has the files that count, but are not carried along."""

    context: Context
    folder: Path
    digests: list[str] = field(default_factory=list)

    @staticmethod
    def of(context: Context, model: Node) -> "Home":
        folder = context.folder / typed_path(model["folder"].text)
        if not os.path.isdir(folder):
            raise context.refuse(model["folder"], f"There is no folder {folder}. It is relative to the study's.")
        context.homes[model["folder"] or model["kind"]] = folder
        return Home(context, folder.resolve())

    def find(self, node: Node, text: str | None = None) -> Path:
        return Path(os.path.abspath(self.context.find(node, self.folder, text or node.text)))

    def carry(self, node: Node, path: Path) -> File:
        """A file from outside the folder goes by its own name alone."""
        name = path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else path.name
        try:
            file = self.context.once(_file, path, name)
        except OSError as error:
            raise self.context.refuse(node, f"Cannot read {path}: {error.strerror}. Check it.") from None
        self._record(path, file.digest)
        return file

    def count(self, node: Node, path: Path) -> None:
        try:
            self.digests.append(self.context.once(sha256_of, path))
        except OSError as error:
            raise self.context.refuse(node, f"Cannot read {path}: {error.strerror}. Check it.") from None
        self._record(path, self.digests[-1])

    def depend(self, node: Node, path: Path) -> list[File]:
        if path.is_relative_to(self.folder) and path.stat().st_size <= MOST_CARRIED:
            return [self.carry(node, path)]
        self.count(node, path)
        return []

    def _record(self, path: Path, digest: str) -> None:
        study = self.context.folder.resolve()
        self.context.solver_files[(path.relative_to(study) if path.is_relative_to(study) else path).as_posix()] = digest


def _file(path: Path, name: str) -> File:
    content = path.read_bytes()
    executable = bool(path.stat().st_mode & 0o100) or content.startswith(b"#!")
    return File(name, hashlib.sha256(content).hexdigest(), executable, content)


def in_order(files: Iterable[File]) -> tuple[File, ...]:
    return tuple(sorted(set(files), key=lambda file: file.name))


def built(
    scope: Scope,
    node: Node,
    spec: SolverSpec,
    solver: Solver,
    digests: Iterable[str],
    names: Iterable[str],
    outputs: Mapping[str, Dimension | None] | None = None,
    blind: bool = False,
    timeout: float | None = None,
) -> Built:
    """``names`` are the parameters and inputs that it gets. A ``blind`` solver is not told which record it runs."""
    context, names = scope.context, frozenset(names)
    measured: dict[tuple[str, str], Wanted] = {}
    handling = Handling(_duration(context, node["timeout"]) or timeout, spec.patience, spec.recycle)
    model = External(solver, tuple(sorted(names)), tuple(sorted(digests)), handling, measured)
    timed = {name: part["time"] or part["dt"] for name, part in node["outputs"].entries.items()}
    seen: list[Test] = []

    def check(test: Test) -> None:
        for name, output in test.outputs.items():
            clock = output.node["delay"] or output.node["clock_rate"]
            if not clock:
                measured[test.record.name, name] = _wanted(name, output)
            elif not (timed.get(name) or solver.knows_times(name)):
                what = "delay" if output.node["delay"] else "clock rate"
                context.faults.add(clock, f"A {what} needs the times of the solver's '{name}'. Give them.")
        own = {name for record in scope.own.values() for name in record}
        if blind and not any(scope.reached(names, record) & (own | set(scope.inputs)) for record in scope.own):
            for other in (other for other in seen if _needs_telling_apart(test, other)):
                message = f"Its inputs differ from those of '{other.record.name}', but the solver gets neither's."
                context.faults.add(test.node, f"{message} Pass it the inputs, or the record's name as {{{{record}}}}.")
        seen.append(test)

    declared = None if outputs is None else {name: Output(dimension) for name, dimension in outputs.items()}
    return Built(model, declared, names, next((part for part in timed.values() if part), None), check)


def _wanted(name: str, output: Measured) -> Wanted:
    """A filter needs the rows between those that are compared too."""
    assert output.channel.source is not None
    return Wanted(name, output.time, output.time_rows, output.channel.source[0])


def _needs_telling_apart(one: Test, other: Test) -> bool:
    ours, theirs = one.record.inputs, other.record.inputs
    same = ours.keys() == theirs.keys() and all(np.array_equal(ours[n].values, theirs[n].values) for n in ours)
    return not same and bool(one.outputs.keys() & other.outputs.keys() or not one.outputs or not other.outputs)
