"""`kind: python`. The user's code is parsed here, and never run."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hvf.errors import Fault, InputError, clip, suggest
from hvf.models.external.function import Function
from hvf.models.external.solver import External
from hvf.study.kinds import Built
from hvf.study.kinds.solvers import Home, SolverSpec, built, in_order
from hvf.study.nodes import Node
from hvf.study.scope import Scope
from hvf.study.specs import key


class PythonSpec(SolverSpec):
    kind: Literal["python"] = key("python")
    function: str = key("a file and a function in it, as model.py:simulate")
    vectorised: bool = key("true if the function takes an array per parameter, and returns a row per set", False)


SPEC = PythonSpec


def build(scope: Scope, node: Node) -> Built:
    context, where = scope.context, node["function"]
    spec, home = context.spec(node, PythonSpec), Home.of(context, node)
    file, _, name = spec.function.rpartition(":")
    if not file or not name.isidentifier():
        raise context.refuse(where, f"Cannot read '{clip(spec.function)}'. Write it as model.py:simulate.")
    path, depends = home.find(where, file), [(item, home.find(item)) for item in node["depends"]]
    if not path.is_relative_to(home.folder):
        home.folder = path.parent
    module = home.carry(where, path)
    with context.about_file(where):
        tree = context.once(_parsed, path)
    defined = set(_names(tree))
    if name not in defined and "*" not in defined:
        functions = [part.name for part in tree.body if isinstance(part, ast.FunctionDef)]
        raise context.refuse(where, f"{path.name} has no '{name}'. {suggest(name, functions, 'functions')}")
    carried = [file for item, other in depends for file in home.depend(item, other)]
    imported = [file for other in context.once(_imported, path) for file in home.depend(where, other)]
    solver = Function(name, (module, *in_order(imported)), in_order(carried), spec.vectorised, home.folder)
    everywhere = set.intersection(*map(set, scope.own.values())) if scope.own else set()
    result = built(scope, node, spec, solver, home.digests, {*scope.shared, *everywhere})
    assert isinstance(result.model, External)
    return replace(result, model=replace(result.model, of_noise=_NoiseParameters(scope.used)))


@dataclass(frozen=True)
class _NoiseParameters:
    """``used`` has where each parameter is first used. The noise is read after the model, so it is asked late."""

    used: Mapping[str, Node]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.used and "noise" in self.used[name].key.split(".")


def _parsed(path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError) as error:
        cause, line = (error.msg, error.lineno) if isinstance(error, SyntaxError) else (str(error), None)
        raise InputError(Fault(f"This is not valid Python: {cause}. Fix it.", str(path), line)) from None


def _names(tree: ast.Module) -> Iterator[str]:
    """Every name that the module may define. Where that cannot be told without running it, `*`."""
    for part in ast.walk(tree):
        if isinstance(part, ast.FunctionDef | ast.ClassDef):
            yield "*" if part.name == "__getattr__" else part.name
        elif isinstance(part, ast.alias):
            yield part.asname or part.name
        elif isinstance(part, ast.Name) and (isinstance(part.ctx, ast.Store) or part.id in ("globals", "exec")):
            yield part.id if isinstance(part.ctx, ast.Store) else "*"


def _imported(main: Path) -> list[Path]:
    """The modules beside it that it imports, directly or not, so that an edit to one leaves no stale result."""
    found = [main]
    for path in found:
        try:
            tree = _parsed(path) if path.suffix == ".py" else None
        except (InputError, OSError):  # it may never be imported; if it is, the run says what is wrong
            tree = None
        for stem in _import_stems(tree, path, main.parent) if tree else ():
            files = [stem / "__init__.py", *(stem.with_name(stem.name + end) for end in (".py", ".so", ".pyd"))]
            files += sorted(stem.parent.glob(f"{stem.name}.*.so")) + sorted(stem.parent.glob(f"{stem.name}.*.pyd"))
            found += [file for file in files if file.is_file() and file not in found]
    return found[1:]


def _import_stems(tree: ast.Module, path: Path, root: Path) -> Iterator[Path]:
    for part in ast.walk(tree):
        if isinstance(part, ast.Import | ast.ImportFrom):
            level, module = (part.level, part.module or "") if isinstance(part, ast.ImportFrom) else (0, "")
            for alias in part.names:
                stem = path.parents[min(level, len(path.parents)) - 1] if level else root
                for word in f"{module}.{alias.name}".split("."):
                    if word not in ("", "*"):
                        stem = stem / word
                        yield stem
