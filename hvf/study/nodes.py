"""The study as a tree that remembers where each part was written, and the faults found in it."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hvf.errors import Fault, InputError, clip, near_miss, suggest

S = TypeVar("S", bound=BaseModel)

MAX_FAULTS = 100
DIALECT_KEYS = ("separator", "decimal", "encoding")


@dataclass(eq=False, slots=True)
class Node:
    """``value`` is a scalar, or a dict or list of nodes. ``text`` is a scalar as typed, which is what a name is."""

    value: Any
    file: str
    line: int | None = None
    key: str = ""
    text: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        """An absent entry is an empty node at its parent's place."""
        if isinstance(self.value, dict) and key in self.value:
            return self.value[key]
        return Node(None, self.file, self.line, f"{self.key}.{key}".lstrip("."))

    def __iter__(self) -> Iterator["Node"]:
        return iter(self.value if isinstance(self.value, list) else ())

    @property
    def entries(self) -> dict[str, "Node"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.value, dict | list)

    @property
    def is_made_up(self) -> bool:
        """Whether hvf put it in the study, as it does with the signals that it is about to simulate."""
        return bool(self) and not self.key

    def holding(self, value: Any) -> "Node":
        return replace(self, value=value)

    def without(self, *keys: str) -> "Node":
        """A mapping less these entries. Any other node is left as it is."""
        if not self.entries:
            return self
        return self.holding({key: child for key, child in self.entries.items() if key not in keys})

    def plain(self, depth: int = 1000) -> Any:
        """As ordinary Python values, cut off below ``depth``."""
        if isinstance(self.value, dict):
            return {key: node.plain(depth - 1) for key, node in self.value.items()} if depth else {}
        if isinstance(self.value, list):
            return [node.plain(depth - 1) for node in self.value] if depth else []
        return self.value

    def fault(self, message: str) -> Fault:
        return Fault(message, self.file, self.line, self.key or None)


@dataclass
class Faults:
    """Everything wrong with a study, each fault once, with the classes that it was found in."""

    found: dict[Fault, list[str]] = field(default_factory=dict)
    within: str | None = None
    count: int = 0

    def add(self, node: Node, message: str) -> None:
        self.include(node.fault(message))

    def include(self, *faults: Fault) -> None:
        for fault in faults:
            self.count += 1
            classes = self.found.setdefault(fault, [])
            if self.within is not None and self.within not in classes[-1:]:
                classes.append(self.within)
        if len(self.found) >= MAX_FAULTS:
            self.raise_any()

    def raise_any(self, class_count: int = 0) -> None:
        faults = []
        for fault, classes in self.found.items():
            if 0 < len(classes) < class_count:
                more = f" and {len(classes) - 3} more" if len(classes) > 3 else ""
                fault = replace(fault, message=f"{fault.message} (In class {', '.join(classes[:3])}{more}.)")
            faults.append(fault)
        if faults:
            raise InputError(*sorted(faults, key=lambda fault: (fault.file or "", fault.line or 0)))

    def read(self, node: Node, spec: type[S]) -> S | None:
        """Check one mapping against its spec. What is nested in it is checked when its own turn comes."""
        if node and not isinstance(node.value, dict):
            self.add(node, f"This must be a mapping with keys such as {', '.join(list(keys_of(spec))[:3])}.")
            return None
        self.check_keys(node, list(keys_of(spec)))
        try:
            return spec.model_validate({key: child.plain(1) for key, child in node.entries.items() if child})
        except ValidationError as error:
            for problem in error.errors():
                self._explain(node, problem, keys_of(spec))
            return None

    def check_keys(self, node: Node, known: list[str]) -> None:
        """A misspelt key is reported and then read as what was meant, so that one slip gives one fault."""
        for key in [key for key in node.entries if key not in known]:
            child, meant = node.entries.pop(key), difflib.get_close_matches(key[:100].lower(), known, 1, 0.7)
            if not child and (key[:1].isdigit() or ")" in key):
                fix = "Inside { } a comma ends the entry: write decimals with a point, and quote text with a comma."
            elif not child and ":" in key:
                fix = "Put a space after the colon."
            else:
                fix = suggest(key, known, "keys")
                fix = fix if meant else f"Check its indentation. The keys are: {', '.join(known)}."
            self.add(child, f"'{clip(key)}' is not a key here. {fix}")
            if meant:
                node.entries.setdefault(meant[0], child)

    def _explain(self, node: Node, problem: Any, keys: dict[str, str]) -> None:
        key = str(problem["loc"][0])
        if problem["type"] == "missing" and len(problem["loc"]) == 1:
            self.add(node[key] if key in node.entries else node, f"'{key}' is missing. Give {keys[key]}.")
        else:
            got = f"'{clip(node[key].text)}' will not do" if node[key].is_scalar else "This will not do"
            options = problem.get("ctx", {}).get("expected", "") if problem["type"] == "literal_error" else ""
            near = near_miss(node[key].text, options.split("'")[1::2])
            self.add(node[key], f"{got}. Give {keys[key]}. {near}".rstrip())


def keys_of(spec: type[BaseModel]) -> dict[str, str]:
    """Each key as the study spells it, with what it holds. Those of a file's dialect are rare, and come last."""
    fields = sorted(spec.model_fields.items(), key=lambda item: item[0] in DIALECT_KEYS)
    return {info.alias or name: info.description or "a value" for name, info in fields}
