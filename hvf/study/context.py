"""What every part of a study's reader shares: its faults and warnings, its files, and the reading of values."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hvf.errors import InputError, clip, near_miss
from hvf.language.expressions import evaluate
from hvf.language.units import Dimension, Unit, Value, parse_unit, parse_value, unit_advice
from hvf.storage.folder import seen_from
from hvf.study.nodes import Faults, Node, S

if TYPE_CHECKING:
    from hvf.study.earlier import Earlier

T = TypeVar("T")

_parse_value = lru_cache(maxsize=4096, typed=True)(parse_value)


class Refused(Exception):
    """A part of the study cannot be built. Its fault is on record, and the other parts are still read."""


@dataclass(eq=False)
class Context:
    """``paths`` has every node that names a file, and ``cache`` whatever was made from files.

    ``homes`` has the folder of each solver, by its `folder` node or else its `kind`, and ``solver_files`` the SHA-256
    of their files. ``units`` has every unit that was read, by the quantity or the signal that is in it, and
    ``unknown_units`` what a file gave as a signal's unit that hvf does not know.

    ``earlier`` has the studies whose posteriors are priors here, each with the first key that names it, and
    ``together`` those that one class uses. ``stand_ins`` has a value in the right unit for each such prior.
    """

    folder: Path
    faults: Faults
    warnings: list[dict[str, Any]] = field(default_factory=list)
    paths: dict[Node, Path] = field(default_factory=dict)
    cache: dict[Any, Any] = field(default_factory=dict)
    homes: dict[Node, Path] = field(default_factory=dict)
    solver_files: dict[str, str] = field(default_factory=dict)
    units: dict[Node, Unit] = field(default_factory=dict)
    unknown_units: dict[Node, str] = field(default_factory=dict)
    earlier: dict["Earlier", Node] = field(default_factory=dict)
    together: set[frozenset["Earlier"]] = field(default_factory=set)
    stand_ins: dict[Node, Value] = field(default_factory=dict)
    _results: dict[Node, tuple[Path, ...]] = field(default_factory=dict)

    def refuse(self, node: Node, message: str) -> Refused:
        self.faults.add(node, message)
        return Refused()

    def warn(self, node: Node, code: str, message: str) -> None:
        warning = {"code": code, "class": None, "message": f"{node.key}: {message}"}
        if warning not in self.warnings:
            self.warnings.append(warning)

    def spec(self, node: Node, kind: type[S]) -> S:
        spec = self.faults.read(node, kind)
        if spec is None:
            raise Refused
        return spec

    @contextmanager
    def about_file(self, node: Node) -> Iterator[None]:
        """A fault inside a data file keeps its own line. One about the whole file goes to the key that asked."""
        try:
            yield
        except InputError as error:
            for fault in error.faults:
                named = node.fault(f"{Path(fault.file).name}: {fault.message}" if fault.file else fault.message)
                self.faults.include(replace(fault, key=node.key) if fault.line else named)
            raise Refused from None

    def path(self, node: Node) -> Path:
        self.paths[node] = self.find(node, self.folder, node.text)
        return self.paths[node]

    def rest_on(self, node: Node, *files: Path) -> None:
        """The key names an earlier result, of which these files are read. The resolved study names the first."""
        self.paths[node] = files[0]
        self._results[node] = files

    def find(self, node: Node, folder: Path, text: str) -> Path:
        try:
            path = folder / typed_path(text)
            found = path.is_file()
        except (OSError, ValueError):
            raise self.refuse(node, f"'{clip(text)}' is not a usable path. Check it.") from None
        if not found:
            near = near_miss(path.name, [other.name for other in path.parent.glob("*") if other.is_file()])
            fix = near or "Paths are relative to the study's folder."
            raise self.refuse(node, f"There is no file {path}. {fix}")
        return path

    def once(self, make: Callable[..., T], *arguments: Any) -> T:
        """``make(*arguments)``, computed once however many signals or classes ask."""
        if (make, *arguments) not in self.cache:
            try:
                self.cache[make, *arguments] = make(*arguments)
            except InputError as error:
                self.cache[make, *arguments] = error
        result = self.cache[make, *arguments]
        if isinstance(result, InputError):
            raise result
        return result

    def value(self, node: Node) -> Value:
        if node in self.stand_ins:
            return self.stand_ins[node]
        if not node or isinstance(node.value, bool) or not node.is_scalar:
            fix = " A prior belongs in `parameters`; name that parameter here." if node.entries else ""
            raise self.refuse(node, f"Give a number, a quantity such as 8 MN/m, or an expression.{fix}")
        try:
            value = _parse_value(node.value)
        except ValueError as error:
            raise self.refuse(node, str(error)) from None
        if value.unit:
            self.units[node] = value.unit
        return value

    def constant(self, node: Node, need: Dimension | None = None) -> tuple[float, Unit | None]:
        """A value that names no parameter, in SI units."""
        value = self.value(node)
        if value.expr.names:
            raise self.refuse(node, f"This must be a number or a quantity: it cannot name '{min(value.expr.names)}'.")
        self.check_dimension(node, value.unit and value.unit.dimension, need)
        return float(evaluate(value.expr, {})), value.unit

    def unit(self, node: Node) -> Unit:
        try:
            self.units[node] = parse_unit(node.text)
        except ValueError as error:
            raise self.refuse(node, str(error)) from None
        return self.units[node]

    def check_dimension(self, node: Node, found: Dimension | None, need: Dimension | None, what: str = "") -> None:
        if found is not None and need is not None and found != need:
            what = what or f"'{clip(node.text)}'"
            advice = unit_advice(found, need)
            raise self.refuse(node, f"{what} is {found.described}, but {need.described} is needed. {advice}")

    def file_hashes(self) -> Mapping[str, str]:
        named = {node.text: path for node, path in self.paths.items() if node not in self._results}
        named |= {seen_from(self.folder, path): path for files in self._results.values() for path in files}
        return {name: self.once(sha256_of, path) for name, path in named.items()} | self.solver_files


def typed_path(text: str) -> Path:
    """With either kind of stroke, and ~ for a home folder. One that does not exist is left as it is typed."""
    return Path(os.path.expanduser(text.replace("\\", "/")))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
