"""Model kinds as the study states them. Each module has a `SPEC` of its keys, and a ``build(scope, node)``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType

from hvf.errors import clip, suggest
from hvf.language.units import Dimension
from hvf.models import Model
from hvf.study.nodes import Node
from hvf.study.records import Test
from hvf.study.scope import Scope

KINDS = ("equations", "structure", "matrices", "modal", "python", "command", "umbridge", "table")


@dataclass(frozen=True)
class Output:
    """``names`` are the parameters and inputs that it takes, beyond those that drive the whole model."""

    dimension: Dimension | None = None
    names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Built:
    """A model, and what it asks of the records.

    ``outputs`` is None where only running the model can tell. ``names`` are the parameters and inputs that drive it.
    ``needs_time`` is a key that makes no sense on rows alone. ``check`` adds the kind's own faults of a record.
    """

    model: Model
    outputs: Mapping[str, Output] | None
    names: frozenset[str]
    needs_time: Node | None = None
    check: Callable[[Test], None] = field(default=lambda test: None)


def module_of(kind: str) -> ModuleType:
    return import_module(f"{__name__}.{kind}")


def build_model(scope: Scope, node: Node) -> Built:
    if not node["kind"]:
        raise scope.context.refuse(node, f"The model has no `kind`. Give one of: {', '.join(KINDS)}.")
    kind = node["kind"].text
    if kind not in KINDS:
        message = f"'{clip(kind)}' is not a kind of model. {suggest(kind, KINDS, 'kinds')}"
        raise scope.context.refuse(node["kind"], message)
    return module_of(kind).build(scope, node)
