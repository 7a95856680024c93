"""YAML text to nodes, with YAML 1.2's scalars, within limits; and `--set`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from hvf.errors import Fault, InputError, clip, suggest
from hvf.study.context import Context
from hvf.study.many import expanded, names_a_made_record
from hvf.study.nodes import Faults, Node

MAX_BYTES = 8 * 2**20
MAX_NODES = 1_000_000
MAX_DEPTH = 32

_CONSTANTS: dict[str, Any] = dict.fromkeys(["", "~", "null", "Null", "NULL"])
_CONSTANTS |= dict.fromkeys(["true", "True", "TRUE"], True) | dict.fromkeys(["false", "False", "FALSE"], False)
_INTEGER = re.compile(r"[-+]?[0-9]{1,40}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_DECIMAL_COMMA = "Inside { } or [ ] a comma parts the items. Write decimals with a point, without separators."
_PATCHES = ("classes", "choices")
_FIXES = {
    "nesting": f"A study may be nested {MAX_DEPTH} deep.",
    "expected ':'": "Write `key: value`, with a space after the colon.",
    "tab": "Indent with spaces, not tabs.",
    "cannot start any token": "Indent with spaces, remove any ``` line, and quote text that starts with % or @.",
    "mapping values": "Check the indentation, and quote text that holds a colon.",
    "','": "Close the bracket, and inside { } or [ ] quote text that holds a comma or a bracket.",
}


def load_tree(path: Path, overrides: Sequence[str], faults: Faults) -> Node:
    """The study file, with each ``key.path=value`` in place, and each entry that stands for many records expanded."""
    root = load_file(path, faults)
    later = []
    for override in overrides:
        if names_a_made_record(root, override.partition("=")[0].strip()):
            later.append(override)
        else:
            root = with_setting(root, override, faults)
    root = expanded(root, Context(path.parent, faults))
    for override in later:
        root = with_setting(root, override, faults)
    return root


def load_file(path: Path, faults: Faults) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(Fault(f"Cannot open the study: {error.strerror}. Check the path.", str(path))) from None
    if len(content) > MAX_BYTES:
        raise InputError(Fault(f"A study may be {MAX_BYTES >> 20} MB. Put long data in files of their own.", str(path)))
    # Text pasted from a web page has no-break spaces, which look like spaces and are not.
    root = load_text(content.replace("\u00a0".encode(), b" "), str(path), faults)
    if not isinstance(root.value, dict):
        raise InputError(root.fault("This is not a study: that is a YAML mapping with data, noise and model."))
    return root


def load_text(content: bytes | str, file: str, faults: Faults, key: str = "") -> Node:
    try:
        events = yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return _Builder(events, file, faults, numbered=not key).document(key)
    except yaml.MarkedYAMLError as error:
        cause = str(error.problem)
        fix = next((fix for clue, fix in _FIXES.items() if clue in cause), "Check the indentation and brackets.")
        unclosed = error.context_mark and re.search("flow|quoted|simple key", error.context or "")
        mark = error.context_mark if unclosed else error.problem_mark
        line = mark.line + 1 if mark and not key else None
        raise InputError(Fault(f"This is not valid YAML: {cause}. {fix}", file, line, key or None)) from None
    except (yaml.reader.ReaderError, UnicodeError) as error:
        line = content.count(b"\n", 0, getattr(error, "position", 0)) + 1 if isinstance(content, bytes) else None
        message = "This is not UTF-8 text, or holds a control character. Save the file as UTF-8."
        raise InputError(Fault(message, file, line, key or None)) from None


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _SPECIAL.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _FLOAT.fullmatch(text) else text


class _Anchor(NamedTuple):
    """With the count of values in it, and how deep they are nested, which each alias adds to the study's."""

    node: Node
    size: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], file: str, faults: Faults, numbered: bool) -> None:
        self.events, self.file, self.faults, self.numbered = events, file, faults, numbered
        self.anchors: dict[str, _Anchor] = {}
        self.size = self.deepest = 0
        self.whole_number_end = -2

    def document(self, key: str) -> Node:
        root = Node(None, self.file, None, key)
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                node = self.node(event, key, 0)
                if root and node:
                    raise InputError(node.fault("A second document starts here. Remove the --- line above it."))
                root = root or node
        return root

    def node(self, event: Any, key: str, depth: int) -> Node:
        node = Node(None, self.file, event.start_mark.line + 1 if self.numbered else None, key)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(node, str(event.anchor), depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(node.fault(f"A study has no tags such as '{clip(event.tag)}'. Remove it."))
        before, deepest, self.deepest = self.size, self.deepest, depth
        self.grow(node, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node.value, node.text = _scalar(event), event.value
            self.whole_number_end = event.end_mark.index if event.end_mark and type(node.value) is int else -2
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = self.sequence(key, depth + 1)
        else:
            node.value = self.mapping(key, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = _Anchor(node, self.size - before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return node

    def alias(self, place: Node, name: str, depth: int) -> Node:
        if name not in self.anchors:
            raise InputError(place.fault(f"No &{clip(name)} is complete above. Define it before its use."))
        anchor = self.anchors[name]
        self.grow(place, anchor.size, depth + anchor.height)
        value = anchor.node.value if anchor.node.is_scalar else anchor.node.value.copy()
        return replace(place, value=value, text=anchor.node.text)

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def grow(self, node: Node, size: int, depth: int) -> None:
        self.size, self.deepest = self.size + size, max(self.deepest, depth)
        if self.size > MAX_NODES:
            message = f"With its aliases expanded, a study may hold {MAX_NODES:,} values. Put long data in files."
            raise InputError(node.fault(message))
        if depth > MAX_DEPTH:
            raise InputError(node.fault(f"A study may be nested {MAX_DEPTH} deep. Check the brackets."))

    def splits_a_number(self, event: Any) -> bool:
        """Whether this is the 5 of 1,5: digits straight after a comma that comes straight after a whole number."""
        follows = event.start_mark.index == self.whole_number_end + 1
        return follows and isinstance(event, yaml.ScalarEvent) and event.value[:1].isdigit()

    def sequence(self, key: str, depth: int) -> list[Node]:
        items, tight = [], []
        for event in self.until(yaml.SequenceEndEvent):
            tight.append(self.splits_a_number(event))
            items.append(self.node(event, key, depth))
        if len(items) >= 4 and all(tight[1::2]) and not any(tight[::2]) and len(items) % 2 == 0:  # as in [1,5, 2,5]
            self.faults.add(items[0], f"{_DECIMAL_COMMA} If these are {len(items)} numbers, space them alike.")
        return items

    def mapping(self, key: str, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self.until(yaml.MappingEndEvent):
            split, name = self.splits_a_number(event), self.node(event, key, depth)
            child = self.node(next(self.events), f"{key}.{clip(name.text)}".lstrip("."), depth)
            child.line = name.line
            if not name.is_scalar or not name.text:
                self.faults.add(name, "A key must be a name. Check the brackets, and quote text that has {{ }}.")
            elif split and not child:
                self.faults.add(next(reversed(entries.values()), name), _DECIMAL_COMMA)
            elif name.text == "<<" and all(isinstance(part.value, dict) for part in list(child) or [child]):
                for part in list(child) or [child]:
                    merged = part.entries | merged
            elif name.text in entries:
                first = f" It is on line {entries[name.text].line} too." if self.numbered else ""
                self.faults.add(child, f"'{clip(name.text)}' is given twice.{first} Keep one.")
            else:
                entries[name.text] = child
        return merged | entries


def with_setting(root: Node, setting: str, faults: Faults) -> Node:
    """The study after ``key.path=value``. Nodes on the path are copied, since an alias may share them."""
    path, equals, text = setting.partition("=")
    parts = path.strip().split(".")
    if not equals or not all(parts) or len(parts) > MAX_DEPTH:
        raise InputError(Fault(f"Cannot read '{clip(setting)}'. Write key.path=value, as in falsify.phi=0.9.", "--set"))
    return _set(root, parts, load_text(text, "--set", faults, ".".join(parts)), removes=parts[0] not in _PATCHES)


def _set(node: Node, parts: list[str], new: Node, removes: bool) -> Node:
    """Null removes an entry, except inside a patch, where it has a meaning of its own."""
    if not parts:
        return new
    if isinstance(node.value, list):
        if not (parts[0].isdecimal() and 1 <= int(parts[0]) <= len(node.value)):
            raise InputError(new.fault(f"'{node.key}' is a list. Name an item by number, from 1 to {len(node.value)}."))
        k = int(parts[0]) - 1
        return node.holding([*node.value[:k], _set(node.value[k], parts[1:], new, removes), *node.value[k + 1 :]])
    # A name may itself hold a point, so the longest key that exists wins.
    length = next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in node.entries), 1)
    key, rest = ".".join(parts[:length]), parts[length:]
    child = node[key] if key in node.entries else Node(None, "--set", None, node[key].key)
    entries = node.entries | {key: _set(child, rest, new, removes)}
    whole_patch = node.key == "classes" or node.key.rpartition(".")[0] == "choices"
    if not new and not rest and whole_patch and key not in node.entries:
        raise InputError(new.fault(f"There is no '{clip(key)}' to remove. {suggest(key, node.entries)}"))
    if not new and not rest and (removes or whole_patch or node.key in ("", "choices")):
        del entries[key]
    return node.holding(entries)
