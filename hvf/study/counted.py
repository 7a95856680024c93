"""A prior's `count`: one entry of `parameters` that stands for name1 to namen."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from hvf.language.syntax import NAME
from hvf.models.structure.laws.backbone import SIDES
from hvf.study.classes import Candidate
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node

MAX_COUNT = 1000


def counted_out(context: Context, candidate: Candidate) -> tuple[Candidate, dict[str, list[str]]]:
    """With each counted parameter written out; and, by bare name, what it stands for.

    An expression that names a counted parameter bare is counted too. An entry such as `loss3` overrules the third.
    """
    given = candidate.parameters.entries
    counts = _counts(context, given)
    if not counts:
        return candidate, {}
    entries = {}
    for name, node in given.items():
        if name not in counts:
            entries[name] = node
            continue
        one = node.holding({key: part for key, part in node.entries.items() if key != "count"} or node.value)
        for k in range(1, counts[name] + 1):
            entries[f"{name}{k}"] = given.get(f"{name}{k}") or _numbered(context, one, counts, k)
    members = {name: [f"{name}{k}" for k in range(1, count + 1)] for name, count in counts.items()}
    _check_apart(context, given, members)
    model = _by_storey(context, candidate.model, counts)
    return replace(candidate, parameters=candidate.parameters.holding(entries), model=model), members


def _counts(context: Context, given: Mapping[str, Node]) -> dict[str, int]:
    counts = {}
    for name, node in given.items():
        count = node["count"]
        if not count:
            continue
        if type(count.value) is not int or not 1 <= count.value <= MAX_COUNT:
            raise context.refuse(count, f"Give a whole number from 1 to {MAX_COUNT:,}.")
        counts[name] = count.value
    known = 0
    while len(counts) > known:
        known = len(counts)
        for name, node in given.items():
            for bare in _bare_names(context, node, counts):
                if name not in counts and not node.is_scalar:
                    raise context.refuse(node, f"'{bare}' is counted. Give this prior `count: {counts[bare]}` too.")
                if counts.setdefault(name, counts[bare]) != counts[bare]:
                    cause = f"This stands for {counts[name]} parameters, but '{bare}' for {counts[bare]}."
                    raise context.refuse(node, f"{cause} Give them the same `count`.")
    return counts


def _check_apart(context: Context, given: Mapping[str, Node], members: Mapping[str, list[str]]) -> None:
    owners: dict[str, str] = {}
    for bare, names in members.items():
        for name in names:
            if owners.setdefault(name, bare) != bare or name in members:
                raise context.refuse(given[bare], f"Two entries would make '{name}'. Rename one of them.")


def _bare_names(context: Context, node: Node, counts: Mapping[str, int]) -> list[str]:
    """The counted parameters that it names, at any depth."""
    if not node.is_scalar:
        return [name for part in (*node, *node.entries.values()) for name in _bare_names(context, part, counts)]
    if isinstance(node.value, str) and not counts.keys().isdisjoint(re.findall(NAME, node.value)):
        with suppress(Refused):
            return sorted(context.value(node).expr.names & set(counts))  # the m of 3 m is no name
    return []


def _numbered(context: Context, node: Node, counts: Mapping[str, int], number: int) -> Node:
    """With that number after each bare name."""
    if not _bare_names(context, node, counts):
        return node
    if node.entries:
        return node.holding({key: _numbered(context, part, counts, number) for key, part in node.entries.items()})
    if not node.is_scalar:
        return node.holding([_numbered(context, part, counts, number) for part in node])
    text = re.sub(rf"\b{NAME}", lambda name: f"{name[0]}{number}" if name[0] in counts else name[0], node.value)
    return replace(node, value=text, text=text)


def _by_storey(context: Context, model: Node, counts: Mapping[str, int]) -> Node:
    """In `storeys`, a value with a bare name becomes a list with one for each storey."""
    storeys = model["storeys"]
    count = storeys["count"].value
    entries = dict(storeys.entries)
    for key, part in storeys.entries.items():
        bare = [] if key in ("law", "base", "count") else _bare_names(context, part, counts)
        if not bare or type(count) is not int:
            continue
        for name in bare:
            if counts[name] != count:
                cause = f"There are {count} storeys, but '{name}' has `count: {counts[name]}`."
                raise context.refuse(part, f"{cause} Make them equal.")
        each = list(part) if is_per_storey(key, part) else [part] * count
        entries[key] = part.holding([_numbered(context, one, counts, k) for k, one in enumerate(each, 1)])
    return model.holding(model.entries | {"storeys": storeys.holding(entries)}) if storeys.entries else model


def is_per_storey(key: str, part: Node) -> bool:
    """Of a value in `storeys`. A backbone is a list of lists already, so one for each storey is three deep."""
    if key in SIDES:
        return any(isinstance(value.value, list) for backbone in part for value in backbone)
    return isinstance(part.value, list)
