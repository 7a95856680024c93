"""`kind: command`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from hvf.errors import Fault, clip, suggest
from hvf.language.units import DURATION
from hvf.models.external.command import BLANK, RECORD, Command, OutputFile, as_text
from hvf.models.external.files import File
from hvf.study.columns import dialect_of, numbers
from hvf.study.context import Context
from hvf.study.kinds import Built
from hvf.study.kinds.solvers import ConversionSpec, Home, SolverSpec, built, in_order, inner_name, read_conversion
from hvf.study.nodes import Node
from hvf.study.records import each
from hvf.study.scope import Scope
from hvf.study.specs import ColumnName, DialectSpec, Name, Nested, Pair, Selector, key

SCRIPTS = (".py", ".sh", ".bash", ".tcl", ".m", ".jl", ".r", ".pl", ".awk", ".js", ".jar", ".bat", ".ps1", ".exe")
SHELL_WORDS = ("|", ">", ">>", "<", "&&", "||", "2>&1")


class OutputSpec(ConversionSpec, DialectSpec):
    file: Name = key("the file that the command writes, in its folder")
    column: ColumnName = key("a name, or a number from 1", None)
    variable: Name | None = key("the matrix, sheet or group that holds the column", None)
    time: Selector = key("a column or a list", None)
    time_unit: str | None = key("the unit of `time`, such as ms", None)


class CommandSpec(SolverSpec):
    kind: Literal["command"] = key("command")
    run: list[Nested[Name]] = key("the program and its arguments as a list, such as [sh, solver.sh]", min_length=1)
    templates: list[Name] = key("a list of files in which {{name}} becomes a parameter's value", [])
    files: list[Name] = key("a list of files that are copied as they are", [])
    inputs: dict[str, Nested[Name | Pair[Name]]] = key("per input, a file to write it to, or [times, values]", {})
    times: dict[str, Name] = key("per output, a file to write the wanted times to", {})
    outputs: dict[str, Nested[OutputSpec]] = key("signals that it writes, as y: {file: out.txt}", min_length=1)


SPEC = CommandSpec


def build(scope: Scope, node: Node) -> Built:
    context = scope.context
    spec, home = context.spec(node, CommandSpec), Home.of(context, node)
    outputs: dict[str, OutputFile] = each(node["outputs"].entries, lambda _, part: _output(context, part))
    templates = {item: home.carry(item, home.find(item)) for item in node["templates"]}
    files = {item: home.carry(item, home.find(item)) for item in node["files"]}
    inputs = {name: _input_files(scope, name, part) for name, part in node["inputs"].entries.items()}
    times = {name: inner_name(context, part) for name, part in node["times"].entries.items()}
    for name in set(times) - set(outputs):
        context.faults.add(node["times"][name], f"'{clip(name)}' is no output. {suggest(name, outputs, 'outputs')}")
    placed = [(item, file.name) for item, file in (templates | files).items()]
    placed += [(node["inputs"][name], file) for name, both in inputs.items() for file in both]
    placed += [(node["times"][name], file) for name, file in times.items()]
    written = {output.file for output in outputs.values()}
    _check_places(context, placed, written, set(files))
    taken = {name for _, name in placed} | written
    extra = [file for item in node["depends"] for file in home.depend(item, home.find(item))]
    extra += _scripts(home, node["run"], taken)
    blanks = set(_blanks(scope, node["run"], templates, home))
    solver = Command(
        tuple(word.text for word in node["run"]),
        in_order(templates.values()),
        in_order([*files.values(), *(file for file in extra if file.name not in taken)]),
        inputs,
        times,
        dict(sorted(outputs.items())),
    )
    dimensions = {name: output.unit and output.unit.dimension for name, output in outputs.items()}
    names = blanks & set(scope.dimensions) | set(inputs)
    return built(scope, node, spec, solver, home.digests, names, dimensions, blind=RECORD not in blanks)


def _output(context: Context, node: Node) -> OutputFile:
    spec = context.spec(node, OutputSpec)
    conversion, unit = read_conversion(context, node, spec)

    def selector(part: Node) -> str | int | None:
        if not part.is_scalar or (type(part.value) is int and part.value < 1):
            raise context.refuse(part, "Give a column's name, or its number from 1.")
        return part.value if type(part.value) is int or not part else part.text

    time = selector(node["time"]) if node["time"].is_scalar else tuple(numbers(context, node["time"]).ravel().tolist())
    time_unit = context.unit(node["time_unit"]) if node["time_unit"] else None
    context.check_dimension(node["time_unit"], time_unit and time_unit.dimension, DURATION)
    file, column = inner_name(context, node["file"]), selector(node["column"])
    dialect = dialect_of(context, node)
    return OutputFile(file, column, spec.variable, time, unit, time_unit, conversion, bool(node["scale"]), dialect)


def _input_files(scope: Scope, name: str, node: Node) -> tuple[str, ...]:
    if name not in scope.inputs:
        message = f"No record has the input '{clip(name)}'. {suggest(name, scope.inputs, 'inputs')}"
        raise scope.context.refuse(node, message)
    if not node.is_scalar and len(list(node)) != 2:
        raise scope.context.refuse(node, "Give one file for its times and values, or a list of two, one for each.")
    return tuple(inner_name(scope.context, part) for part in list(node) or [node])


def _check_places(context: Context, placed: list[tuple[Node, str]], written: set[str], copied: set[Node]) -> None:
    seen = set()
    for item, name in placed:
        if name in seen:
            context.faults.add(item, f"Two files would be '{name}' in the call's folder. Keep or rename one.")
        elif name in written and item in copied:
            context.faults.add(item, f"'{name}' is an output, and a copy would pass for a result. Remove it here.")
        seen.add(name)


def _scripts(home: Home, run: Node, taken: set[str]) -> Iterator[File]:
    """The programs and scripts that `run` names belong to the solver, whether or not they are listed."""
    for k, word in enumerate(run):
        if not word.is_scalar or "\0" in word.text:
            raise home.context.refuse(word, "Each argument must be text. Quote one that has {{ }}, a colon or a comma.")
        path = Path(os.path.abspath(home.folder / word.text))
        whole_line = k == 0 and " " in word.text and not (os.path.isabs(word.text) or os.path.isfile(path))
        if whole_line or word.text in SHELL_WORDS:
            fix = "Give each argument as an item of its own, and put pipes and redirections in a script."
            raise home.context.refuse(word, f"'{clip(word.text)}' needs a shell, and there is none. {fix}")
        if not os.path.isfile(path) or Path(word.text).as_posix() in taken:
            continue
        if os.path.isabs(word.text):
            if path.suffix.lower() in SCRIPTS or k == 0:
                home.count(word, path)
        elif path.suffix.lower() in SCRIPTS or k == 0:
            if not path.is_relative_to(home.folder):
                fix = f"List it in `files`, and name it here as ./{path.name}."
                raise home.context.refuse(word, f"The command runs in a folder of its own. {fix}")
            yield home.carry(word, path)


def _blanks(scope: Scope, run: Node, templates: dict[Node, File], home: Home) -> Iterator[str]:
    texts: list[tuple[Node, str, Path | None]] = [(word, word.text, None) for word in run]
    texts += [(item, as_text(file.content), home.find(item)) for item, file in templates.items()]
    for item, text, path in texts:
        for blank in BLANK.finditer(text):
            name = blank[1]
            if name in scope.dimensions or name == RECORD:
                scope.used.setdefault(name, item)
                yield name
                continue
            fix = "Pass it by `inputs`." if name in scope.inputs else suggest(name, scope.dimensions, "parameters")
            message = f"'{clip(name)}' is not a parameter. {fix}"
            line = text.count("\n", 0, blank.start()) + 1
            scope.context.faults.include(Fault(message, str(path), line, item.key) if path else item.fault(message))
