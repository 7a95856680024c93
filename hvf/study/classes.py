"""`classes` and `choices`: axes of patches, which are laid over the study."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from hvf.errors import suggest
from hvf.language.units import PURE
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node
from hvf.study.specs import PatchSpec

NAMED_ENTRIES = {"states", "let", "rates", "limits", "outputs", "masses", "elements", "loads", "imposed"}
"""The keys of a model that a patch changes entry by entry."""

Options = tuple[str, ...]
"""One option of each axis."""


@dataclass(frozen=True)
class Candidate:
    """One class's parameters, noise and model, after its patches."""

    name: str
    weight: float
    options: dict[str, str]
    parameters: Node
    noise: Node
    model: Node


class Axes:
    """`classes` is the first axis. It has no name, as its options have no marginal of their own."""

    def __init__(self, context: Context, root: Node) -> None:
        self._context, self._root = context, root
        self._axes: dict[str | None, Node] = {None: root["classes"]} if root["classes"].entries else {}
        self._axes |= {name: axis for name, axis in root["choices"].entries.items() if axis.entries}
        for axis in root["choices"].entries.values():
            if axis.value == {}:
                context.faults.add(axis, "This choice has no options. Give it some, or remove it.")
        self._weights = {
            patch: _weight(context, patch) for axis in self._axes.values() for patch in axis.entries.values()
        }
        _check_overlap(context, root, list(self._axes.values()))
        self.names = list(self._axes)
        self.options = [list(axis.entries) for axis in self._axes.values()]
        self.size = math.prod(map(len, self.options))

    def __iter__(self) -> Iterator[Options]:
        return itertools.product(*self.options)

    def near(self, options: Options) -> list[Options]:
        """Those that differ on one axis."""
        return [
            (*options[:k], other, *options[k + 1 :])
            for k, offered in enumerate(self.options)
            for other in offered
            if other != options[k]
        ]

    def patches(self, options: Options) -> list[Node]:
        return [axis[option] for axis, option in zip(self._axes.values(), options, strict=True)]

    @property
    def total_weight(self) -> float:
        return math.prod(sum(self._weights[patch] for patch in axis.entries.values()) for axis in self._axes.values())

    def candidate(self, options: Options) -> Candidate:
        context, patches = self._context, self.patches(options)
        parameters, noise, model = self._root["parameters"], self._root["noise"], self._root["model"]
        for patch in patches:
            parameters = _patched(context, parameters, patch["parameters"])
            noise = _patched(context, noise, patch["noise"])
            model = _patched_model(context, model, patch["model"])
        by_axis = {axis: option for axis, option in zip(self._axes, options, strict=True) if axis is not None}
        weight = math.prod(self._weights[patch] for patch in patches)
        return Candidate("-".join(options) or "model", weight, by_axis, parameters, noise, model)


def _weight(context: Context, patch: Node) -> float:
    with suppress(Refused):
        context.spec(patch, PatchSpec)
        weight = context.constant(patch["weight"], PURE)[0] if patch["weight"] else 1.0
        if weight > 0:
            return weight
        context.faults.add(patch["weight"], "A weight must be above 0. To leave a class out, remove it.")
    return 1.0


def _changes_kind(model: Node, patch: Node) -> bool:
    return bool(patch["kind"] and model["kind"] and patch["kind"].text != model["kind"].text)


def _patched(context: Context, base: Node, patch: Node) -> Node:
    if not patch.entries:
        return base
    entries = dict(base.entries)
    for name, node in patch.entries.items():
        if node:
            entries[name] = node
        elif entries.pop(name, None) is None:
            context.faults.add(node, f"An empty entry removes '{name}', but there is none. {suggest(name, entries)}")
    return (base or patch).holding(entries)


def _patched_model(context: Context, model: Node, patch: Node) -> Node:
    if _changes_kind(model, patch):
        model = patch.holding({})
    by_entry = {
        key: node for key, node in patch.entries.items() if key in NAMED_ENTRIES and isinstance(node.value, dict)
    }
    merged = {key: _patched(context, model[key] or node.holding({}), node) for key, node in by_entry.items()}
    return _patched(context, model, patch.holding(patch.entries | merged))


def _touched(root: Node, patch: Node, first: bool) -> Iterator[tuple[tuple[str, ...], Node]]:
    for section in ("parameters", "noise"):
        yield from (((section, name), node) for name, node in patch[section].entries.items())
    if _changes_kind(root["model"], patch["model"]) and not first:
        yield ("model",), patch["model"]
    for key, node in patch["model"].entries.items():
        if key in NAMED_ENTRIES and isinstance(node.value, dict):
            yield from ((("model", key, name), entry) for name, entry in node.entries.items())
        elif key != "kind":
            yield ("model", key), node


def _check_overlap(context: Context, root: Node, axes: list[Node]) -> None:
    """If two axes patched one entry, the later would silently undo the earlier."""
    earlier: dict[tuple[str, ...], Node] = {}
    for axis in axes:
        own = {path: node for patch in axis.entries.values() for path, node in _touched(root, patch, axis is axes[0])}
        for path, node in own.items():
            for other in earlier:
                if path[: len(other)] == other[: len(path)]:
                    message = f"{earlier[other].key} sets this too. Two axes cannot patch one entry: merge the axes."
                    context.faults.add(node, message)
        earlier |= own
